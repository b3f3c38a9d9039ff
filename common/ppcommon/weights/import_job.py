"""`import`: from PaddleDetection's or PaddleX's weights to a checkpoint's file."""

from collections.abc import Sequence
from pathlib import Path

from ppcommon.data.labels import class_names
from ppcommon.errors import UserError
from ppcommon.family import Family
from ppcommon.files import PathLike, check_outputs
from ppcommon.lfs import refuse_lfs_pointer
from ppcommon.text import printable
from ppcommon.weights.checkpoint import checkpoint_at, save_checkpoint
from ppcommon.weights.importing import import_path


def import_file(
    family: Family,
    path: Path,
    model: PathLike | None,
    out: Path,
    classes: PathLike | Sequence[str] | None,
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
    if checkpoint := checkpoint_at(path):
        refuse_lfs_pointer(checkpoint)
        raise UserError(f"{checkpoint} needs no importing: if it is ours, every command takes it.")
    chosen = None if model is None else (printable(Path(model).stem), family.config(model))
    save_checkpoint(import_path(path, family, chosen, names, strict=True), out)
    return out
