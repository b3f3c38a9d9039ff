"""From the network's outputs to detections."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ppcommon.config import Nms
from ppcommon.runtime.decoding import Anchors
from scripts.mobile_tools.frames import LAYOUTS, frame_of
from tests.mobile.models import DECODINGS, PICTURE, assert_same, crowd, fake, in_python, raw_maps

METHODS = ["greedy", "matrix", "matrix-gaussian"]


@settings(max_examples=200)
@given(
    seed=st.integers(0, 99),
    priors=st.sampled_from([1, 9, 200]),
    nms=st.builds(
        Nms,
        method=st.sampled_from(METHODS),
        iou=st.sampled_from([0.0, 0.45, 1.0]),
        candidates_per_class=st.sampled_from([1, 20, 5000]),
        max_detections=st.sampled_from([1, 10, 100, 3000]),
        inset=st.sampled_from([0.0, 1.0]),
    ),
    card=st.fixed_dictionaries(
        {
            "fit": st.sampled_from(["stretch", "letterbox"]),
            "grow": st.sampled_from([0.0, 1.0]),
            "threshold": st.sampled_from([0.1, 0.4]),
            "caps_follow_data": st.booleans(),
        }
    ),
    threshold=st.sampled_from([None, 0.0, 0.125, 1.0]),
    rotation=st.sampled_from([0, 90, 180, 270]),
    mirror=st.booleans(),
)
def test_detections_are_pythons(device, seed, priors, nms, card, threshold, rotation, mirror):
    model = fake(crowd(seed, priors), nms=nms, **card)
    device.open(model.model, model.network)
    found = device.detect(frame_of(PICTURE), threshold, rotation, mirror)
    assert_same(found, in_python(model.pipeline, PICTURE, threshold, rotation, mirror))
    assert found.allocations == 0


def test_caps_in_the_thousands_are_filled(device):
    model = fake(crowd(0, 2000), nms=Nms(iou=0.9, candidates_per_class=1500, max_detections=3000))
    device.open(model.model, model.network)
    found = device.detect(frame_of(PICTURE), 0.0)
    assert len(found.scores) == 3000
    assert_same(found, in_python(model.pipeline, PICTURE, 0.0))


@pytest.mark.parametrize("name", DECODINGS)
@pytest.mark.parametrize("threshold", [0.0, 0.05, 0.3, 0.6])
def test_raw_maps_are_decoded_as_python_does(device, name, threshold):
    model = raw_maps(name, nms=Nms(iou=1.0, max_detections=1000))
    device.open(model.model, model.network)
    found = device.detect(frame_of(PICTURE), threshold)
    assert found.labels
    assert_same(found, in_python(model.pipeline, PICTURE, threshold))


def test_a_box_grows_no_larger_than_in_python(device):
    tiny = Anchors(3, (16,), (((0.1, 0.1),),), 1.0, 0.0)  # so that no edge clips it
    model = fake([np.full((8, 2, 4), 9, np.float32)], tiny)
    device.open(model.model, model.network)
    assert_same(device.detect(frame_of(PICTURE)), in_python(model.pipeline, PICTURE))


@pytest.mark.parametrize("name", [None, *DECODINGS])
@pytest.mark.parametrize("method", METHODS)
def test_a_frame_allocates_nothing(device, name, method):
    """Not even the first, or a larger one, or one in which everything passes."""
    model = raw_maps(name, nms=Nms(method)) if name else fake(crowd(0, 500), nms=Nms(method))
    assert device.open(model.model, model.network).allocations > 0  # so they are being counted
    for index, layout in enumerate(LAYOUTS):
        frame = frame_of(np.zeros((10 + 40 * index, 30 + 90 * index, 3), np.uint8), layout)
        assert device.detect(frame, 0.3 / 2**index, 90 * (index % 4)).allocations == 0
    assert device.detect(frame, 0.0).allocations == 0


@pytest.mark.parametrize("name", [None, *DECODINGS])
@pytest.mark.parametrize("method", METHODS[:2])
def test_outputs_that_are_not_finite_give_no_such_detection(device, name, method):
    model = raw_maps(name, nms=Nms(method)) if name else fake(nms=Nms(method))
    device.open(model.model, model.network)
    for output in model.outputs:
        output.flat[::5], output.flat[::11] = np.nan, -np.inf
    found = device.detect(frame_of(PICTURE), 0.0)
    assert found.labels and np.isfinite(found.scores).all()
    assert ((found.boxes >= 0) & (found.boxes <= [70, 45] * 2)).all()
