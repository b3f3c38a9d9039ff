"""onnxruntime, on a CPU or, with its GPU build, on TensorRT or CUDA."""

import os
from pathlib import Path
from typing import Any

from ppcommon.errors import UserError
from ppcommon.runtime.backends import Session
from ppcommon.runtime.manifest import Manifest
from ppcommon.threads import cores

# Its builds report to their maker, unless this is set before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

_GPU_PROVIDERS = ("TensorrtExecutionProvider", "CUDAExecutionProvider")


def open_session(path: Path, manifest: Manifest, threads: int | None, gpu: bool) -> Session:
    providers = [
        name for name in _GPU_PROVIDERS if gpu and name in onnxruntime.get_available_providers()
    ]
    if gpu and not providers:
        raise UserError("this build has no GPU support. Install onnxruntime-gpu in its place.")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or cores()
    # Its workers would otherwise spin on after a run, on the cores that decode the next picture.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = _load(path, options, [*providers, "CPUExecutionProvider"])
    if gpu and session.get_providers()[0] not in _GPU_PROVIDERS:
        raise UserError("CUDA could not be started.")
    return lambda pixels: session.run(None, {manifest.input.name: pixels})


def cpu_session(model: bytes) -> Any:
    """For looking at a graph while it is exported."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def embedded_manifest(path: Path) -> str:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    metadata = _load(path, options, ["CPUExecutionProvider"]).get_modelmeta().custom_metadata_map
    if "manifest" not in metadata:
        raise UserError(f"{path} has no manifest. Only models written by `export` can be run.")
    return metadata["manifest"]


def _load(path: Path, options: Any, providers: list[str]) -> Any:
    onnxruntime.disable_telemetry_events()
    try:
        return onnxruntime.InferenceSession(path.read_bytes(), options, providers)
    except Exception as error:  # its errors share no base class
        raise UserError(f"{path} cannot be loaded: {error}") from None
