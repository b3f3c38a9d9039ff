"""What the commands' output has in common."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ppcommon.errors import UserError
from ppcommon.files import PathLike, fresh_folder, mark_as_output


def table(rows: Sequence[Sequence[object]]) -> str:
    """The first column to the left and the rest to the right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in cells
    )


def percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{100 * fraction:.1f}"


def output_folder(out: PathLike | None, command: str, *, needed: bool) -> Path | None:
    """The folder that was asked for; else a new one in runs/ if one is `needed`."""
    if out is None and not needed:
        return None
    folder = fresh_folder(Path("runs") / command) if out is None else Path(out)
    mark_as_output(folder)
    return folder


def refuse_overwriting(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike]) -> None:
    """No output file may be an input or another output."""
    wanted = [Path(path).resolve() for path in outputs if path is not None]
    if len(set(wanted)) < len(wanted):
        raise UserError("Two outputs were given the same file.")
    if existing := {path for path in wanted if path.exists()}:
        for path in inputs:
            if Path(path).resolve() in existing:
                raise UserError(f"{path} is an input, and will not be overwritten.")
