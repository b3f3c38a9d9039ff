"""The folder that a run writes to."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import filelock

from ppcommon.data.loader import Batch
from ppcommon.errors import UserError
from ppcommon.files import PathLike, fresh_folder, mark_as_output
from ppcommon.progress import silence
from ppcommon.runtime.media.drawing import draw_boxes, sheet
from ppcommon.runtime.media.pictures import write_picture
from ppcommon.training.devices import Devices


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def best(self) -> Path:
        return self.path / "best.safetensors"

    @property
    def last(self) -> Path:
        return self.path / "last.safetensors"

    @contextmanager
    def claimed(self, resume: bool, mark: str) -> Iterator[None]:
        """Hold the folder for this run alone. The system frees the lock when the process dies."""
        mark_as_output(self.path)
        lock = filelock.FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise UserError(f"Another run is using {self.path}. Choose another --out.") from None
        try:
            if self.best.exists() and not (self.path / mark).exists():
                raise UserError(
                    f"{self.path} holds a model, but no {mark} to resume from. Choose another --out."
                )
            if not resume and (self.path / mark).exists():
                raise UserError(
                    f"{self.path} already holds a run. Add --resume, or choose another --out."
                )
            for leftover in self.path.glob(".*.partial"):
                leftover.unlink()
            yield
        finally:
            lock.release()

    def show_batch(self, batch: Batch, classes: Sequence[str]) -> None:
        pictures = []
        for pixels, boxes, class_ids, weights in list(zip(*batch, strict=True))[:16]:
            real = class_ids[weights > 0]
            picture = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
            pictures.append(
                draw_boxes(picture, boxes[weights > 0], real, [classes[i] for i in real])
            )
        write_picture(self.path / "batch.jpg", sheet(pictures))


@contextmanager
def open_run(
    command: str, mark: str, out: PathLike | None, resume: bool, devices: Devices
) -> Iterator[RunFolder]:
    """`out`, or a folder in runs/. The file `mark` is what shows that a folder holds a run."""
    path = _default_folder(Path("runs", command), mark, resume) if out is None else out
    folder = RunFolder(Path(devices.gather(str(path))[0]))
    with folder.claimed(resume, mark) if devices.writes else silence():
        yield folder


def holds_run(path: Path) -> bool:
    """Whether a training run has begun there."""
    return (path / "config.yml").exists() or (path / "last.safetensors").exists()


def _default_folder(stem: Path, mark: str, resume: bool) -> Path:
    if not resume:
        return fresh_folder(stem)
    # A run that was killed in its first epoch has only its config.
    runs = [f for name in (mark, "config.yml") for f in stem.parent.glob(f"{stem.name}*/{name}")]
    if not runs:
        raise UserError(f"There is no run to resume in {stem.parent}. Name its folder with --out.")
    return max(runs, key=lambda path: path.stat().st_mtime).parent
