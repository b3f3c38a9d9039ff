"""Keeping a way to make a map again, instead of the map.

Most large maps are one quick pass away from what their node keeps anyway. If their readers make
that pass again for the gradient, a step needs half the memory.
"""

import math
from collections.abc import Callable

from paddle import Tensor

from ppcommon.arrays import Array
from ppcommon.ops.cpu.memory import view
from ppcommon.ops.cpu.tape import Map

Recipe = Callable[[], Array]

_LARGE_MAP = 2**21  # floats; making smaller ones again costs more time than their memory is worth


def with_recipe(y: Tensor, recipe: Recipe | None) -> Tensor:
    if recipe and not y.stop_gradient and math.prod(y.shape) >= _LARGE_MAP:
        y.recipe = recipe
    return y


def recall(x: Tensor) -> Recipe:
    """Gives the values of `x` later, and holds on to them only if they cannot be made again."""
    if recipe := getattr(x, "recipe", None):
        return recipe
    array = x.array if isinstance(x, Map) else view(x.detach())  # neither holds on to the graph
    return lambda: array
