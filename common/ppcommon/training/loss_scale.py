"""Mixed precision's loss scale.

Paddle's GradScaler hears of an overflow only through its own optimiser step, which leaves no room
to skip a step whole. The trainer already knows whether a gradient was finite.
"""

from dataclasses import dataclass

_GROWTH_STEPS = 1000


@dataclass
class LossScale:
    value: float = 2.0**15
    good_steps: int = 0

    @property
    def at_floor(self) -> bool:
        """Above it, an overflow only says that the scale is too high."""
        return self.value <= 1

    def update(self, finite: bool) -> None:
        self.good_steps = self.good_steps + 1 if finite else 0
        if not finite:
            self.value = max(1.0, self.value / 2)
        elif self.good_steps % _GROWTH_STEPS == 0:
            self.value *= 2
