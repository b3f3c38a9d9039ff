"""What each format and precision is: its writer, and the passes that its runtime wants.

The passes were chosen by counting instructions with scripts/bench/arm.py.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path

from ppcommon.errors import UserError, suggestion
from ppcommon.export.formats import lite, ncnn, onnx, paddle, paddle2onnx
from ppcommon.export.int8 import rules
from ppcommon.export.options import ExportOptions
from ppcommon.graph.graph import Graph, Pass
from ppcommon.graph.passes import folding, joins, padding, splits
from ppcommon.graph.passes.pools import halve_by_convolving, pool_by_threes
from ppcommon.graph.passes.shuffles import remove_shuffles
from ppcommon.graph.passes.upsampling import upsample_by_copying
from ppcommon.runtime.manifest import Manifest

LITE_VECTOR_BLOCK = 16


@dataclass(frozen=True)
class Target:
    format: str
    precision: str
    write: Callable[[Graph, Manifest, Path], None]  # the main file and its companions
    converter: Callable[[], str]  # the name and version of what does so
    passes: tuple[Pass, ...]
    int8: rules.Int8Rules | None = None
    route: str = "own"  # as --converter names it
    batches: bool = True
    nms: bool = True  # can be put inside the graph
    for_one_arch: bool = False

    def lowered(self, graph: Graph) -> Graph:
        return reduce(lambda graph, each: each(graph), self.passes, graph)


def _passes(block: int, *last: Pass) -> tuple[Pass, ...]:
    """For a runtime whose kernels take `block` channels at a time."""
    return (
        folding.fold_norms,
        folding.fold_input_scale,
        folding.fuse_activations,
        joins.convolve_constants_apart,
        joins.convolve_before_upsampling,
        joins.sum_single_outputs,
        pool_by_threes,
        splits.split_before_transposing,
        partial(padding.pad_outputs, block=block),
        partial(remove_shuffles, block=block),
        *last,
    )


def _ncnn_passes(block: int, *own: Pass) -> tuple[Pass, ...]:
    return _passes(block, halve_by_convolving, *own, joins.merge_siblings, splits.slices_to_splits)


def _lite_passes(*own: Pass) -> tuple[Pass, ...]:
    """Lite's kernels take any number of channels as cheaply, so nothing is padded."""
    return _passes(1, halve_by_convolving, *own, splits.slices_to_splits, upsample_by_copying)


_ONNX = Target("onnx", "fp32", onnx.write, onnx.converter, _passes(8))
_NCNN = Target(
    "ncnn", "fp32", ncnn.write, ncnn.converter, _ncnn_passes(4), batches=False, nms=False
)
_NCNN_FP16 = replace(_NCNN, precision="fp16", passes=_ncnn_passes(8, padding.pad_ragged_kernels))
_PADDLE = Target(
    "paddle", "fp32", paddle.write, paddle.converter, _passes(8, splits.slices_to_splits)
)
_LITE = Target("lite", "fp32", lite.write, lite.converter, _lite_passes(), for_one_arch=True)
TARGETS = (
    _LITE,
    replace(
        _LITE,
        precision="fp16",
        passes=_lite_passes(partial(padding.pad_vectors, block=LITE_VECTOR_BLOCK)),
    ),
    replace(_LITE, precision="int8", passes=_lite_passes(joins.merge_siblings), int8=rules.LITE),
    _ONNX,
    replace(_ONNX, precision="int8", passes=_passes(8, folding.shift_whole_rows), int8=rules.ONNX),
    replace(
        _PADDLE,
        format="onnx",
        route="paddle2onnx",
        write=paddle2onnx.write,
        converter=paddle2onnx.converter,
        nms=False,
    ),
    _NCNN,
    _NCNN_FP16,
    replace(_NCNN_FP16, precision="int8", int8=rules.NCNN),
    _PADDLE,
)


def target_for(format_name: str, options: ExportOptions) -> Target:
    """Refuses what the format does not allow."""
    formats = list(dict.fromkeys(target.format for target in TARGETS))
    if format_name not in formats:
        raise UserError(
            f"There is no export format '{format_name}'. {suggestion(format_name, formats)}"
        )
    name = format_name if options.converter == "own" else f"{options.converter}'s {format_name}"
    routed = [t for t in TARGETS if (t.format, t.route) == (format_name, options.converter)]
    if not routed:
        raise UserError(f"{options.converter} writes no {format_name} exports.")
    by_precision = {target.precision: target for target in routed}
    if options.precision not in by_precision:
        raise UserError(
            f"{name} exports come in {' or '.join(by_precision)}, not {options.precision}."
        )
    target = by_precision[options.precision]
    if options.batch != 1 and not target.batches:
        raise UserError(f"{name} exports have no batches. Leave out --batch.")
    if options.nms and not target.nms:
        raise UserError(f"{name} exports cannot hold NMS. Leave out --nms.")
    if options.nms and options.decode == "library":
        raise UserError(
            "NMS inside the graph needs its boxes decoded there. Leave out --decode or --nms."
        )
    target.converter()  # says so if it is not installed
    return target
