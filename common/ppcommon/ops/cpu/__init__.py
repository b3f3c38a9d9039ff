"""Fused CPU forms of the ops: Numba and BLAS on memory shared with Paddle."""
