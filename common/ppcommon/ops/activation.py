"""The activations that can follow a convolution."""

from typing import Literal, NamedTuple


class Activation(NamedTuple):
    kind: Literal["linear", "relu", "leaky", "hswish"]
    slope: float = 0.0  # of a leaky ReLU, below zero


LINEAR = Activation("linear")
RELU = Activation("relu")
LEAKY = Activation("leaky", 0.1)
HSWISH = Activation("hswish")
