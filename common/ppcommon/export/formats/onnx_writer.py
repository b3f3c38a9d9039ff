"""Writing ONNX nodes as function calls."""

from typing import Any

import numpy as np
from onnx import helper

from ppcommon.arrays import Array


class OnnxWriter:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: dict[str, Array] = {}

    def __call__(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Append a node and give its output's name. An input that is not a name is a constant."""
        return self.several(1, kind, *inputs, **attributes)[0]

    def several(self, outputs: int, kind: str, *inputs: Any, **attributes: Any) -> list[str]:
        name = f"{kind}_{len(self.nodes)}"
        names = [f"{name}_{index}" for index in range(outputs)]
        operands = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, operands, names, name, **attributes))
        return names

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        name = f"constant_{len(self.constants)}"
        self.constants[name] = array.astype(np.float32) if array.dtype == np.float64 else array
        return name
