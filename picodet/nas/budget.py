"""What a search may spend."""

import re
from dataclasses import dataclass

from ppcommon.errors import UserError

# The cost that each unit measures, and its size.
_UNITS = {
    "GFLOPs": ("flops", 1e9),
    "MFLOPs": ("flops", 1e6),
    "Mparams": ("parameters", 1e6),
    "Kparams": ("parameters", 1e3),
    "ms": ("ms", 1.0),
}


@dataclass(frozen=True)
class Budget:
    amount: float
    unit: str

    @classmethod
    def parse(cls, text: str) -> "Budget":
        match = re.fullmatch(r"\s*(\d*\.?\d+)\s*([a-z]+)\s*", text.lower())
        for unit in _UNITS:
            if match and unit.lower() == match[2]:
                return cls(float(match[1]), unit)
        raise UserError(f"A budget is written like 0.6GFLOPs, 0.9Mparams or 8ms, not '{text}'.")

    @property
    def cost(self) -> str:
        """`flops`, `parameters` or `ms`."""
        return _UNITS[self.unit][0]

    @property
    def limit(self) -> float:
        return self.amount * _UNITS[self.unit][1]

    def in_units(self, value: float) -> float:
        return value / _UNITS[self.unit][1]

    def __str__(self) -> str:
        return f"{self.amount:g}{self.unit}"
