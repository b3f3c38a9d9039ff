"""OpenVINO, for ONNX exports on a CPU."""

import sys
import threading
from pathlib import Path

from ppcommon.arrays import Array
from ppcommon.errors import UserError
from ppcommon.runtime.backends import Session
from ppcommon.runtime.manifest import Manifest
from ppcommon.threads import cores

# Importing OpenVINO imports its converter, which reports that to its maker. It is optional.
_CONVERTER = "openvino.tools.ovc"
sys.modules.setdefault(_CONVERTER, None)  # type: ignore[arg-type]
import openvino  # noqa: E402

if sys.modules[_CONVERTER] is None:
    del sys.modules[_CONVERTER]


def open_session(path: Path, manifest: Manifest, threads: int | None, gpu: bool) -> Session:
    # Left alone, it would pick bfloat16 or float16 where the CPU has them.
    settings = {
        "INFERENCE_NUM_THREADS": threads or cores(),
        "INFERENCE_PRECISION_HINT": "f32",
        "ENABLE_CPU_PINNING": False,
    }
    try:
        request = openvino.Core().compile_model(str(path), "CPU", settings).create_infer_request()
    except RuntimeError as error:
        raise UserError(f"{path} cannot be loaded: {error}") from None
    lock = threading.Lock()

    def run(pixels: Array) -> list[Array]:
        with lock:
            return list(request.infer([pixels], share_inputs=pixels.flags.writeable).values())

    return run
