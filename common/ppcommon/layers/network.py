"""A Paddle model as the runtime's `Network`."""

from dataclasses import dataclass

import paddle

from ppcommon.arrays import Array
from ppcommon.layers.model import Model
from ppcommon.ops.cpu import jit


@dataclass(frozen=True)
class PaddleNetwork:
    model: Model
    threads: int

    def __call__(self, pixels: Array) -> tuple[Array, Array]:
        place = next(self.model.named_parameters())[1].place
        with paddle.no_grad(), jit.threads(self.threads):
            boxes, scores = self.model.decode(self.model(paddle.to_tensor(pixels, place=place)))
        return boxes.numpy(), scores.numpy()
