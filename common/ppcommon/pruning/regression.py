"""Weighted least squares, as ranking and refitting both do it."""

import numpy as np

from ppcommon.arrays import Array

# Of each input's own variance. Without it, near twins get huge weights that cancel, which neither
# train nor survive fp16.
RIDGE = 0.01


def centred(rows: Array, weights: Array) -> tuple[Array, Array]:
    """The rows' mean, and what is left of them, scaled so that products are weighted means."""
    mean = weights @ rows
    return mean, (rows - mean) * np.sqrt(weights)[:, None]


def damped_covariance(spread: Array) -> Array:
    covariance = (spread.T @ spread).astype(np.float64)
    variances = covariance.diagonal()
    return covariance + np.diag(RIDGE * (variances + 0.01 * variances.mean()) + 1e-12)
