import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppcommon.runtime.decoding import decode
from tests.mobile.models import DECODINGS


@pytest.mark.parametrize("name", DECODINGS)
@given(seed=st.integers(0, 2**32 - 1), floor=st.floats(0, 1), pictures=st.integers(1, 2))
def test_a_floor_leaves_out_no_prior_that_reaches_it(name, seed, floor, pictures):
    (decoding, channels), random = DECODINGS[name], np.random.default_rng(seed)
    maps = [random.normal(-2, 2, (pictures, count, 3, 5)).astype("f4") for count in channels]
    found = []
    for boxes, scores in (decode(decoding, maps), decode(decoding, maps, floor)):
        found.append(np.concatenate([boxes, scores], axis=2)[scores.max(axis=2) >= floor])
    np.testing.assert_allclose(*found, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("name", DECODINGS)
def test_cells_under_the_floor_are_not_decoded(name):
    decoding, channels = DECODINGS[name]
    maps = [np.full((1, count, 3, 5), -9, np.float32) for count in channels]
    assert [each.shape for each in decode(decoding, maps, 0.5)] == [(1, 0, 4), (1, 0, 3)]
    maps[1][0, :, 2, 1] = 9
    boxes, scores = decode(decoding, maps, 0.5)
    assert 1 <= boxes.shape[1] <= 3 and scores.min() > 0.99
