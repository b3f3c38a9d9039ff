"""The program that runs Paddle Lite in its own environment. It imports nothing of ours.

Lite needs Python 3.10 and NumPy 1, and aborts its process on any error. Requests and replies are
a line of JSON followed by arrays; the parent uses `send` and `receive` too.
"""

import json
import os
import sys
from pathlib import Path
from typing import IO, Any

import numpy as np


def send(pipe: IO[bytes], message: dict[str, Any], arrays: list[Any]) -> None:
    layouts = [[array.dtype.str, array.shape] for array in arrays]
    pipe.write(json.dumps([message, layouts]).encode() + b"\n")
    for array in arrays:
        pipe.write(array.tobytes())
    pipe.flush()


def receive(pipe: IO[bytes]) -> tuple[dict[str, Any], list[Any]]:
    line = pipe.readline()
    if not line:
        raise EOFError
    message, layouts = json.loads(line)
    arrays = [np.empty(shape, kind) for kind, shape in layouts]
    if any(pipe.readinto(array) != array.nbytes for array in arrays if array.size):  # type: ignore[attr-defined]
        raise EOFError
    return message, arrays


class Worker:
    def __init__(self) -> None:
        from paddlelite import lite

        self.lite = lite

    def convert(self, program: str, target: str, precision: str, out: str) -> list[Any]:
        converter = self.lite.Opt()
        converter.set_model_file(program)
        converter.set_param_file(str(Path(program).with_suffix(".pdiparams")))
        if precision == "fp16":
            converter.enable_fp16()  # has no effect after the places are set
        converter.set_valid_places(target)
        converter.set_model_type("naive_buffer")
        converter.set_optimize_out(out.removesuffix(".nb"))
        converter.run()
        return []

    def load(self, path: str) -> list[Any]:
        config = self.lite.MobileConfig()
        config.set_model_from_file(path)
        self.predictor = self.lite.create_paddle_predictor(config)
        return []

    def run(self, pixels: Any) -> list[Any]:
        self.predictor.get_input(0).from_numpy(
            np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), np.float32)
        )
        self.predictor.run()
        outputs = [
            self.predictor.get_output(index)
            for index in range(len(self.predictor.get_output_names()))
        ]
        return [
            tensor.numpy() if all(tensor.shape()) else np.zeros(tensor.shape())
            for tensor in outputs
        ]


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Lite prints to standard output
    worker = Worker()
    while True:
        try:
            request, arrays = receive(sys.stdin.buffer)
        except EOFError:  # the parent is done, or dead
            return
        send(replies, {}, getattr(worker, request.pop("call"))(*arrays, **request))


if __name__ == "__main__":
    main()
