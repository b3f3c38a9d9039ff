"""Taking single values from a long vector."""

import paddle
from paddle import Tensor

from ppcommon.ops.cpu.memory import view, wrap
from ppcommon.ops.dispatch import op


def _on_numpy(values: Tensor, places: Tensor) -> Tensor:
    """Paddle's CPU kernel calls memcpy for each value."""
    return wrap(view(values).take(view(places)))


@op(_on_numpy)
def picked(values: Tensor, places: Tensor) -> Tensor:
    """values[places], both flat. It has no gradient."""
    return paddle.gather(values, places)
