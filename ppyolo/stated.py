"""What a foreign PP-YOLO's weights do not hold, and its graph or the files beside it may state."""

import base64
import math
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
import numpy as np

from ppcommon.config_files import changed
from ppcommon.errors import UserError
from ppcommon.progress import log
from ppcommon.text import convert
from ppcommon.weights.beside import Settings, Stated, stated_classes
from ppcommon.weights.foreign import Evidence
from ppyolo.anchors import Anchors, shown
from ppyolo.config import ANCHORS_PER_CELL, YoloConfig
from ppyolo.model import IOU_SHARE

T = TypeVar("T")

_SECTIONS = ("_init_params.", "YOLOv3Head.", "")  # PaddleX's, PaddleDetection's, or the top level
_NUMBER_TYPES = ("i2", "i4", "i8", "f4", "f8")
_NARROW = -0.5  # where CoordConv's coordinates end in PaddleDetection since 2.2, and in PaddleX 2


def fit_to_files(config: YoloConfig, evidence: Evidence, usual_anchors: bool) -> YoloConfig:
    changes: dict[str, Any] = {
        "head.iou_aware": _iou_aware(config, evidence),
        "head.grid_sensitive": _grid_sensitive(config, evidence),
    }
    if usual_anchors:
        changes["head.anchors"] = _anchors(config, evidence)
    else:
        log.info("Using the config's anchors: %s.", shown(config.head.anchors))
    if config.neck.coord_conv and config.neck.kind != "depthwise":
        changes["neck.coord_end"] = _coord_end(config, evidence)
    return changed(config, changes, str(evidence.foreign.file))


def _decoding(
    evidence: Evidence, attribute: str, kind: type[T], read: Callable[[Settings], T | None]
) -> Stated[T] | None:
    """An attribute of the graph's decoding op, or else what the files say of it."""
    file = evidence.foreign.file
    if ops := evidence.foreign.ops("yolo_box"):
        return Stated(convert(ops[0].attributes.get(attribute), kind, file), file)
    return evidence.beside.stated(attribute, read)


def _iou_aware(config: YoloConfig, evidence: Evidence) -> bool:
    """With it, the head has as many channels as it would have with one more class."""
    beside = evidence.beside
    share = beside.stated("iou_aware_factor", lambda s: s.get(float, "YOLOv3Head.iou_aware_factor"))
    if share and share.value != IOU_SHARE:
        raise UserError(f"{share.file} has an iou_aware_factor of {share.value}, not {IOU_SHARE}.")
    if not evidence.foreign.ops("yolo_box"):
        if evidence.own_config:
            return config.head.iou_aware
        if stated := beside.stated("iou_aware", _is_aware):
            return stated.value
    classes = _decoding(evidence, "class_num", int, stated_classes)
    one_off = beside.classes + (1 if config.head.iou_aware else -1)
    return config.head.iou_aware != (classes is not None and classes.value == one_off)


def _is_aware(settings: Settings) -> bool | None:
    return settings.get(bool, "_init_params.use_iou_aware", "YOLOv3Head.iou_aware")


def _grid_sensitive(config: YoloConfig, evidence: Evidence) -> bool:
    stated = _decoding(evidence, "scale_x_y", float, _reach)
    if stated is None:
        return config.head.grid_sensitive
    for sensitive in (True, False):
        head = changed(config, {"head.grid_sensitive": sensitive}, "").head
        if math.isclose(stated.value, head.alpha, abs_tol=1e-6):
            return sensitive
    raise UserError(f"{stated.file} has a scale_x_y of {stated.value:g}. Here it is 1 or 1.05.")


def _reach(settings: Settings) -> float | None:
    reach = settings.get(float, "_init_params.scale_x_y", "BBoxPostProcess.decode.scale_x_y")
    is_whole = settings.get(str, "Model", "BBoxPostProcess.decode.name")
    return 1.0 if reach is None and is_whole else reach


