"""Channel counts of scaled networks."""


def divisible(width: float, divisor: int) -> int:
    """The nearest multiple of `divisor`, but never more than a tenth below `width`."""
    rounded = max(divisor, int(width + divisor / 2) // divisor * divisor)
    return rounded + divisor if rounded < 0.9 * width else rounded
