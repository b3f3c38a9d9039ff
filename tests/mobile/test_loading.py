"""A wrong or damaged model is refused. A crash would end the driver, and fail these tests."""

import contextlib
import hashlib
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ppcommon.config import Nms
from ppcommon.runtime.manifest import parse_manifest
from ppcommon.runtime.self_test import pattern
from scripts.mobile_tools.device import Device, Model, Refusal
from scripts.mobile_tools.frames import frame_of
from tests.mobile.models import (
    CARD,
    DECODINGS,
    PICTURE,
    assert_same,
    crowd,
    edited,
    fake,
    flipped,
    in_python,
    raw_maps,
)


def rehashed(model, suffix, graph):
    stated = {"bytes": len(graph), "sha256": hashlib.sha256(graph).hexdigest()}
    return edited(model, "files", {suffix: stated})._replace(graph=graph)


def paths_in(tree, prefix=""):
    keys = tree if isinstance(tree, dict) else range(min(len(tree), 7 if "." in prefix else 2))
    for key in keys:
        yield f"{prefix}{key}"
        if isinstance(tree[key], dict | list) and key not in ("files", *range(1, 7)):
            yield from paths_in(tree[key], f"{prefix}{key}.")


def test_the_self_test_shows_pythons_pattern(device):
    model = fake(size=(96, 160))
    device.open(model.model, model.network)
    assert (device.last_input == pattern((96, 160))).all()


def test_hashes_are_sha256_at_every_length_of_padding(device):
    for length in range(1, 131):
        model = fake(weights=bytes(range(length)))
        device.open(model.model, model.network)
        with pytest.raises(Refusal, match=r"\.bin file is missing, damaged"):
            device.open(model.model._replace(weights=flipped(model.model.weights, -1)))


@pytest.mark.parametrize("cap, lifted", [(100, True), (50, False)])
def test_a_manifest_of_version_1_is_read_as_python_migrates_it(device, cap, lifted):
    model = fake(crowd(0, 400), nms=Nms(iou=0.9, max_detections=cap))
    old = edited(edited(model.model, "version", 1), "card.held_out", ["a.jpg"])
    for later in ("origin", "decoding", "card.caps_follow_data", "card.tile"):
        old = edited(old, later, ...)
    device.open(old, model.network)
    found = device.detect(frame_of(PICTURE))
    card = parse_manifest(old.manifest.decode(), "old").card
    assert_same(found, in_python(replace(model.pipeline, card=card), PICTURE))
    assert (len(found.labels) > cap) == lifted


@pytest.mark.parametrize(
    "path, value, message",
    [
        ("version", 3, "version 3.*Upgrade"),
        ("version", ..., "has no version"),
        ("format", "onnx", "format is 'onnx'"),
        ("precision", "bf16", "precision is 'bf16'"),
        ("target", "riscv", "target is 'riscv'"),
        ("input.resize", "crop, bicubic", "input.resize is 'crop, bicubic'"),
        ("input.resize", "stretch, area", "input.resize is"),
        ("input.layout", "NHWC", "input.layout is"),
        ("input.type", "uint8", "input.type is"),
        ("input.colour", "BGR", "input.colour is"),
        ("input.range", [0, 1], "input.range has an impossible"),
        ("input.name", "other", "input's name or size differs"),
        ("input.batch", 2, "input's name or size differs"),
        ("card.size", [64, 32], "input's name or size differs"),
        ("card.nms.method", "soft", "card.nms.method is 'soft'"),
        ("card.nms.max_detections", 0, "card.nms.max_detections has an impossible"),
        ("self_test.input", "zeros", "self_test.input is"),
        ("decoding", {"kind": "points", "classes": 3, "strides": [8]}, "decoding.kind is"),
    ],
)
def test_a_manifest_that_cannot_be_followed_never_reaches_the_runtime(device, path, value, message):
    with pytest.raises(Refusal, match=message):
        device.open(edited(fake().model, path, value))


@pytest.mark.parametrize("threads", [0, -1, 65])
def test_bad_threads_are_refused(device, threads):
    with pytest.raises(Refusal, match="Threads are from 1"):
        device.open(fake().model, threads=threads)


