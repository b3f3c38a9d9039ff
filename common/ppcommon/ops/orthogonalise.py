"""Bringing every singular value of a matrix near one, by Newton and Schulz's iteration."""

import paddle
from paddle import Tensor

from ppcommon.ops.cpu import newton_schulz
from ppcommon.ops.cpu.newton_schulz import ITERATIONS, QUINTIC, TINY
from ppcommon.ops.dispatch import op


@op(newton_schulz.orthogonalised)
def orthogonalised(matrices: Tensor) -> Tensor:
    """[N, rows, columns ≥ rows]. It has no gradient."""
    a, b, c = QUINTIC
    identity = paddle.eye(matrices.shape[1])
    x = matrices * (matrices.square().sum(axis=(1, 2), keepdim=True) + TINY).rsqrt()
    for _ in range(ITERATIONS):
        gram = x @ x.transpose([0, 2, 1])
        x = (a * identity + b * gram + c * (gram @ gram)) @ x
    return x
