import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import yaml

import ppyolo
from ppcommon.errors import UserError
from ppcommon.training.job import detection_job
from ppcommon.training.settings import TrainSettings
from ppcommon.weights.beside import Beside
from ppcommon.weights.checkpoint import read_checkpoint
from ppcommon.weights.download import download_from_hub
from ppcommon.weights.starting import start_from, starting_point
from ppyolo.anchors import coverage, fit_to_data
from ppyolo.stated import anchors_in
from tests.reference import BROWN_BEAR, backbone_features, official_weights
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


OWN = tuple((10.0 * n, 7.0 * n) for n in range(1, 10))
MASKS = [[6, 7, 8], [3, 4, 5], [0, 1, 2]]


def detection_config(anchors=OWN, masks=MASKS):
    head = f"YOLOv3Head:\n  anchors: {json.dumps(anchors)}\n  anchor_masks: {masks}\n"
    return head + "TrainDataset:\n  !COCODataSet\n    image_dir: train\n"


def anchors_beside(weights):
    return Beside(weights, ppyolo.FAMILY.architectures, 80).stated("anchors", anchors_in).value


def paddlex_model(anchors):
    return yaml.dump({"_init_params": {"anchors": anchors, "anchor_masks": MASKS}, "size": (3, 3)})


@pytest.mark.parametrize(
    "files",
    [
        {"model.yml": paddlex_model(np.array(OWN, int))},
        {"model.yml": paddlex_model(np.asfortranarray(OWN, np.float32))},
        {"model.yml": paddlex_model(OWN), "other.yml": detection_config(OWN[::-1])},
        {"any.yaml": detection_config(), "notes.yml": "{ not YAML"},
        {"any.yml": detection_config(np.ravel(OWN).tolist())},
        {"any.yml": detection_config(OWN[::-1], [[2, 1, 0], [5, 4, 3], [8, 7, 6]])},
        {"any.yml": "_BASE_: [gone.yml, any.yml, base/a.yml]", "base/a.yml": detection_config()},
        {"infer_cfg.yml": "arch: YOLO", "any.yml": detection_config()},
        {"infer_cfg.yml": f"anchors: {json.dumps(OWN)}"},
    ],
)
def test_anchors_are_read_from_beside_the_weights(files, tmp_path):
    for name, text in files.items():
        save_text(tmp_path / name, text)
    assert anchors_beside(tmp_path / "best.pdparams") == OWN


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.yml": detection_config(), "b.yml": detection_config(OWN[::-1])}, "different anchors"),
        ({"model.yml": detection_config(OWN[:4])}, "cannot be read"),
        ({"model.yml": "anchors: !!python/object/apply:print [ran]"}, "cannot be read"),
    ],
)
def test_doubtful_anchors_are_an_error(files, message, tmp_path):
    for name, text in files.items():
        save_text(tmp_path / name, text)
    with pytest.raises(UserError, match=message):
        anchors_beside(tmp_path / "best.pdparams")


def test_import_and_training_use_the_weights_anchors_or_say_what_they_assume(command, few_shapes):
    Path("model.pdparams").write_bytes(pickle.dumps(official_weights("ppyolo_tiny_650e_coco.tsv")))

    def imported(out, model="ppyolo-tiny-320"):
        errors = command(
            "import", "model.pdparams", "--model", model, "--out", out, family="ppyolo"
        )[2]
        return read_checkpoint(Path(out), ppyolo.FAMILY).config.head.anchors, errors

    def trained_with(weights):
        settings = TrainSettings(model="ppyolo-tiny-320", weights=weights, recipe="paper")
        return detection_job(ppyolo.FAMILY, few_shapes, settings, None).config.head.anchors

    assert "are assumed: 10×15, 24×36" in imported("a.safetensors")[1]
    save_text(Path("model.yml"), paddlex_model(np.array(OWN)))
    anchors, errors = imported("b.safetensors")
    assert anchors == OWN and "assumed" not in errors
    assert trained_with("model.pdparams") == trained_with("b.safetensors") == OWN
    chosen = save_text(Path("cells.yml"), f"base: ppyolo-tiny-320\nhead.anchors: {CELL_ANCHORS}")
    assert imported("c.safetensors", chosen)[0][0] == (72, 38)
