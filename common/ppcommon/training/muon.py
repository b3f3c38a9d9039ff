"""Muon: a matrix steps along its momentum, with every singular value brought near one.

Directions that the gradient barely holds then move as fast as the rest, which suits a short run.
"""

import math
from collections import defaultdict

import numpy as np
import paddle
from paddle import Tensor, nn

from ppcommon.ops.orthogonalise import orthogonalised
from ppcommon.ops.picking import picked
from ppcommon.training.flat import FlatState

_MOMENTUM = 0.9
_STEP = 0.3  # the root mean square of a step, in rates: about AdamW's
_SIDES = range(16, 257)  # a smaller matrix gains nothing, and a larger one costs too much


def matrices_of(model: nn.Layer) -> dict[str, Tensor]:
    """The 1×1 convolutions that Muon is worth its cost on."""
    return {
        name: tensor
        for name, tensor in model.named_parameters()
        if tensor.shape[2:] == [1, 1] and min(tensor.shape[:2]) in _SIDES
    }


class Muon:
    """Takes some matrices of a model, and leaves the other parameters to another optimiser."""

    def __init__(self, flat: FlatState, matrices: dict[str, Tensor]) -> None:
        self.flat = flat
        by_shape = defaultdict(list)
        for name, tensor in matrices.items():
            places = np.arange(*flat.spans[name]).reshape(tensor.shape[:2])
            places = places.T if len(places) > places.shape[1] else places
            by_shape[places.shape].append(places)
        stacks = [np.stack(each) for each in by_shape.values()]
        self.shapes = [stack.shape for stack in stacks]
        places = np.concatenate([stack.ravel() for stack in stacks])
        self.places = paddle.to_tensor(places)
        # For each of the gradient's values, its place among ours, or the one after the last.
        back = np.full(flat.gradients.shape[0], len(places))
        back[places] = np.arange(len(places))
        self.back = paddle.to_tensor(back)
        self.others = paddle.to_tensor((back == len(places)).astype(np.float32))
        self.momentum = paddle.zeros([len(places)])

    def step(self, rate: float) -> None:
        """Also clears those gradients, so that the other optimiser only decays the matrices."""
        gradients = self.flat.gradients
        own = picked(gradients, self.places)
        self.momentum.scale_(_MOMENTUM).add_(own)
        parts = (own + _MOMENTUM * self.momentum).split([math.prod(s) for s in self.shapes])
        steps = [
            orthogonalised(part.reshape(shape)).flatten() * (-rate * _STEP * math.sqrt(shape[2]))
            for part, shape in zip(parts, self.shapes, strict=True)
        ]
        self.flat.trained.add_(picked(paddle.concat([*steps, paddle.zeros([1])]), self.back))
        gradients.multiply_(self.others)
