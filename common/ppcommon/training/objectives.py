"""What a training step minimises. One objective may wrap another, and the stepper takes any."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import NamedTuple

import paddle
from paddle import Tensor, nn

from ppcommon.data.loader import Batch
from ppcommon.layers.model import Model, Outputs, Targets


def on_device(batch: Batch) -> tuple[Tensor, Targets]:
    images, *targets = (paddle.to_tensor(array) for array in batch if array is not None)
    return images, Targets(*targets)


def copying_once() -> Callable[[Batch], tuple[Tensor, Targets]]:
    """An `on_device` that remembers its latest batch."""
    latest: list[tuple[Batch, tuple[Tensor, Targets]]] = []

    def copy(batch: Batch) -> tuple[Tensor, Targets]:
        if not latest or latest[0][0] is not batch:
            latest[:] = [(batch, on_device(batch))]
        return latest[0][1]

    return copy


class Step(NamedTuple):
    """What the stepper lends an objective."""

    number: int
    progress: float  # from 0 to 1 over the run
    forward: Callable[[Tensor], Outputs]  # the model, in the run's precision
    # Passes inside this leave the model's BatchNorm statistics as they found them.
    keeping_statistics: Callable[[], AbstractContextManager[None]]
    # A batch's tensors. Objectives that ask for the same batch share one copy of it.
    on_device: Callable[[Batch], tuple[Tensor, Targets]] = on_device


class Pass(NamedTuple):
    losses: dict[str, Tensor]  # scalars, whose sum is minimised
    share: float = 1.0  # of the batch's gradient


class Objective(nn.Layer):
    """Its own parameters are trained beside the model's. They and its buffers are saved with the
    run and resumed, but are no part of the model, so it holds the model only outside its layers."""

    clip_norm: float | None = None  # of the gradient, where the recipe sets none

    def passes(self, batch: Batch, step: Step) -> Iterator[Pass]:
        """Each pass's gradient is taken before the next is asked for, which bounds the memory."""
        raise NotImplementedError


class Supervised(Objective):
    """The model's own loss against the labels."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self._loss = model.loss

    def passes(self, batch: Batch, step: Step) -> Iterator[Pass]:
        images, targets = step.on_device(batch)
        yield Pass(self._loss(step.forward(images), targets, step.progress))
