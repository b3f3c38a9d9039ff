"""Writing Paddle's legacy `.pdmodel` program, the only form that Paddle Lite's converter reads."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle.base import core

from ppcommon.arrays import Array

_TYPES = core.VarDesc.VarType
# Defaults that concern training or other back ends, and would be a tenth of a small model's file.
_BOOKKEEPING = re.compile(
    r"^(op_|fuse_|Scale_)|dnn|quant_attr|quantizer|force_fp32|exhaustive|addto|workspace"
)


class ProgramWriter:
    def __init__(self) -> None:
        self.program = core.ProgramDesc()
        self._block = self.program.block(0)
        self._constants: dict[str, Array] = {}
        self._count = 0

    def __call__(
        self, kind: str, shape: Any, inputs: dict[str, Any], out: str = "Out", /, **attributes: Any
    ) -> str:
        """Append an op and give its output's name. An input that is an array becomes a weight."""
        name = self.variable(shape)
        self.append(kind, inputs, {out: name}, **attributes)
        return name

    def append(
        self, kind: str, inputs: dict[str, Any], outputs: dict[str, Any], **attributes: Any
    ) -> None:
        op = self._block.append_op()
        op.set_type(kind)
        for slot, value in inputs.items():
            values = value if isinstance(value, list) else [value]
            op.set_input(slot, [v if isinstance(v, str) else self.constant(v) for v in values])
        for slot, name in outputs.items():
            op.set_output(slot, name if isinstance(name, list) else [name])
        for key, value in attributes.items():
            op._set_attr(key, value)
        # Paddle and Lite expect to find the defaults too.
        complete = core.ProgramDesc()
        filled = complete.block(0).append_op()
        filled.copy_from(op)
        filled.check_attrs()
        for key in sorted(set(filled.attr_names()) - attributes.keys()):
            if not _BOOKKEEPING.search(key) and filled.attr(key) != []:
                op._set_attr(key, filled.attr(key))

    def variable(self, shape: Any, name: str = "", kind: Any = np.float32) -> str:
        self._count += 1
        name = name or f"value_{self._count}"
        variable = self._block.var(name.encode())
        variable.set_type(_TYPES.DENSE_TENSOR)
        variable.set_dtype(
            {np.float32: _TYPES.FP32, np.int32: _TYPES.INT32, np.int8: _TYPES.INT8}[kind]
        )
        variable.set_shape(list(shape))
        return name

    def constant(self, array: Array) -> str:
        kind = np.int8 if array.dtype == np.int8 else np.float32
        name = self.variable(array.shape, kind=kind)
        self._block.var(name.encode()).set_persistable(True)
        self._constants[name] = np.ascontiguousarray(array, kind)
        return name

    def feed(self, name: str) -> None:
        self.append("feed", {"X": self._port("feed", _TYPES.FEED_MINIBATCH)}, {"Out": name}, col=0)

    def fetch(self, name: str, column: int) -> None:
        self.append(
            "fetch", {"X": name}, {"Out": self._port("fetch", _TYPES.FETCH_LIST)}, col=column
        )

    def _port(self, name: str, kind: Any) -> str:
        port = self._block.var(name.encode())
        port.set_type(kind)
        port.set_persistable(True)
        return name

    def save(self, path: Path) -> None:
        """Writes `path` and, beside it, the `.pdiparams`: the weights in the order of their names."""
        self.program._set_version()
        core.save_op_version_info(self.program)
        self.program.flush()
        path.write_bytes(self.program.serialize_to_string())
        with path.with_suffix(".pdiparams").open("wb") as file:
            for name in sorted(self._constants):
                tensor = paddle.to_tensor(self._constants[name], place=paddle.CPUPlace())
                file.write(core.save_dense_tensor_to_memory(tensor.get_tensor()))
