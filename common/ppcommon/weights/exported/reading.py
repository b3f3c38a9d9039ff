"""An export's two files."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ppcommon.errors import UserError
from ppcommon.lfs import refuse_lfs_pointer
from ppcommon.runtime.exports import manifest_path
from ppcommon.text import read_bytes
from ppcommon.weights.exported.layers import Layers
from ppcommon.weights.exported.pdiparams import parse_pdiparams
from ppcommon.weights.exported.pdmodel import parse_pdmodel
from ppcommon.weights.exported.pir_json import parse_pir_json
from ppcommon.weights.exported.program import Program
from ppcommon.weights.pdparams import MAX_BYTES, check_finite

T = TypeVar("T")

GRAPHS = {".pdmodel": parse_pdmodel, ".json": parse_pir_json}
_MAX_GRAPH_BYTES = 32 * 2**20
_MOST_OPS = 10_000
_AGAIN = "Import the .pdparams that it was made from"


def read_export(graph: Path) -> tuple[Program, Layers]:
    if manifest_path(graph).exists():
        raise UserError(f"{graph} was written by `export`, and runs as it is.")
    program = _parsed(graph, _MAX_GRAPH_BYTES, GRAPHS[graph.suffix])
    if len(program.ops) > _MOST_OPS:
        raise UserError(f"{graph} has over {_MOST_OPS:,} ops, and no model here comes near that.")
    if any("quantize" in op.kind for op in program.ops):
        raise UserError(f"{graph} is quantised. {_AGAIN}.")
    if not program.of_kind("batch_norm"):
        raise UserError(f"{graph} has no BatchNorm. {_AGAIN}, or export it without fuse_conv_bn.")
    file = graph.with_suffix(".pdiparams")
    arrays = _parsed(file, MAX_BYTES, lambda data: parse_pdiparams(data, program.stored))
    try:
        layers = Layers(program, arrays, str(graph))
    except (LookupError, TypeError, ValueError) as error:
        raise UserError(f"{graph} is damaged: {error!r}") from None
    check_finite(layers.weights, file)
    return program, layers


def _parsed(path: Path, limit: int, parse: Callable[[bytes], T]) -> T:
    refuse_lfs_pointer(path)
    data = read_bytes(path, limit)
    try:
        return parse(data)
    except Exception as error:  # a damaged file can raise anything
        raise UserError(f"{path} is not a part of an export by Paddle 2 or 3: {error}") from None
