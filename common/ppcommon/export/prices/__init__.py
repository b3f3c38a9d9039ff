"""What an export costs on ARM, in instructions, without writing or running it."""

from ppcommon.export.prices.prices import TARGET_NAMES, Prices
from ppcommon.export.prices.work import KINDS

__all__ = ["KINDS", "TARGET_NAMES", "Prices"]
