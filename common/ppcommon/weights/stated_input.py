"""How a foreign detector was given its pictures, and how its boxes were thinned."""

from typing import Any

import msgspec
import numpy as np

from ppcommon.arrays import Array, Weights
from ppcommon.errors import UserError
from ppcommon.layers.model import PIXEL_MEAN, PIXEL_STD
from ppcommon.progress import log
from ppcommon.weights.beside import Beside, Settings
from ppcommon.weights.foreign import Foreign

Steps = dict[str, dict[str, Any]]
Colour = tuple[float, float, float]

_CUBIC = ("2", "CUBIC")
_NMS_SECTIONS = ("BBoxPostProcess.nms", "PicoHead.nms", "PicoHeadV2.nms", "NMS")
_AS_THEY_ARE = ((0.0, 0.0, 0.0), (1.0, 1.0, 1.0))


def stated_input(foreign: Foreign, beside: Beside) -> dict[str, Any]:
    """Changes to a config: those of `size`, `fit`, `interpolation` and `nms` that are stated."""
    changes: dict[str, Any] = {}
    for what, read in (("sizes", _size), ("resizing", _resizing)):
        if stated := beside.stated(what, read):
            changes |= stated.value
    for shape in foreign.program.fed.values() if foreign.program else ():
        if len(shape) == 4 and shape[1] == 3 and min(shape[2:]) > 0:
            changes["size"] = shape[2:]
    if "size" in changes:
        changes["size"] = [32 * max(1, round(side / 32)) for side in changes["size"]]
    if ops := foreign.ops("matrix_nms", "multiclass_nms3"):
        return changes | _nms(ops[0].kind == "matrix_nms", ops[0].attributes)
    return changes | (stated.value if (stated := beside.stated("NMS", _stated_nms)) else {})


def for_our_pixels(weights: Weights, foreign: Foreign, beside: Beside) -> Weights:
    """Our networks standardise pixels as ImageNet's. The first layer can make up for any other way,
    but that its padding then has another colour."""
    if foreign.layers and foreign.layers.scale is not None:
        scale, shift = foreign.layers.scale, foreign.layers.shift
    else:
        stated = beside.stated("normalisation", _normalisation)
        # An infer_cfg.yml leaves out what its graph does, and so says nothing of a .pdparams.
        if stated is None or (stated.value == _AS_THEY_ARE and not foreign.program):
            return weights
        mean, std = map(np.array, stated.value)
        scale, shift = 1 / std, -mean / std
    gain, offset = scale * PIXEL_STD, scale * PIXEL_MEAN + shift
    if np.allclose(gain, 1, atol=1e-4) and np.allclose(offset, 0, atol=1e-4):
        return weights
    log.info(
        "Its pixels were not standardised as ImageNet's. Its first layer now makes up for that."
    )
    stem = "backbone.stem" if "backbone.stem.weight" in weights else "backbone.stem.0"
    kernel = weights[f"{stem}.weight"]
    mean = weights[f"{stem}.norm.mean"] - kernel.sum(axis=(2, 3)) @ offset
    changed = {f"{stem}.weight": kernel * gain[:, None, None], f"{stem}.norm.mean": mean}
    return weights | {name: array.astype(np.float32) for name, array in changed.items()}


def _steps(settings: Settings) -> Steps:
    """By name: from an infer_cfg.yml, a PaddleX model.yml or a config."""
    keys = (
        "Preprocess",
        "Transforms",
        "EvalReader.sample_transforms",
        "TestReader.sample_transforms",
    )
    steps: dict[str, Any] = {}
    for step in settings.get(list[dict], *keys) or ():
        steps |= {step["type"]: step} if "type" in step else step
    return {name: step if isinstance(step, dict) else {} for name, step in steps.items()}


def _size(settings: Settings) -> dict[str, Any] | None:
    target = _steps(settings).get("Resize", {}).get("target_size")
    if target is None:
        return None
    size = [target] * 2 if isinstance(target, str) else target
    return {"size": msgspec.convert(size, tuple[int, int], strict=False)}


def _resizing(settings: Settings) -> dict[str, Any] | None:
    for name, step in _steps(settings).items():
        if "Resize" in name:
            keeps_shape = name != "Resize" or _is_true(step.get("keep_ratio", "false"))
            return {
                "fit": "letterbox" if keeps_shape else "stretch",
                "interpolation": "bicubic" if step.get("interp") in _CUBIC else "bilinear",
            }
    return None


def _normalisation(settings: Settings) -> tuple[tuple[float, ...], ...] | None:
    """The mean and the deviation, of pixels from 0 to 255."""
    if not (steps := _steps(settings)):
        return None
    step = steps.get("NormalizeImage", steps.get("Normalize"))
    if step is None:
        return _AS_THEY_ARE

    def colour(key: str, usual: Any) -> Array:
        return np.array(msgspec.convert(step.get(key, usual), Colour, strict=False))

    low, span = np.zeros(3), np.ones(3)
    if _is_true(step.get("is_scale", "true")):
        low = colour("min_val", [0] * 3)
        span = colour("max_val", [255] * 3) - low
    mean, std = np.zeros(3), np.ones(3)
    if step.get("norm_type") != "none":
        mean = colour("mean", [value / 255 for value in PIXEL_MEAN])
        std = colour("std", [value / 255 for value in PIXEL_STD])
    mean, std = low + mean * span, std * span
    if not (np.isfinite([mean, std]).all() and (std > 0).all()):
        raise UserError(f"{settings.file}: pixels cannot be divided by {std.tolist()}.")
    return tuple(mean.tolist()), tuple(std.tolist())


def _stated_nms(settings: Settings) -> dict[str, Any] | None:
    def get(kind: type, key: str, *in_paddlex: str) -> Any:
        return settings.get(kind, *(f"{section}.{key}" for section in _NMS_SECTIONS), *in_paddlex)

    name, matrix = get(str, "name"), settings.get(bool, "_init_params.use_matrix_nms")
    stated = {
        "nms_threshold": get(float, "nms_threshold", "_init_params.nms_iou_threshold"),
        "keep_top_k": get(int, "keep_top_k", "_init_params.nms_keep_topk"),
        "use_gaussian": get(bool, "use_gaussian"),
        "gaussian_sigma": get(float, "gaussian_sigma"),
    }
    return _nms(name == "MatrixNMS" if name else matrix, stated) or None


def _nms(matrix: bool | None, stated: dict[str, Any]) -> dict[str, Any]:
    """Not its least score: exports raise that for speed, and here it is where evaluation stops."""
    method = "matrix-gaussian" if stated.get("use_gaussian") else "matrix"
    changes = {
        "nms.method": None if matrix is None else method if matrix else "greedy",
        "nms.iou": stated.get("nms_threshold"),
        "nms.sigma": stated.get("gaussian_sigma"),
        "nms.max_detections": stated.get("keep_top_k"),
    }
    return {
        key: round(value, 6) if isinstance(value, float) else value  # a graph's are float32
        for key, value in changes.items()
        if value not in (None, -1)
    }


def _is_true(text: Any) -> bool:
    return msgspec.convert(text, bool, strict=False)
