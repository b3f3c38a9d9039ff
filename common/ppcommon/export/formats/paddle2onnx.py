"""ONNX by way of our Paddle program and paddle2onnx, with the same input and outputs as our own."""

import importlib.metadata
import importlib.util
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

import onnx
from onnx import helper

from ppcommon.errors import UserError, require
from ppcommon.export.formats import onnx as own
from ppcommon.export.formats import paddle
from ppcommon.export.formats.onnx_writer import OnnxWriter
from ppcommon.graph.graph import Graph
from ppcommon.runtime.manifest import Manifest

_NEWEST_PYTHON = (3, 12)
# In a process of its own, since it aborts on what it cannot convert. Without `optimize_tool=None`
# it would pip-install an optimiser.
_PROGRAM = """
import sys, paddle2onnx
program, weights, out, opset = sys.argv[1:]
paddle2onnx.export(program, weights, out, opset_version=int(opset), optimize_tool=None)
"""


def converter() -> str:
    if importlib.util.find_spec("paddle2onnx") is None and sys.version_info[:2] > _NEWEST_PYTHON:
        raise UserError(
            f"paddle2onnx has no wheel for Python {platform.python_version()}. Leave out --converter."
        )
    require("paddle2onnx", "paddle2onnx")
    return f"paddle2onnx {importlib.metadata.version('paddle2onnx')}"


def write(graph: Graph, manifest: Manifest, path: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, f"model.{suffix}") for suffix in ("pdmodel", "pdiparams", "onnx")]
        paddle.write_program(graph, files[0])
        command = [sys.executable, "-c", _PROGRAM, *map(str, files), str(own.opset_for(graph))]
        done = subprocess.run(
            command,
            cwd=scratch,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if done.returncode or not files[2].is_file():
            last_words = "\n".join((done.stdout + done.stderr).strip().splitlines()[-6:])
            raise UserError(f"paddle2onnx could not convert the model:\n{last_words}")
        model = onnx.load(files[2])
    _rename_ends(model.graph, graph)
    _drop_unread_weights(model.graph)
    own.save(model, manifest, path)


def _rename_ends(body: onnx.GraphProto, graph: Graph) -> None:
    """Its input becomes bytes, channels last, and its outputs get our names."""
    add = OnnxWriter()
    planes = own.planar_input(add)
    for node in body.node:
        node.input[:] = [planes if name == body.input[0].name else name for name in node.input]
    for node in reversed(add.nodes):
        body.node.insert(0, node)
    body.input[0].CopyFrom(own.input_of(graph))
    for output, name in zip(body.output, graph.outputs, strict=True):
        body.node.append(helper.make_node("Identity", [output.name], [name]))
        output.name = name


def _drop_unread_weights(body: onnx.GraphProto) -> None:
    """onnxruntime would warn of each, whenever the file is loaded."""
    read = {name for node in body.node for name in node.input}
    for node in [n for n in body.node if n.op_type == "Constant" and n.output[0] not in read]:
        body.node.remove(node)
    for weight in [each for each in body.initializer if each.name not in read]:
        body.initializer.remove(weight)
