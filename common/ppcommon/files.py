"""Writing files. Each is written whole or not at all, and never over a user's. See docs/files.md."""

import errno
import json
import os
import secrets
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
import platformdirs

from ppcommon.errors import CannotWrite, UserError
from ppcommon.ledger import digest_of, record, recorded
from ppcommon.systems import replace_file

PathLike = str | os.PathLike[str]

OUTPUT_MARKER = ".ppdetectors-output"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def is_ours(path: Path) -> bool:
    """Whether we wrote this file, and it is unchanged."""
    digests = recorded(path)
    return bool(digests and _is_plain_file(path) and digest_of(path) in digests)


def may_write(path: Path) -> bool:
    """The rule. A file that was made empty to be written to, as by `mktemp`, counts as new."""
    if not os.path.lexists(path) or is_ours(path):
        return True
    return not recorded(path) and _is_plain_file(path) and path.stat().st_size == 0


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def refuse_users_file(path: Path) -> None:
    if not may_write(path):
        why = "has been changed since it was written" if recorded(path) else "is already there"
        raise CannotWrite(
            f"{path} {why}, and will not be replaced. Move or delete it, or write somewhere else."
        )


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike] = ()) -> None:
    """Refuse now, before the work, what could not be written after it."""
    paths = [Path(path) for path in outputs if path is not None]
    if len({path.resolve() for path in paths}) < len(paths):
        raise UserError("Two outputs were given the same file.")
    if existing := {path.resolve() for path in paths if path.exists()}:
        for source in inputs:
            if Path(source).resolve() in existing:
                raise UserError(f"{source} is an input, and will not be overwritten.")
    for path in paths:
        check_writable(path.parent)
        refuse_users_file(path)


def check_writable(folder: Path) -> None:
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if not nearest.is_dir():
        raise CannotWrite(f"{nearest} is not a folder, so nothing can be written in it.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise CannotWrite(
            f"Nothing can be written in {nearest.absolute()}: it is read-only. "
            "Name another place, such as with --out."
        )


@contextmanager
def writing(path: Path, only: Container[int] | None = None) -> Iterator[None]:
    """The system's errors, or `only` those of some numbers, become one message that names `path`."""
    try:
        yield
    except OSError as error:
        if isinstance(error, CannotWrite) or (only is not None and error.errno not in only):
            raise
        raise CannotWrite(f"{path} cannot be written: {error.strerror or error}.") from error


@contextmanager
def _scratch_for(path: Path, suffix: str) -> Iterator[Path]:
    scratch = path.with_name(f".{secrets.token_hex(8)}.partial{suffix}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch()
    try:
        with writing(path, _NO_ROOM):
            yield scratch
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path, suffix: str = "") -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block ends well and the rule allows it.

    `suffix` ends the scratch's name, for libraries that choose a format by it.
    """
    with _scratch_for(path, suffix) as scratch:
        yield scratch
        move_into_place(scratch, path)


@contextmanager
def atomic_in_cache(path: Path) -> Iterator[Path]:
    """The same without the rule, for the cache, where nothing is a user's."""
    with _scratch_for(path, "") as scratch:
        yield scratch
        _flush(scratch)
        replace_file(scratch, path)


def move_into_place(scratch: Path, path: Path) -> None:
    """Both contents are on record during the rename, so a kill leaves the file ours either way."""
    with writing(path):
        _flush(scratch)
        digest = digest_of(scratch)
        refuse_users_file(path)
        earlier = (recorded(path) or []) if path.exists() else []
        record(path, *dict.fromkeys([*earlier, digest]))
        replace_file(scratch, path)
        record(path, digest)


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def write_json(path: PathLike, value: Any) -> None:
    try:
        data = msgspec.json.format(msgspec.json.encode(value), indent=1)
    except UnicodeEncodeError:  # a file's name that is not UTF-8, which only `json` can escape
        data = json.dumps(msgspec.to_builtins(value), indent=1).encode()
    with atomic(Path(path)) as scratch:
        scratch.write_bytes(data)


def fresh_folder(stem: Path) -> Path:
    """Create the first of `stem`, `stem-2`, `stem-3`… that nobody else has."""
    names = (stem if n == 1 else stem.with_name(f"{stem.name}-{n}") for n in count(1))
    return next(folder for folder in names if mark_as_output(folder))


def mark_as_output(folder: Path) -> bool:
    """Create a folder that `walk` will not take for input, and say whether it is new."""
    check_writable(folder.parent if not folder.is_dir() else folder)
    with writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            folder.mkdir()
        except FileExistsError:
            return False
        (folder / OUTPUT_MARKER).touch()
    return True


@contextmanager
def output_folder(out: PathLike | None, command: str) -> Iterator[Path]:
    """`out`, or a new folder in runs/. A new folder that stays empty is removed again."""
    folder = fresh_folder(Path("runs", command)) if out is None else Path(out)
    is_new = out is None or mark_as_output(folder)
    check_writable(folder)
    try:
        yield folder
    finally:
        with suppress(OSError):  # another command has begun to write there
            if is_new and [file.name for file in folder.iterdir()] == [OUTPUT_MARKER]:
                (folder / OUTPUT_MARKER).unlink()
                folder.rmdir()


def cache_folder() -> Path:
    """Where downloads and worker environments are kept."""
    return Path(os.environ.get("PPDETECTORS_CACHE") or platformdirs.user_cache_dir("ppdetectors"))


@contextmanager
def lock_in_cache(path: Path, refusal: str) -> Iterator[None]:
    """Be the one process that makes `path`. `refusal` begins the message for a read-only cache."""
    from filelock import FileLock  # slow to import

    lock = FileLock(f"{path}.lock")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except OSError as error:
        raise CannotWrite(
            f"{refusal} {path.parent}: {error.strerror}. "
            "Set PPDETECTORS_CACHE to a folder that can be written."
        ) from None
    try:
        yield
    finally:
        lock.release()
