"""The folder that a run writes to."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import filelock

from ppcommon.data.loader import Batch
from ppcommon.errors import UserError
from ppcommon.files import PathLike, check_outputs, fresh_folder, mark_as_output, writing
from ppcommon.ledger import LEDGER, digest_of, record, recorded
from ppcommon.progress import log, silence
from ppcommon.runtime.media.drawing import draw_boxes, sheet
from ppcommon.runtime.media.pictures import write_picture
from ppcommon.training.devices import Devices

_LOCK = ".lock"


@dataclass(frozen=True)
class RunFiles:
    """What a kind of run writes, as globs, beside the file that marks it."""

    at_start: tuple[str, ...] = ("config.yml", "batch.jpg")
    later: tuple[str, ...] = ("best.safetensors", "history.csv", "curves.png")


_TRAINING = RunFiles()
_PRETRAINING = RunFiles(later=(*_TRAINING.later, "backbone.safetensors"))


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def best(self) -> Path:
        return self.path / "best.safetensors"

    @property
    def last(self) -> Path:
        return self.path / "last.safetensors"

    @property
    def teacher(self) -> Path:
        return self.path / "teacher.safetensors"

    @contextmanager
    def claimed(self, resume: bool, mark: str, files: RunFiles = _TRAINING) -> Iterator[None]:
        """Hold the folder for this run alone. The system frees the lock when the process dies."""
        if not (self.path / _LOCK).exists():
            self._check(resume, mark, files)  # so that a refusal creates nothing
        mark_as_output(self.path)
        lock = filelock.FileLock(self.path / _LOCK)
        with writing(self.path):
            try:
                lock.acquire(blocking=False)
            except filelock.Timeout:
                raise UserError(
                    f"Another run is using {self.path}. Choose another --out."
                ) from None
        try:
            unrecorded = self._check(resume, mark, files)
            with writing(self.path):
                self._take_over(unrecorded, mark)
            if resume and not (self.path / mark).exists():
                log.info("The run in %s had saved nothing yet, so it starts again.", self.path)
            yield
        finally:
            lock.release()

    def _check(self, resume: bool, mark: str, files: RunFiles) -> list[Path]:
        """Refuse a folder that the run cannot use. Gives the run's files that lack a record."""
        path, saved = self.path, (self.path / mark).exists()
        if self.best.exists() and not saved:
            raise UserError(
                f"{path} holds a model, but no {mark} to resume from. Choose another --out."
            )
        if saved and not resume:
            raise UserError(f"{path} already holds a run. Add --resume, or choose another --out.")
        if resume and not holds_run(path, mark):
            raise UserError(
                f"There is no run to resume in {path}. Check --out, or leave out --resume to start one."
            )
        patterns = files.later if saved else files.at_start + files.later
        present = [file for pattern in patterns for file in path.glob(pattern)]
        # Version 0.1.0 kept no record, and a copy may have left the hidden one behind.
        lacks_record = recorded(path / mark) is None and holds_run(path, mark)
        unrecorded = {file for file in present if lacks_record and recorded(file) is None}
        check_outputs(file for file in present if file not in unrecorded)
        return sorted(unrecorded)

    def _take_over(self, unrecorded: list[Path], mark: str) -> None:
        """The mark's record comes last: it says that a run began, and that its files are on record."""
        for file in filter(Path.is_file, unrecorded):
            record(file, digest_of(file))
        marked = self.path / mark  # resuming asks for it to be carried on, wherever it came from
        record(marked, *([digest_of(marked)] if marked.exists() else []))
        for leftover in self.path.glob(".*.partial"):
            leftover.unlink()

    def show_batch(self, batch: Batch, classes: Sequence[str]) -> None:
        pictures = []
        for pixels, boxes, class_ids, weights in list(zip(*batch[:4], strict=True))[:16]:
            real = class_ids[weights > 0]
            picture = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
            pictures.append(
                draw_boxes(picture, boxes[weights > 0], real, [classes[i] for i in real])
            )
        write_picture(self.path / "batch.jpg", sheet(pictures))


@contextmanager
def open_run(
    command: str,
    mark: str,
    out: PathLike | None,
    resume: bool,
    devices: Devices,
    files: RunFiles | None = None,
) -> Iterator[RunFolder]:
    """`out`, or a folder in runs/. The file `mark` is what a run resumes from."""
    if out is None and devices.writes:
        out = _default_folder(Path("runs", command), mark, resume)
    folder = RunFolder(Path(devices.gather(str(out))[0]))
    files = files or (_PRETRAINING if command == "pretrain" else _TRAINING)
    with folder.claimed(resume, mark, files) if devices.writes else silence():
        yield folder


def holds_run(path: Path, mark: str = "last.safetensors") -> bool:
    """Whether a run has begun there, even if it was killed before it saved anything."""
    if (path / mark).exists() or recorded(path / mark) is not None:
        return True
    config = path / "config.yml"  # all that 0.1.0 leaves of a first epoch, with its lock
    if not config.is_file() or (path / LEDGER).exists():
        return False
    return (path / _LOCK).exists() or config.stat().st_size == 0


def _default_folder(stem: Path, mark: str, resume: bool) -> Path:
    if not resume:
        return fresh_folder(stem)
    # A run that was killed in its first epoch has only its config.
    runs = [f for name in (mark, "config.yml") for f in stem.parent.glob(f"{stem.name}*/{name}")]
    if not runs:
        raise UserError(f"There is no run to resume in {stem.parent}. Name its folder with --out.")
    return max(runs, key=lambda path: path.stat().st_mtime).parent
