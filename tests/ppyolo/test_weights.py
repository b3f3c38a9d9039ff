import numpy as np
import pytest

import ppyolo
from ppcommon.weights.download import download_from_hub
from ppcommon.weights.starting import start_from, starting_point
from ppyolo.anchors import coverage, fit_to_data
from tests.reference import BROWN_BEAR, backbone_features
from tests.samples import save_text

CELL_ANCHORS = "[[72, 38], [52, 74], [85, 67], [85, 91], [108, 96], [106, 120], [143, 121], [129, 161], [221, 184]]"


def test_the_real_cell_checkpoint_finds_its_cells(shared, tmp_path):
    folder = shared / "weights/ppyolo_tiny_cells"
    config = save_text(
        tmp_path / "cells.yml", f"base: ppyolo-tiny-320\nhead.anchors: {CELL_ANCHORS}"
    )
    checkpoint = ppyolo.import_weights(
        folder / "model.pdparams", config, tmp_path / "cells.safetensors", ["cell"]
    )
    found = ppyolo.load(checkpoint).predict(folder / "hela_30.png", 0.3)
    assert len(found) == 10 and found.scores[0] == pytest.approx(0.98, abs=0.01)


def test_the_timm_backbone_recognises_a_bear(shared):
    name, config = "timm/resnet50d.ra2_in1k", ppyolo.FAMILY.config("ppyolo-r50vd-608")
    model = ppyolo.FAMILY.build(config, 1)
    start_from(model, ["a"], starting_point(name, ppyolo.FAMILY, "r50", config), name)
    features = backbone_features(model, shared).mean(axis=(0, 1))
    classifier = download_from_hub(name)
    assert (classifier["fc.weight"] @ features + classifier["fc.bias"]).argmax() == BROWN_BEAR


def test_anchors_are_refitted_only_when_they_cover_poorly_and_may_change():
    config, random = ppyolo.FAMILY.config("ppyolo-tiny-320"), np.random.default_rng(0)
    ordinary = np.repeat(config.head.anchors, 20, axis=0) * random.uniform(0.8, 1.2, (180, 2))
    needles = random.uniform([100, 4], [300, 9], (200, 2))
    assert fit_to_data(config, ordinary, True) == fit_to_data(config, needles, False) == config
    assert coverage(np.array(fit_to_data(config, needles, True).head.anchors), needles) > 0.95
