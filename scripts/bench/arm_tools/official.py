"""The official graphs, as a yardstick. They neither normalise their input nor decode boxes."""

from pathlib import Path

import numpy as np

from ppcommon.arrays import Array
from ppcommon.errors import UserError
from ppcommon.runtime.manifest import Manifest
from ppcommon.runtime.self_test import pattern

from .boards import BOARDS
from .cache import made_once
from .ncnn_param import output_names, read_layers
from .ncnn_to_lite import blobs_of, write_lite
from .runtimes import Graph, infer
from .toolchain import HERE
from .work import Count

_S_NCNN, _S_ONNX = "picodet-s-320.param", "picodet_s_320_coco.onnx"
_XS_ONNX = "picodet_xs_320_coco_lcnet.onnx"
_TOLERANCE = 1e-3  # as a share of an output's largest value


def count_official(folder: Path, manifest: Manifest, board: str, lite: Path | None = None) -> Count:
    """PicoDet-S 320 on the runtime of the export that has `manifest`, or v2 XS for an ONNX of that.

    There is no official int8, so its yardstick is the best float that the board and the graph have.
    """
    if manifest.format == "onnx":
        name = _XS_ONNX if manifest.card.model.startswith("picodet-v2-xs") else _S_ONNX
        precision = "fp32"
    else:
        name = _S_NCNN
        precision = "fp16" if manifest.precision != "fp32" and BOARDS[board].has_fp16 else "fp32"
    source = folder / name
    for file in (source, *([source.with_suffix(".bin")] if name == _S_NCNN else [])):
        if not file.is_file():
            raise UserError(f"{file}, of the official graphs, is missing.")
    image = np.ascontiguousarray(pattern((320, 320)).transpose(2, 0, 1)[None] / 58 - 2, np.float32)
    translated = manifest.format == "lite"
    path = _as_lite(source, image, precision) if translated else source
    profile, outputs = infer(Graph(path, manifest.format, precision, image), BOARDS[board], lite)
    # In fp16, ncnn's own outputs are too far from fp32's for a comparison to mean anything.
    fault = _difference(source, image, outputs) if translated and precision == "fp32" else None
    return Count(
        *(name, manifest.format, precision, board),
        *(profile.total, profile.layers, profile.functions, fault),
    )


def _as_lite(param: Path, image: Array, precision: str) -> Path:
    sources = [param, param.with_suffix(".bin"), HERE / "ncnn_to_lite.py", precision]
    folder = made_once(
        "official", sources, lambda out: write_lite(param, image, precision, out / "model.nb")
    )
    return folder / "model.nb"


def _difference(param: Path, image: Array, outputs: list[Array]) -> str | None:
    """The translation is checked against what ncnn computes on this machine."""
    expected = blobs_of(param, image, output_names(read_layers(param)))
    for (name, theirs), ours in zip(expected.items(), outputs, strict=True):
        error = np.abs(ours - theirs).max() / np.abs(theirs).max()
        if not error <= _TOLERANCE:
            return f"{name} is not ncnn's: it is off by {error:.2g} of its range"
    return None
