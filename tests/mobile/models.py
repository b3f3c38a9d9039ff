"""Models whose outputs a test chooses, and Python's answers to compare the library's with."""

import hashlib
import json
import os
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from ppcommon.config import Nms
from ppcommon.runtime.card import Card
from ppcommon.runtime.decoding import Anchors, Bins, decode
from ppcommon.runtime.geometry import Turn
from ppcommon.runtime.manifest import File, Input, Manifest
from ppcommon.runtime.media.pictures import read_picture
from ppcommon.runtime.pipeline import Pipeline, Selection
from ppcommon.runtime.self_test import make_self_test
from scripts.mobile_tools.building import AARCH64
from scripts.mobile_tools.device import Model

BOARD = os.environ.get("PPDETECTORS_BOARD")
TOOLCHAIN = AARCH64 if BOARD else ()
STORED = Path(__file__).parents[1] / "stored"
CARD = Card("picodet", "fake", ("cat", "猫 🐈", 'a "b"'), (32, 64), Nms())
PICTURE = np.zeros((45, 70, 3), np.uint8)
ANCHORS = (((10.0, 14.0), (23.0, 9.0)), ((30.0, 20.0), (12.0, 40.0), (50.0, 25.0)))
# Each with its levels' channels.
DECODINGS = {
    "bins": (Bins(3, (8, 16, 64), 8, False), [35, 35, 35]),
    "aligned bins, padded": (Bins(3, (8, 16), 5, True), [32, 24]),
    "anchors": (Anchors(3, (16, 8), ANCHORS, 1.05, 0.0), [16, 24]),
    "anchors with IoU, padded": (Anchors(3, (16, 8), ANCHORS, 1.0, 0.4), [24, 27]),
}


@dataclass(frozen=True)
class Fake:
    """An export whose network gives `outputs`, whatever it is shown."""

    model: Model
    outputs: list
    pipeline: Pipeline

    def network(self, pixels):
        return self.outputs


def fake(outputs=None, decoding=None, weights=b"weights", **card):
    card = replace(CARD, **card)
    outputs = outputs or crowd(0, 20, card.size)
    batched = [output[None] for output in outputs]
    boxes, scores = decode(decoding, batched) if decoding else batched
    graph = "7767517\n1 1\nInput image 0 1 image 0={1} 1={0} 2=3\n".format(*card.size).encode()
    files = {
        suffix: File(len(content), hashlib.sha256(content).hexdigest())
        for suffix, content in ((".param", graph), (".bin", weights))
    }
    self_test = make_self_test(boxes[0], scores[0], (1e-4, 0.01))
    manifest = Manifest(
        *("ncnn", "fp32", "none", "any processor", card, Input("NCHW", "float32", 1), False),
        *(self_test, files, decoding),
    )
    model = Model(msgspec.json.encode(manifest.as_tree()), graph, weights)
    return Fake(model, outputs, Pipeline(card, lambda *_: (boxes, scores)))


def raw_maps(name, seed=0, **card):
    decoding, channels = DECODINGS[name]
    random = np.random.default_rng(seed)
    maps = [
        random.normal(-0.5, 1.5, (count, -(-32 // stride), 64 // stride)).astype(np.float32)
        for count, stride in zip(channels, decoding.strides, strict=True)
    ]
    return fake(maps, decoding, **card)


def crowd(seed, priors, size=CARD.size):
    """Boxes that overlap, repeat and overhang, with scores that often tie."""
    random = np.random.default_rng(seed)
    corners = random.uniform(-0.2, 1, (priors, 2)) * size[::-1]
    boxes = np.hstack([corners, corners + random.uniform(0, 0.6, (priors, 2)) * size[::-1]])
    boxes[::7] = boxes[0]
    scores = random.integers(0, 64, (priors, len(CARD.classes))) / 64
    return [boxes.astype(np.float32), (scores**3).astype(np.float32)]


def edited(model, path, value):
    """With another value at a dotted path in its manifest; `...` removes the key."""
    tree = parent = json.loads(model.manifest)
    *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
    for key in parents:
        parent = parent[key]
    if value is ...:
        del parent[last]
    else:
        parent[last] = value
    return model._replace(manifest=json.dumps(tree).encode())


def flipped(content, at, bit=0):
    at %= len(content)
    return content[:at] + bytes([content[at] ^ 1 << bit]) + content[at + 1 :]


def stored_picture():
    return read_picture(STORED / "shapes.png")[0][..., ::-1].copy()


def in_python(pipeline, rgb, threshold=None, rotation=0, mirror=False):
    """Detections in the upright picture, with their boxes turned back into the frame."""
    turn = Turn(rotation // 90, mirror)
    upright = turn.pixels(np.ascontiguousarray(rgb[..., ::-1]))
    wanted = Selection(pipeline.card.threshold if threshold is None else threshold)
    view = pipeline.card.geometry.view(upright.shape[:2])
    found = pipeline.detect(pipeline.preprocess(upright), view, wanted)
    return replace(found, boxes=turn.inverse().boxes(found.boxes, upright.shape[:2]))


def assert_same(found, expected):
    assert found.class_ids.tolist() == expected.class_ids.tolist()
    assert found.labels == expected.labels.tolist()
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-5)
    np.testing.assert_allclose(found.boxes, expected.boxes, atol=2e-3)


def assert_alike(found, expected, threshold, score=0.02, box=1.0):
    """For real networks, whose inputs differ by rounding: each has the other's sure detections."""
    assert (expected.scores > threshold + score).any()
    for one, other in ((found, expected), (expected, found)):
        for index in np.flatnonzero(one.scores > threshold + score):
            assert (
                (other.class_ids == one.class_ids[index])
                & (np.abs(other.scores - one.scores[index]) <= score)
                & (np.abs(other.boxes - one.boxes[index]).max(axis=1) <= box)
            ).any(), (one, other)
