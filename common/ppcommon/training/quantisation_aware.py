"""Quantisation-aware training: the model learns to give, in int8, what it gave in float."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial

import paddle
from paddle import Tensor, nn
from paddle.nn.initializer import Constant

from ppcommon.data.loader import Batch
from ppcommon.graph.grids import Grid, integer_weights
from ppcommon.layers.model import Model, Outputs
from ppcommon.ops.dispatch import stock_ops
from ppcommon.ops.harm import harm, likelihoods
from ppcommon.ops.rounding import rounded
from ppcommon.training.flat import overwrite
from ppcommon.training.objectives import Objective, Pass, Step

_STEP_PACE = 20.0  # how much faster a step's logarithm moves than a weight


class QuantisationAware(Objective):
    """`grids` has the input's grid for each layer that is to run in int8. Their steps are learned.

    It needs no labels, so it cannot be misled by them, and what it restores is the float model's AP.
    """

    def __init__(
        self,
        model: Model,
        teacher: Callable[[Tensor], Outputs],
        grids: Mapping[str, Grid],
        symmetric: bool = True,
    ) -> None:
        super().__init__()
        layers = dict(model.named_sublayers())
        self._outside, self._symmetric = (model, teacher), symmetric
        self._layers = [(name, layers[name], grid) for name, grid in grids.items()]
        # Layers that read one map start with one grid, and must keep sharing it.
        self._places = {grid: place for place, grid in enumerate(dict.fromkeys(grids.values()))}
        self.stretch = self.create_parameter([len(self._places)], default_initializer=Constant(0.0))

    def grids(self) -> dict[str, Grid]:
        steps = self._steps().tolist()
        return {name: Grid(steps[self._places[grid]], grid.zero) for name, _, grid in self._layers}

    def passes(self, batch: Batch, step: Step) -> Iterator[Pass]:
        model, teacher = self._outside
        images = paddle.to_tensor(batch.images)
        with paddle.no_grad():
            wanted = teacher(images)
        model.eval()  # BatchNorm is folded into the export, so its statistics stay as they are
        with self.rounding():
            yield Pass(_differences(model, step.forward(images), wanted))

    @contextmanager
    def rounding(self) -> Iterator[None]:
        """Inside, the model computes as in int8. Its gradient then moves the unrounded weights."""
        steps = self._steps().split(len(self._places))
        with ExitStack() as undo:
            for _, layer, grid in self._layers:
                hook = partial(_rounded_input, steps[self._places[grid]], grid.zero)
                undo.callback(layer.register_forward_pre_hook(hook).remove)
                exact = layer.weight.detach().clone()
                undo.callback(overwrite, layer.weight, exact)
                integers, units = integer_weights(exact.numpy(), not self._symmetric)
                overwrite(layer.weight, integers * units[:, None, None, None])
            yield

    def _steps(self) -> Tensor:
        first = paddle.to_tensor([grid.step for grid in self._places], "float32")
        return first * (_STEP_PACE * self.stretch).exp()


def _rounded_input(
    step: Tensor, zero: int, _: nn.Layer, inputs: tuple[Tensor, ...]
) -> tuple[Tensor, ...]:
    return rounded(inputs[0], step, -zero, 255 - zero), *inputs[1:]


def _differences(model: Model, found: Outputs, wanted: Outputs) -> dict[str, Tensor]:
    """In the scores, in the boxes that are likely, and in the neck's maps, which steady the rest."""
    with stock_ops():  # a fused decoding has no gradient
        ours, theirs = model.decode(found), model.decode(wanted)
    of_scores, of_boxes = harm(theirs, ours)
    objects = likelihoods(theirs[1]).sum() + 1
    features = [
        (level.features - goal.features).square().mean() / goal.features.square().mean()
        for level, goal in zip(found, wanted, strict=True)
    ]
    return {
        "scores": of_scores / objects,
        "boxes": of_boxes / objects,
        "features": paddle.add_n(features) / len(features),
    }
