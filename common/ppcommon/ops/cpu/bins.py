"""The mean bin under a softmax, on NumPy's vectorised exp."""

import numpy as np
from paddle import Tensor

from ppcommon.arrays import Array
from ppcommon.ops.cpu.bridge import apply
from ppcommon.ops.cpu.tape import Pullback


def expectation(rows: Tensor) -> Tensor:
    def run(rows: Array) -> tuple[Array, Pullback]:
        shape = rows.shape
        # With the bins first, every pass runs along a long axis.
        odds = rows.reshape(-1, shape[2]).T.copy()
        odds -= odds.max(axis=0)
        np.exp(odds, out=odds)
        bins, totals = np.arange(shape[2], dtype=np.float32), odds.sum(axis=0)
        means = np.einsum("b,bn->n", bins, odds) / totals

        def pullback(dy: Array) -> list[Array]:
            slopes = (bins[:, None] - means) * odds * (dy.ravel() / totals)
            return [slopes.T.copy().reshape(shape)]

        return means.reshape(*shape[:2], 1), pullback

    return apply(run, rows)
