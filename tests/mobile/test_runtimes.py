"""The library on ncnn's and Paddle Lite's own C++ libraries. CI has neither."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from ppcommon.runtime.exports import read_manifest
from ppcommon.runtime.media.pictures import read_picture
from scripts.mobile_tools.device import Device, Model, Refusal, python_detector
from scripts.mobile_tools.frames import frame_of
from tests.mobile.models import BOARD, STORED, assert_alike, edited, flipped, in_python

EXPORTS = [
    ("ncnn", {}),
    ("ncnn", {"precision": "fp16"}),
    ("ncnn", {"decode": "library"}),
    ("ncnn", {"decode": "library", "precision": "fp16"}),
    ("lite", {}),
    ("lite", {"decode": "library"}),
    ("lite", {"decode": "library", "precision": "fp16"}),
    ("lite", {"precision": "fp16"}),
    ("lite", {"nms": True, "batch": 2}),
]
# A picture, and then exports that find something in it.
OWN_PICTURE, *OWN_EXPORTS = map(Path, os.environ.get("PPDETECTORS_MOBILE_OWN", "").split("\n"))
# Of scores and boxes, by the arithmetic that is used. Python's is fp32, even for an fp16 file.
TOLERANCES = {"fp32": (0.02, 2), "fp16": (0.04, 6), "int8": (0.12, 48)}


@pytest.fixture(scope="module")
def built(request):
    def on(kind):
        name = f"PPDETECTORS_{kind.upper()}_DIR"
        if not os.environ.get(name):
            pytest.skip(f"needs a C++ build of {kind}, named by {name}")
        return request.getfixturevalue("build")(kind, f"-D{kind.upper()}_DIR={os.environ[name]}")

    return on


def check_against_python(command, path, picture):
    manifest, rgb = read_manifest(path), read_picture(picture)[0][..., ::-1].copy()
    with Device(command) as device:
        if (manifest.format, manifest.precision, BOARD) == ("lite", "fp16", "pi4"):
            with pytest.raises(Refusal, match="fp16, which this processor lacks"):
                device.open(Model.read(path))
            return
        device.open(Model.read(path), threads=2, big_cores=True)
        frame = frame_of(rgb, "nv21")
        first = device.detect(frame, 0.3)
        device.detect(frame_of(rgb * 0), 0.3)
        again = device.detect(frame, 0.3)
    expected = in_python(python_detector(path).pipeline, frame.shows, 0.3)
    widened = manifest.precision == "fp16" and BOARD in (None, "pi4")
    assert_alike(first, expected, 0.3, *TOLERANCES["fp32" if widened else manifest.precision])
    assert (first.boxes == again.boxes).all() and (first.scores == again.scores).all()
    print(f"{path}: the runtime allocates {again.allocations} times for a frame")


@pytest.mark.parametrize("kind, options", EXPORTS, ids=str)
def test_an_export_finds_what_python_does(built, launcher, export, kind, options):
    driver = built(kind) / "driver"
    check_against_python([*launcher, driver], export(kind, **options), STORED / "shapes.png")


if OWN_EXPORTS:

    @pytest.mark.parametrize("path", OWN_EXPORTS, ids=str)
    def test_your_export_finds_what_python_does(built, launcher, path):
        driver = built(read_manifest(path).format) / "driver"
        check_against_python([*launcher, driver], path, OWN_PICTURE)


@pytest.mark.parametrize("kind", ["ncnn", "lite"])
def test_no_wrong_model_aborts_the_runtime(built, launcher, export, kind):
    with Device([*launcher, built(kind) / "driver"]) as device:
        good = Model.read(export(kind))
        raw = {"kind": "bins", "classes": 3, "strides": [8, 16], "bins": 8, "aligned": False}
        for wrong in (
            good._replace(graph=good.graph[:-9]),
            good._replace(graph=flipped(good.graph, 99)),
            Model.read(export("lite" if kind == "ncnn" else "ncnn")),
            edited(good, "card.size", [64, 32]),
            edited(good, "card.classes", list("abcdefg")),
            edited(good, "input.batch", 3),
            edited(good, "target", "armv7"),
            edited(good, "nms_inside", True),
            edited(good, "decoding", raw),
            edited(good, "decoding", raw | {"strides": [8, 16, 32, 64]}),
            edited(Model.read(export("lite", nms=True, batch=2)), "nms_inside", False),
            edited(good, "self_test.expected.0.2", 0.99),
        ):
            with pytest.raises(Refusal):
                device.open(wrong)
        with contextlib.suppress(Refusal):  # it is right or wrong by its self-test alone
            device.open(edited(Model.read(export(kind, precision="fp16")), "precision", "fp32"))
        device.open(good)


@pytest.mark.parametrize("kind", ["ncnn", "lite"])
def test_the_example_prints_pythons_labels(built, launcher, export, kind):
    command = [*launcher, built(kind) / "example/detect", export(kind), STORED / "shapes.png"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    expected = python_detector(export(kind)).predict(STORED / "shapes.png")
    assert [line.split()[0] for line in printed.splitlines()] == expected.labels.tolist() != []
