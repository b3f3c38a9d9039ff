"""From a frame to the network's input."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ppcommon.runtime.geometry import Turn
from scripts.mobile_tools.device import Refusal
from scripts.mobile_tools.frames import LAYOUTS, frame_of
from tests.mobile.models import fake

sides = st.integers(1, 9) | st.integers(10, 200)


def noise(*size):
    return np.random.default_rng(size).integers(0, 256, (*size, 3), np.uint8)


@settings(max_examples=200)
@given(
    st.tuples(sides, sides),
    st.sampled_from(["rgb", "rgba"]),
    st.sampled_from([(32, 64), (96, 32)]),
    st.sampled_from(["stretch", "letterbox"]),
    st.sampled_from(["bicubic", "bilinear"]),
    st.builds(Turn, st.integers(0, 3), st.booleans()),
)
@example((3, 16384), "rgb", (32, 64), "letterbox", "bicubic", Turn(1))
@example((480, 640), "rgba", (320, 320), "stretch", "bicubic", Turn(3, True))
def test_the_input_is_opencvs(device, size, layout, input_size, fit, interpolation, turn):
    model, rgb = fake(size=input_size, fit=fit, interpolation=interpolation), noise(*size)
    device.open(model.model, model.network)
    device.detect(frame_of(rgb, layout, padding=size[0] % 3), None, 90 * turn.quarters, turn.mirror)
    expected = model.pipeline.preprocess(turn.pixels(rgb[..., ::-1].copy()))
    assert np.abs(device.last_input - expected).max() <= 1
    assert (device.last_input == device.last_input.round()).all()
    if interpolation == "bicubic" and min(size) > 9:  # OpenCV's bilinear rounds twice
        assert (device.last_input != expected).mean() < 0.1


@pytest.mark.parametrize("layout", LAYOUTS[2:])
@pytest.mark.parametrize("video_range", [False, True])
@pytest.mark.parametrize(
    "size, padding", [((64, 96), 0), ((63, 95), 0), ((33, 70), 26), ((1, 1), 1)]
)
def test_yuv_is_bt601(device, layout, video_range, size, padding):
    model = fake(size=(64, 96), interpolation="bilinear")
    frame = frame_of(noise(*size), layout, padding, video_range)
    device.open(model.model, model.network)
    device.detect(frame_of(frame.shows))
    expected = device.last_input
    device.detect(frame)
    assert np.abs(device.last_input - expected).max() <= 1
    assert size == (1, 1) or abs((device.last_input - expected).mean()) < 0.05


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_buffer_one_byte_short_is_refused(device, layout):
    model, frame = fake(), frame_of(noise(9, 11), layout, padding=3)
    device.open(model.model, model.network)
    for index in range(len(frame.buffers)):
        buffers = [part[:-1] if at == index else part for at, part in enumerate(frame.buffers)]
        with pytest.raises(Refusal, match="its size and strides need"):
            device.detect(replace(frame, buffers=buffers))
    assert device.detect(frame).labels


@pytest.mark.parametrize(
    "change, options, message",
    [
        ({"width": 0}, {}, "sides are from 1 to 16384"),
        ({"height": 16385}, {}, "sides are from 1 to 16384"),
        ({"row_stride": 10}, {}, "strides are too small"),
        ({"row_stride": -33}, {}, "strides are too small"),
        ({"buffers": ()}, {}, "has 0 bytes"),
        ({}, {"rotation": 45}, "0, 90, 180 or 270"),
        ({}, {"rotation": -90}, "0, 90, 180 or 270"),
        ({}, {"threshold": 1.5}, "from 0 to 1"),
        ({}, {"threshold": float("nan")}, "from 0 to 1"),
    ],
)
def test_a_bad_call_is_refused(device, change, options, message):
    model = fake()
    device.open(model.model, model.network)
    with pytest.raises(Refusal, match=message):
        device.detect(replace(frame_of(noise(9, 11)), **change), **options)


def test_a_tiled_model_takes_no_frame_that_python_would_cut(device):
    model = fake(tile=101)
    height, width = model.pipeline.card.geometry.tile(101)
    device.open(model.model, model.network)
    assert device.detect(frame_of(noise(height, width))).labels
    assert device.detect(frame_of(noise(width, height)), rotation=90).labels
    for size in ((height + 1, width), (height, width + 1)):
        with pytest.raises(Refusal, match=f"trained on tiles.*at most {width}x{height}"):
            device.detect(frame_of(noise(*size)))


numbers = st.integers(-2, 40) | st.sampled_from([-(2**31), 2**31 - 1, 2**30, 16384])


@settings(max_examples=200)
@given(st.sampled_from(LAYOUTS), st.lists(numbers, min_size=5, max_size=5))
def test_any_sizes_and_strides_are_read_safely_or_refused(device, layout, values):
    names = "width", "height", "row_stride", "uv_row_stride", "uv_pixel_stride"
    model = fake()
    frame = replace(frame_of(noise(20, 20), layout), **dict(zip(names, values, strict=True)))
    device.open(model.model, model.network)
    try:
        device.detect(frame)
    except Refusal as refusal:
        assert "frame" in str(refusal)
    else:
        assert np.isfinite(device.last_input).all()
        assert 0 < frame.width * frame.height <= len(frame.buffers[0])
