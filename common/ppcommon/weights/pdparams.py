"""Reading Paddle's pickled weights without running anything in them."""

import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np

from ppcommon.arrays import Weights
from ppcommon.errors import UserError
from ppcommon.lfs import refuse_lfs_pointer

MAX_BYTES = 4 * 2**30
_NAME_TABLE = "StructuredToParameterName@@"
_NUMBER_TYPES = ("f2", "f4", "f8", "i4", "i8")


class _Record:
    """Stands in for NumPy's constructors, which can be made to forge pointers, and only listens."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments, self.state = arguments, None

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in (
            "_reconstruct",
            "_frombuffer",
            "ndarray",
            "dtype",
        ):
            # A class of its own each time, so that the file cannot change ours.
            return type("_Record", (_Record,), {})
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("_codecs", "encode"):  # how protocol 2 spells bytes
            return lambda text, _: text.encode("latin1")
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only arrays are read")


def read_arrays(path: Path, shown_as: object = None) -> Weights:
    """The named arrays of a `.pdparams` file, or of a `.npz` with the same names."""
    if not path.is_file():
        raise UserError(f"{path}: no such file.")
    refuse_lfs_pointer(path, shown_as)
    try:
        weights = _read_npz(path) if path.suffix == ".npz" else _read_pickle(path)
    except Exception as error:  # a damaged pickle can raise anything
        raise UserError(f"{shown_as or path} is not a file of Paddle weights: {error}") from None
    check_finite(weights, shown_as or path)
    return weights


def check_finite(weights: Weights, source: object) -> None:
    if broken := [name for name, array in weights.items() if not np.isfinite(array).all()]:
        raise UserError(f"{source}: {broken[0]} holds NaN or infinity.")


def _read_npz(path: Path) -> Weights:
    with zipfile.ZipFile(path) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()))
    with np.load(path, allow_pickle=False) as arrays:
        return {name: np.ascontiguousarray(arrays[name], np.float32) for name in arrays}


def _read_pickle(path: Path) -> Weights:
    _check_size(path.stat().st_size)
    with path.open("rb") as file:
        content = _Unpickler(file, encoding="latin1").load()
    if not isinstance(content, dict):
        raise ValueError("it holds no table of arrays")
    return {
        str(name): _array(name, value) for name, value in content.items() if name != _NAME_TABLE
    }


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES // 2**30} GB")


def _array(name: str, value: Any) -> Any:
    if isinstance(value, tuple):  # a tensor saved outside a state dict: its name and its array
        value = value[-1]
    if not isinstance(value, _Record):
        raise ValueError(f"'{name}' is not an array")
    if value.state is None:
        data, kind, shape, order = value.arguments
    else:
        shape, kind, fortran, data = value.state[-4:]
        order = "F" if fortran else "C"
    if kind.arguments[0] not in _NUMBER_TYPES:
        raise ValueError(f"'{name}' does not hold numbers")
    data = data.encode("latin1") if isinstance(data, str) else data
    array = np.frombuffer(data, kind.state[1] + kind.arguments[0]).reshape(shape, order=order)
    return np.array(array, np.float32, order="C")
