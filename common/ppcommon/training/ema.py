"""The exponential moving average of a model's whole state."""

from paddle import Tensor

_MOST_DECAY = 0.9998


class MovingAverage:
    """Upstream starts a shadow at zero and corrects for that when it is read.

    This keeps the corrected value instead, in `values`, so it is always ready to evaluate.
    """

    def __init__(self, values: Tensor) -> None:
        self.values = values
        self.restart()

    def restart(self) -> None:
        self.updates = 0
        self.weight = 0.0  # the total that all updates so far carry

    def update(self, current: Tensor) -> None:
        decay = min(_MOST_DECAY, (1 + self.updates) / (10 + self.updates))
        self.weight = decay * self.weight + 1 - decay
        self.values.add_((current - self.values).scale_((1 - decay) / self.weight))
        self.updates += 1
