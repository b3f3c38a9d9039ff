"""Bringing every singular value of a matrix near one, by Newton and Schulz's iteration."""

from typing import Any

import numpy as np
import paddle
from paddle import Tensor

from ppcommon.ops.cpu.bridge import view, wrap
from ppcommon.ops.dispatch import op

_ITERATIONS = 5
_QUINTIC = (3.4445, -4.775, 2.0315)  # steep at zero, and then stays near one


def _on_numpy(matrices: Tensor) -> Tensor:
    """Its BLAS is three times as fast as Paddle's at these sizes."""
    return wrap(_iterated(view(matrices), np.eye(matrices.shape[1], dtype=np.float32)))


@op(_on_numpy)
def orthogonalised(matrices: Tensor) -> Tensor:
    """[N, rows, columns ≥ rows]. It has no gradient."""
    return _iterated(matrices, paddle.eye(matrices.shape[1]))


def _iterated(x: Any, identity: Any) -> Any:
    a, b, c = _QUINTIC
    x = x * ((x * x).sum(axis=(1, 2)).reshape([-1, 1, 1]) + 1e-20) ** -0.5
    for _ in range(_ITERATIONS):
        gram = x @ x.transpose([0, 2, 1])
        factor = gram @ gram
        factor *= c
        gram *= b
        factor += gram
        factor += a * identity
        x = factor @ x
    return x
