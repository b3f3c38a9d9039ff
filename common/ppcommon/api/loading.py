"""From a MODEL (a name, a checkpoint or an export) to a Detector."""

from dataclasses import replace
from pathlib import Path

from ppcommon.api.detector import Detector
from ppcommon.config_files import shipped
from ppcommon.errors import UserError, require, suggestion
from ppcommon.family import Family
from ppcommon.files import PathLike
from ppcommon.runtime.exports import find_export, open_export
from ppcommon.runtime.pipeline import Pipeline
from ppcommon.threads import cores
from ppcommon.weights.checkpoint import Checkpoint, read_checkpoint


def load(
    family: Family,
    model: PathLike,
    threads: int | None,
    device: str | None,
    runtime: str | None,
    max_detections: int | None,
) -> Detector:
    for name, value in (("threads", threads), ("max_detections", max_detections)):
        if value is not None and value < 1:
            raise UserError(f"{name} must be at least 1, not {value}.")
    if device not in ("cpu", "gpu", None):
        raise UserError(f"The device is cpu or gpu, not '{device}'.")
    threads = min(threads or cores(), cores())
    if export := find_export(Path(model)):
        network = open_export(export, threads, device == "gpu", runtime)
        manifest = network.manifest
        family.claim(manifest.card.family, model)
        pipeline = Pipeline(manifest.card, network, manifest.nms_inside)
        detector = Detector(pipeline, network.runtime, manifest.precision, threads)
    elif runtime is not None:
        raise UserError("A runtime is chosen for an export; a checkpoint runs on Paddle.")
    else:
        detector = from_checkpoint(family, _checkpoint(family, model), model, threads, device)
    if max_detections is None:
        return detector
    card = detector.card
    if detector.pipeline.nms_inside and max_detections > card.nms.max_detections:
        raise UserError(
            f"This export's NMS is inside its graph, and keeps at most {card.nms.max_detections}."
        )
    candidates = max(card.nms.candidates_per_class, 10 * max_detections)
    nms = replace(card.nms, max_detections=max_detections, candidates_per_class=candidates)
    return replace(detector, pipeline=replace(detector.pipeline, card=replace(card, nms=nms)))


def from_checkpoint(
    family: Family, checkpoint: Checkpoint, source: PathLike, threads: int, device: str | None
) -> Detector:
    require("cpu", "paddle", "numba")
    from ppcommon.layers.network import PaddleNetwork
    from ppcommon.training.devices import select_device

    if checkpoint.backbone_only:
        raise UserError(f"{source} holds only a backbone. Train a detector from it with --weights.")
    select_device(device)
    network = family.build(checkpoint.config, len(checkpoint.card.classes))
    network.assign(checkpoint.weights, str(source))
    network.eval()
    return Detector(
        # Paddle's cost for each call is worth sharing; the runtimes have next to none.
        Pipeline(checkpoint.card, PaddleNetwork(network, threads), batch=8),
        "paddle",
        "fp32",
        threads,
        network,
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
    if path.is_dir():
        if not (path / "best.safetensors").is_file():
            raise UserError(f"{model} holds neither an export nor best.safetensors.")
        return read_checkpoint(path / "best.safetensors", family)
    if path.suffix in (".pdparams", ".npz"):
        raise UserError(
            f"Make a checkpoint of {model} first: {family.name} import {model} --model NAME --out FILE.safetensors"
        )
    if not path.exists() and not path.suffix and len(path.parts) == 1:
        raise UserError(
            f"'{model}' is neither a file nor a model's name. {suggestion(str(model), family.models())}"
        )
    return read_checkpoint(path, family)