def _anchors(config: YoloConfig, evidence: Evidence) -> Anchors:
    """Weights give wrong boxes with any but their own."""
    own, file = config.head.anchors, evidence.foreign.file
    if (stated := _in_graph(evidence) or evidence.beside.stated("anchors", anchors_in)) is None:
        lacking = f"No model.yml or PaddleDetection config beside {file} states its anchors"
        if not evidence.may_assume:
            raise UserError(
                f"{lacking}, and any but its own give wrong boxes. Put that file beside it, or give "
                f"--model: {evidence.model} if they are {shown(own)}, or else a config with head.anchors."
            )
        log.warning(
            "%s, so these are assumed: %s. If it was trained with others, its boxes will be wrong: "
            "put that file beside it, or set head.anchors.",
            *(lacking, shown(own)),
        )
        return own
    anchors = stated.value or own
    if evidence.chosen and len(anchors) != len(own):
        raise UserError(
            f"{stated.file} states {len(anchors)} anchors, but this model has {len(own)}."
        )
    log.info("Using the anchors that %s states: %s.", stated.file, shown(anchors))
    return anchors


def _in_graph(evidence: Evidence) -> Stated[Anchors] | None:
    file = evidence.foreign.file
    if not (ops := evidence.foreign.ops("yolo_box")):
        return None
    by_stride = {
        convert(op.attributes.get("downsample_ratio"), int, file): op.attributes.get("anchors")
        or ()
        for op in ops
    }
    if sorted(by_stride) != [8, 16, 32][-len(ops) :]:
        raise UserError(f"{file} decodes strides of {sorted(by_stride)}. Here they end at 32.")
    numbers = [number for stride in sorted(by_stride) for number in by_stride[stride]]
    return Stated(convert(_paired(numbers), Anchors, file), file)


def anchors_in(settings: Settings) -> Anchors | None:
    """From the finest level. PaddleX leaves them empty where they are the model's usual ones."""
    anchors = settings.get(Any, *(f"{section}anchors" for section in _SECTIONS))
    if anchors is None:
        return () if "anchors" in (settings.get(dict, "_init_params") or ()) else None
    masks = settings.get(list[list[int]], *(f"{section}anchor_masks" for section in _SECTIONS))
    pairs = _pairs(anchors)
    if masks is None:
        return pairs
    if any(len(level) != ANCHORS_PER_CELL for level in masks):
        raise ValueError("each level must have three")
    return tuple(pairs[index] for level in reversed(masks) for index in level)  # coarsest first


def _pairs(anchors: Any) -> Anchors:
    if isinstance(anchors, dict):  # NumPy's array, as PaddleX saves those that it clustered
        shape, kind, fortran, data = anchors["state"][-4:]
        if kind["args"][0] not in _NUMBER_TYPES:
            raise ValueError("they are not numbers")
        numbers = np.frombuffer(base64.b64decode(data), kind["state"][1] + kind["args"][0])
        anchors = numbers.reshape(
            int(shape[0]), 2, order="F" if fortran == "true" else "C"
        ).tolist()
    elif anchors and isinstance(anchors[0], str):
        anchors = _paired(anchors)
    return msgspec.convert(anchors, Anchors, strict=False)


def _paired(numbers: list[Any]) -> list[Any]:
    """Widths and heights that are in one flat list."""
    return [numbers[start : start + 2] for start in range(0, len(numbers), 2)]


def _coord_end(config: YoloConfig, evidence: Evidence) -> float:
    if (program := evidence.foreign.program) and (ranges := program.of_kind("arange")):
        # The wide ones are doubled after they are divided by the side.
        values = set(ranges[0].outputs)
        for op in program.of_kind("cast", "scale", "divide"):
            if values.intersection(op.inputs[:1]):
                values.update(op.outputs)
                if op.attributes.get("scale") == 2:
                    return 1.0
        return _NARROW
    if evidence.beside.stated("tools", lambda settings: settings.get(str, "Model")):
        return _NARROW
    end = config.neck.coord_end if evidence.like_official or evidence.own_config else _NARROW
    if not evidence.like_official:
        log.warning(
            "CoordConv's coordinates are taken to end at %g. They end at %g in PaddleDetection 2.2 and "
            "later, and at 1 before. To choose, give --model a config with neck.coord_end.",
            *(end, _NARROW),
        )
    return end
