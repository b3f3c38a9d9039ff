"""What the `check` command writes."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

from ppcommon.data.check import Check
from ppcommon.files import PathLike, check_outputs, output_folder, write_json
from ppcommon.runtime.media.pictures import write_picture


def check_to_files(
    check: Callable[[], Check], json: PathLike | None, out: PathLike | None
) -> tuple[Check, Path | None]:
    """Run `check` once its files are sure to have a place. Also gives the sheet of pictures."""
    with output_folder(out, "check") if out is not None or not json else nullcontext() as folder:
        facts, sheet = folder and folder / "check.json", folder and folder / "sheet.jpg"
        check_outputs([json])
        check_outputs([facts, sheet])
        found = check()
        check_outputs([json], found.data.label_files)
        for path in filter(None, [json, facts]):
            write_json(path, found.to_dict())
        if sheet:
            write_picture(sheet, found.sheet())
    return found, sheet
