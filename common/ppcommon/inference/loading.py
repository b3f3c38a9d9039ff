"""From a MODEL (a name, a checkpoint or an export) to something that runs."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ppcommon.config import LEAST_TILE
from ppcommon.config_files import checked_size, shipped
from ppcommon.errors import UserError, require, suggestion
from ppcommon.family import Family
from ppcommon.files import PathLike
from ppcommon.inference.options import LoadOptions
from ppcommon.lfs import refuse_lfs_pointer
from ppcommon.runtime.exports import find_export, manifest_path, open_export
from ppcommon.runtime.pipeline import Pipeline
from ppcommon.threads import cores
from ppcommon.weights.checkpoint import Checkpoint, Grids, checkpoint_at, read_checkpoint

if TYPE_CHECKING:
    from ppcommon.layers.model import Model


@dataclass(frozen=True, repr=False)
class Loaded:
    """A checkpoint or an export, ready to run."""

    pipeline: Pipeline
    runtime: str
    precision: str
    threads: int
    model: "Model | None" = None  # None for an export
    grids: Grids = field(default_factory=dict)

    def looking(self, size: object = None, tile: int | None = None) -> Pipeline:
        """The pipeline with another input size or tile. None keeps the model's, and 0 is no tile."""
        card = self.pipeline.card
        if size is not None:
            card = replace(card, size=checked_size(size))
        if self.model is None and card.size != self.pipeline.card.size:
            raise UserError("An export's size is fixed. Export its checkpoint again with --size.")
        if tile is not None:
            if 0 < tile < LEAST_TILE:
                raise UserError(
                    f"A tile is at least {LEAST_TILE} pixels, or 0 for none, not {tile}."
                )
            card = replace(card, tile=tile or None)
        return self.pipeline if card is self.pipeline.card else replace(self.pipeline, card=card)


def load(family: Family, model: PathLike, options: LoadOptions) -> Loaded:
    threads, device, runtime = (
        min(options.threads or cores(), cores()),
        options.device,
        options.runtime,
    )
    refuse_lfs_pointer(Path(model))
    if _is_foreign(Path(model)):
        raise UserError(
            f"Make a checkpoint of {model} first: {family.name} import {model} --out FILE.safetensors"
        )
    if export := find_export(Path(model)):
        network = open_export(export, options.threads and threads, device == "gpu", runtime)
        manifest = network.manifest
        family.claim(manifest.card.family, model)
        pipeline = Pipeline(manifest.card, network, manifest.nms_inside)
        loaded = Loaded(pipeline, network.runtime, manifest.precision, threads)
    elif runtime is not None:
        raise UserError("A runtime is chosen for an export; a checkpoint runs on Paddle.")
    else:
        loaded = from_checkpoint(family, _checkpoint(family, model), model, threads, device)
    return _capped(loaded, options.max_detections) if options.max_detections else loaded


def _is_foreign(path: Path) -> bool:
    """Their exports have a YAML file beside them, where ours have a manifest."""
    if export := find_export(path):
        is_bare = export.suffix == ".pdmodel" and not manifest_path(export).exists()
        return is_bare and any(export.parent.glob("*.yml"))
    if path.is_dir() and str(path) not in shipped():
        return not checkpoint_at(path) and any(path.glob("*.pd*params"))
    return path.suffix in (".pdparams", ".pdiparams", ".npz")


def _capped(loaded: Loaded, max_detections: int) -> Loaded:
    card = loaded.pipeline.card
    if loaded.pipeline.nms_inside and max_detections > card.nms.max_detections:
        raise UserError(
            f"This export's NMS is inside its graph, and keeps at most {card.nms.max_detections}."
        )
    return replace(loaded, pipeline=replace(loaded.pipeline, card=card.capped_at(max_detections)))


def from_checkpoint(
    family: Family, checkpoint: Checkpoint, source: PathLike, threads: int, device: str | None
) -> Loaded:
    require("cpu", "paddle", "numba")
    from ppcommon.layers.network import PaddleNetwork
    from ppcommon.training.devices import select_device

    if checkpoint.backbone_only:
        raise UserError(f"{source} holds only a backbone. Train a detector from it with --weights.")
    select_device(device)
    network = family.build(checkpoint.config, len(checkpoint.card.classes))
    network.assign(checkpoint.weights, str(source))
    network.eval()
    return Loaded(
        # Paddle's cost for each call is worth sharing; the runtimes have next to none.
        Pipeline(checkpoint.card, PaddleNetwork(network, threads), batch=8),
        "paddle",
        "fp32",
        threads,
        network,
        checkpoint.grids,
    )


def _checkpoint(family: Family, model: PathLike) -> Checkpoint:
    path = Path(model)
    if str(model) in shipped():
        config = family.config(model)
        require("cpu", "paddle", "numba")
        from ppcommon.weights.starting import starting_point

        official = starting_point("official", family, str(model), config)
        assert official is not None
        return official
    if file := checkpoint_at(path):
        return read_checkpoint(file, family)
    if path.is_dir():
        raise UserError(f"{model} holds neither an export nor best.safetensors.")
    if not path.exists() and not path.suffix and len(path.parts) == 1:
        raise UserError(
            f"'{model}' is neither a file nor a model's name. {suggestion(str(model), family.models())}"
        )
    return read_checkpoint(path, family)
