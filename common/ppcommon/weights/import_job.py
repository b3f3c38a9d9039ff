"""`import`: from a file of PaddleDetection's weights to a checkpoint's file."""

from collections.abc import Sequence
from pathlib import Path

from ppcommon.data.labels import class_names
from ppcommon.errors import UserError
from ppcommon.family import Family
from ppcommon.files import PathLike, check_outputs
from ppcommon.weights.checkpoint import save_checkpoint
from ppcommon.weights.importing import import_official
from ppcommon.weights.pdparams import read_arrays


def import_file(
    family: Family, file: Path, model: PathLike, out: Path, classes: PathLike | Sequence[str] | None
) -> Path:
    if out.suffix != ".safetensors":
        raise UserError(f"A checkpoint's name ends in .safetensors, unlike {out}.")
    if (
        out.name in ("best.safetensors", "last.safetensors")
        and (out.parent / "config.yml").exists()
    ):
        raise UserError(f"{out} belongs to a training run. Choose another --out.")
    check_outputs([out])
    names = None if classes is None else class_names(classes)
    checkpoint = import_official(
        read_arrays(file), str(file), family, Path(model).stem, family.config(model), names
    )
    if not checkpoint.card.classes and not checkpoint.backbone_only:
        raise UserError(
            f"{file} does not have COCO's 80 classes. Give its own with --classes FILE, one name a line."
        )
    save_checkpoint(checkpoint, out)
    return out
