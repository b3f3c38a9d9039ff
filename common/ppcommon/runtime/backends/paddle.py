"""Paddle Inference, on a CPU or a GPU."""

import importlib
import threading
from pathlib import Path

from ppcommon.arrays import Array
from ppcommon.errors import UserError
from ppcommon.runtime.backends import Session, planar_floats
from ppcommon.runtime.manifest import Manifest
from ppcommon.threads import cores


def open_session(path: Path, manifest: Manifest, threads: int | None, gpu: bool) -> Session:
    # By name: this is the one place in the runtime that may load Paddle.
    paddle = importlib.import_module("paddle")
    config = paddle.inference.Config(str(path), str(path.with_suffix(".pdiparams")))
    config.disable_glog_info()
    if gpu:
        if not paddle.is_compiled_with_cuda():
            raise UserError("this build of Paddle has no GPU support.")
        config.enable_use_gpu(256, 0)
    else:
        config.set_cpu_math_library_num_threads(threads or cores())
        config.disable_mkldnn()  # on Paddle 3.2.2 it gives some networks wrong scores, and no error
    predictor = paddle.inference.create_predictor(config)
    lock = threading.Lock()

    def run(pixels: Array) -> list[Array]:
        with lock:
            predictor.get_input_handle(manifest.input.name).copy_from_cpu(planar_floats(pixels))
            predictor.run()
            return [
                predictor.get_output_handle(name).copy_to_cpu()
                for name in predictor.get_output_names()
            ]

    return run
