"""What a search may spend."""

import re
from dataclasses import dataclass
from typing import Literal

from ppcommon.errors import UserError

Measure = Literal["flops", "parameters", "instructions", "ms"]
TIMES = "x"  # so many times as cheap as the starting model
# What each unit measures, and its size.
UNITS: dict[str, tuple[Measure, float]] = {
    "GFLOPs": ("flops", 1e9),
    "MFLOPs": ("flops", 1e6),
    "Mparams": ("parameters", 1e6),
    "Kparams": ("parameters", 1e3),
    "ms": ("ms", 1.0),
    TIMES: ("instructions", 1e6),
}


@dataclass(frozen=True)
class Budget:
    amount: float
    unit: str

    @classmethod
    def parse(cls, text: str) -> "Budget":
        match = re.fullmatch(r"\s*(\d*\.?\d+)\s*([a-z]+)\s*", text.lower().replace("×", TIMES))
        for unit in UNITS:
            if match and unit.lower() == match[2] and float(match[1]) > 0:
                return cls(float(match[1]), unit)
        raise UserError(f"A budget is written like 2x, 0.6GFLOPs, 0.9Mparams or 8ms, not '{text}'.")

    def limit(self, start: float) -> float:
        """Given the starting model's cost."""
        return start / self.amount if self.unit == TIMES else self.amount * UNITS[self.unit][1]

    def __str__(self) -> str:
        return f"{self.amount:g}{self.unit}"