def test_damaged_or_swapped_files_never_reach_the_runtime(device):
    good = fake().model
    models = [Model(*(good[i] for i in order)) for order in ((1, 0, 2), (0, 2, 1), (2, 1, 0))]
    models.append(good._replace(manifest=b"[" * 10**5 + b"]" * 10**5))
    for name, content in good._asdict().items():
        changes = (
            b"",
            content[: len(content) // 2],
            content[:-1],
            content + b"x",
            flipped(content, 0),
        )
        models += [good._replace(**{name: changed}) for changed in changes]
    for model in models:
        with pytest.raises(Refusal, match=r"damaged|missing"):
            device.open(model)


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda boxes, scores: [boxes + 0.02, scores], "self-test failed"),
        (lambda boxes, scores: [boxes, scores + 0.001], "self-test failed"),
        (lambda boxes, scores: [boxes[::-1], scores[::-1]], "self-test failed"),
        (lambda boxes, scores: [boxes * np.nan, scores], "self-test failed"),
        (lambda boxes, scores: [boxes[:9], scores[:9]], "self-test failed"),
        (lambda boxes, scores: [boxes[:9], scores], "outputs are not those"),
        (lambda boxes, scores: [boxes, scores[:, :2]], "outputs are not those"),
    ],
)
def test_a_runtime_that_gives_other_results_is_refused(device, change, message):
    model = fake()
    with pytest.raises(Refusal, match=message):
        device.open(model.model, lambda pixels: change(*model.outputs))


@pytest.mark.parametrize("name", DECODINGS)
def test_maps_with_too_few_channels_are_refused(device, name):
    model = raw_maps(name)
    with pytest.raises(Refusal, match="outputs are not those"):
        device.open(model.model, lambda pixels: [*model.outputs[:-1], model.outputs[-1][:-1]])


def opens_and_works_or_is_refused(device, model, network):
    with contextlib.suppress(Refusal):
        device.open(model, network)
        found = device.detect(frame_of(PICTURE), 0.0)
        assert np.isfinite(found.boxes).all() and set(found.class_ids) <= {
            *range(len(CARD.classes))
        }


@pytest.mark.parametrize("name", [None, "bins", "anchors with IoU, padded"])
def test_no_value_anywhere_in_a_manifest_is_a_crash(device, name):
    model = raw_maps(name) if name else fake()
    for path in paths_in(json.loads(model.model.manifest)):
        for value in (..., None, True, -1, 0, 1000, 10**6, 2**63, 1e300, "", [], [[]], {}):
            opens_and_works_or_is_refused(device, edited(model.model, path, value), model.network)


@settings(max_examples=300)
@given(st.integers(0, 10**4), st.integers(0, 7))
def test_no_flipped_bit_in_a_manifest_is_a_crash(device, at, bit):
    model = raw_maps("anchors")
    damaged = model.model._replace(manifest=flipped(model.model.manifest, at, bit))
    opens_and_works_or_is_refused(device, damaged, model.network)


def test_lite_is_never_given_what_it_would_abort_on(piped, launcher, device, export):
    path = export("lite", precision="fp16", nms=True, batch=2)
    model, twin = Model.read(path), path.with_suffix(".x86.nb").read_bytes()
    refusals = {
        "armv7": [(model, "is for armv8, but this program is armv7")],
        "armv8": [
            (model, "fp16, which this processor lacks"),
            (edited(model, "precision", "fp32"), "fp16, which this processor lacks"),
        ],
        "armv8+fp16": [
            (fake().model, "export for ncnn, but the library was built for lite"),
            (model._replace(graph=twin), "not the one that was written"),
            (rehashed(model, ".nb", twin), "not for ARM"),
            (rehashed(model, ".nb", model.graph[:5000]), "not a Paddle Lite model"),
            (rehashed(model, ".nb", b"\2\0" + b"\xff" * 99), "not a Paddle Lite model"),
            (edited(model, "card.size.0", 320), "input's size differs"),
            (edited(model, "input.batch", 1), "input's size differs"),
            (edited(model, "input.name", "other"), "input's name differs"),
        ],
    }
    for processor, cases in refusals.items():
        with Device([*launcher, piped / "driver"], PRETEND_LITE=processor) as lite:
            for wrong, message in cases:
                with pytest.raises(Refusal, match=message):
                    lite.open(wrong)
    with pytest.raises(Refusal, match="export for lite, but the library was built for ncnn"):
        device.open(model)
