"""The public Python calls of one family. Each imports what it needs when it is called."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ppcommon.errors import UserError, require
from ppcommon.family import Family
from ppcommon.files import PathLike

if TYPE_CHECKING:
    from ppcommon.api.detector import Detector
    from ppcommon.data.check import Check
    from ppcommon.training.run import Run


@dataclass(frozen=True)
class Calls:
    family: Family

    def train(self, data: PathLike, model: PathLike | None = None, **options: Any) -> "Run":
        """Train on a data set's folder or annotation file. The options are `TrainSettings`'s."""
        require("cpu", "paddle", "numba")
        from ppcommon.training.job import detection_job
        from ppcommon.training.run import train

        job = partial(detection_job, self.family, data)
        return train(self.family, job, {"model": model, **options})

    def load(
        self,
        model: PathLike,
        *,
        threads: int | None = None,
        device: str | None = None,
        runtime: str | None = None,
        max_detections: int | None = None,
    ) -> "Detector":
        """Open a model's name (its official weights), a checkpoint or an export."""
        from ppcommon.api.loading import load

        return load(self.family, model, threads, device, runtime, max_detections)

    def import_weights(
        self,
        file: PathLike,
        model: PathLike,
        out: PathLike,
        classes: PathLike | Sequence[str] | None = None,
    ) -> Path:
        """Make a checkpoint of a PaddleDetection `.pdparams`. `classes` may be a file of names."""
        from ppcommon.data.labels import class_names
        from ppcommon.weights.checkpoint import save_checkpoint
        from ppcommon.weights.importing import import_official
        from ppcommon.weights.pdparams import read_arrays

        if Path(out).suffix != ".safetensors":
            raise UserError(f"A checkpoint's name ends in .safetensors, unlike {out}.")
        names = None if classes is None else class_names(classes)
        checkpoint = import_official(
            read_arrays(Path(file)),
            str(file),
            self.family,
            Path(model).stem,
            self.family.config(model),
            names,
        )
        if not checkpoint.card.classes and not checkpoint.backbone_only:
            raise UserError(
                f"{file} does not have COCO's 80 classes. Give its own with --classes FILE, one name a line."
            )
        save_checkpoint(checkpoint, Path(out))
        return Path(out)

    def check(
        self, data: PathLike, images: PathLike | None = None, size: int | str | None = None
    ) -> "Check":
        """Read a data set as training would, decode every picture, and say what was found."""
        from ppcommon.data.check import check
        from ppcommon.data.reading import read_dataset

        config = self.family.config(
            self.family.default_model, {} if size is None else {"size": size}
        )
        return check(read_dataset(data, images), config.size)

    def models(self) -> list[str]:
        """The names of the shipped models."""
        return self.family.models()
