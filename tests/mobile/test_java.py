"""The Java class, over JNI and the whole library."""

from dataclasses import replace

import numpy as np
import pytest

import picodet
from ppcommon.config import Nms
from scripts.mobile_tools.device import Device, Model, Refusal, network_of
from scripts.mobile_tools.frames import LAYOUTS, frame_of
from tests.mobile.models import (
    PICTURE,
    assert_alike,
    assert_same,
    crowd,
    edited,
    fake,
    in_python,
    stored_picture,
)


@pytest.fixture(scope="module", params=["direct", "heap"])
def java(java_command, request):
    with Device([*java_command, request.param]) as java:
        yield java


def test_an_export_finds_what_python_does(java, export):
    path = export("ncnn")
    java.open(Model.read(path), network_of(path), threads=2, big_cores=True)
    expected = in_python(picodet.load(path, threads=1).pipeline, stored_picture(), 0.3)
    assert_alike(java.detect(frame_of(stored_picture()), 0.3), expected, 0.3)


@pytest.mark.parametrize("index, layout", list(enumerate(LAYOUTS)))
def test_every_layout_is_read_as_in_cpp_and_makes_no_garbage(java, device, index, layout):
    model = fake(crowd(0, 300), nms=Nms(iou=0.9, max_detections=400))
    rgb = np.random.default_rng(0).integers(0, 256, PICTURE.shape, np.uint8)
    frame = frame_of(rgb, layout, padding=index, video_range=index % 2 == 1)
    options = 0.01 if index else None, 90 * (index % 4), index > 2
    for side in (java, device):
        side.open(model.model, model.network)
        assert_same(side.detect(frame, *options), in_python(model.pipeline, rgb, *options))
    assert (java.last_input == device.last_input).all()
    assert java.detect(frame, *options).allocations == 0


def test_mistakes_are_exceptions(java):
    model, frame = fake(), frame_of(PICTURE, "nv21")
    with pytest.raises(Refusal, match=r"\.bin file is missing"):
        java.open(model.model._replace(weights=b""))
    with pytest.raises(Refusal, match=r"precision is '\?+'"):
        java.open(edited(model.model, "precision", "🐈"))
    java.open(model.model, model.network)
    with pytest.raises(Refusal, match="its size and strides need"):  # though its capacity is enough
        java.detect(replace(frame, buffers=[frame.buffers[0][:-1]]))
    assert java.detect(frame).labels
    java.ask([], "close")
    java.ask([], "close")
    with pytest.raises(Refusal, match="has been closed"):
        java.detect(frame)
