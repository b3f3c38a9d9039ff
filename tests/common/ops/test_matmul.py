"""The kernels' matrix product against NumPy's, exact and in bfloat16."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ppcommon.ops import maps
from ppcommon.ops.cpu.matmul import matmul
from ppcommon.ops.cpu.precision import rough_products
from ppcommon.ops.cpu.tile import HAS_PAIRS
from tests.fused import seeds, value_and_gradients

flags = st.booleans()


def product(a, b, before, a_transposed=False, b_transposed=False, add=False, rough=False):
    memory = np.full(before.size + 128, 7, np.float32)
    out = memory[64:-64].reshape(before.shape)
    out[:] = before
    a, b = (a.T if a_transposed else a).copy(), (b.T if b_transposed else b).copy()
    matmul(a, a_transposed, b, b_transposed, out, add, rough, (a, b[:0]))
    assert (memory[:64] == 7).all()
    assert (memory[-64:] == 7).all()
    return out


@given(
    seeds,
    st.tuples(st.integers(1, 40), st.integers(1, 450), st.integers(1, 110)),
    st.tuples(flags, flags, flags, flags),
)
@example(0, (17, 420, 97), (True, False, True, True))
@example(0, (9, 34, 48), (False, True, False, True))
def test_every_shape_and_layout(seed, shape, options):
    random, (rows, terms, columns) = np.random.default_rng(seed), shape
    # Small whole numbers are exact in bfloat16, so the rough product must be exact too.
    a, b, before = (
        random.integers(-100, 100, size).astype(np.float32)
        for size in [(rows, terms), (terms, columns), (rows, columns)]
    )
    np.testing.assert_array_equal(product(a, b, before, *options), a @ b + options[2] * before)


def test_the_tile_of_other_cpus():
    code = f"import tests.conftest, {__name__} as here; here.test_every_shape_and_layout()"
    environment = os.environ | {
        "NUMBA_CPU_NAME": "generic",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)


def test_rounding_has_no_bias():
    a, b = np.random.default_rng(0).uniform(1, 2, (2, 128, 128)).astype(np.float32)
    assert product(a, b, a, rough=True).mean() == pytest.approx((a @ b).mean(), rel=1e-4)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("term", [0, 63])
def test_what_is_not_finite_survives_rounding(value, term):
    a, b = np.ones((2, 64, 64), np.float32)
    a[3, term] = value
    expected = np.full_like(a, 64)
    expected[3] = value
    np.testing.assert_array_equal(product(a, b, a, rough=True), expected)


@pytest.mark.parametrize("kernel", [1, 3])
def test_only_a_1x1_is_rough_and_only_when_asked(kernel):
    shapes = [(2, 22, 22, 44), (48, 44, kernel, kernel)]
    with rough_products():
        rough = value_and_gradients(maps.conv, shapes, 0)
    exact = value_and_gradients(maps.conv, shapes, 0)
    for ours, theirs in zip(rough, exact, strict=True):
        error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
        assert error < 0.004
        assert (error > 0) == (HAS_PAIRS and kernel == 1)
