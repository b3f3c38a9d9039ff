"""Files that released versions wrote must keep opening. Add to tests/stored; never rewrite it."""

import functools
import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import safetensors
from safetensors.numpy import load_file, save_file

import picodet
import ppyolo
from picodet.nas.clock import Clock
from picodet.nas.settings import SearchSettings
from picodet.nas.stages import Stages
from ppcommon.errors import UserError
from ppcommon.runtime.decoding import Bins
from ppcommon.runtime.geometry import Geometry
from ppcommon.runtime.manifest import parse_manifest
from ppcommon.runtime.origin import Origin
from ppcommon.training.devices import Devices
from ppcommon.training.job import detection_job
from ppcommon.versions import Versions
from ppcommon.weights.checkpoint import read_checkpoint, save_checkpoint
from scripts.make_shapes import write_shapes

STORED = Path(__file__).parent / "stored"
STOPPED = STORED / "version-1-stopped.safetensors"
SECOND = STORED / "version-2"  # pruned and letterboxed; its export leaves decoding to the library
HELD_OUT = ["train-0002.jpg", "train-0003.jpg"]


@pytest.mark.parametrize(
    ("model", "threshold"),
    [
        (STORED / "version-1.safetensors", None),
        (STORED / "version-1.onnx", None),
        (SECOND / "last.safetensors", 0.38),
        (SECOND / "model.param", 0.38),
    ],
)
def test_a_stored_model_finds_what_it_did(model, threshold):
    expected = json.loads((model.parent / "shapes.json").read_text())["detections"]
    found = picodet.load(model).predict(STORED / "shapes.png", threshold)
    assert found.labels.tolist() == [row["label"] for row in expected] != []
    np.testing.assert_allclose(found.boxes, [row["box"] for row in expected], atol=0.5)


@pytest.fixture
def unsplit(tmp_path):
    """The data of the stored run, which set its second and third pictures aside."""
    made = write_shapes(tmp_path / "made", train=12, val=1)
    shutil.copytree(made / "train", tmp_path / "data/pictures")
    shutil.copy(made / "annotations/train.json", tmp_path / "data/labels.json")
    return tmp_path / "data"


def names_scored(model, data):
    return [Path(sample.path).name for sample in picodet.load(model).evaluate(data).split.samples]


def rewritten(source, target, part, change):
    with safetensors.safe_open(source, "numpy") as file:
        metadata = file.metadata()
    tree = json.loads(metadata[part])
    metadata[part] = json.dumps(change(tree) or tree)
    save_file(load_file(source), target, metadata)
    return target


def drop(tree, dotted):
    *sections, key = dotted.split(".")
    del functools.reduce(dict.get, sections, tree)[key]


def test_a_stopped_run_goes_on_and_is_then_of_todays_version(unsplit, tmp_path):
    (tmp_path / "run").mkdir()
    shutil.copy(STOPPED, tmp_path / "run/last.safetensors")
    run = picodet.train(unsplit, out=tmp_path / "run", resume=True)
    assert [epoch.number for epoch in run.history] == [1, 2]
    assert run.history[0].losses["box"] == 0.1744594176610311
    assert run.history[1].rate == pytest.approx(0.00037893738196301187)
    assert read_checkpoint(run.last, picodet.FAMILY).card.origin.record == "whole"
    assert names_scored(run.best, unsplit) == HELD_OUT


def test_a_stopped_run_of_version_2_goes_on_and_keeps_its_hold_out(tmp_path):
    shutil.copy(SECOND / "last.safetensors", tmp_path)
    run = picodet.train(SECOND / "data", out=tmp_path, resume=True)
    assert [epoch.number for epoch in run.history] == [1, 2]
    assert run.history[0].losses["box"] == 0.6067414879798889
    for model in (run.last, SECOND / "model.param"):
        assert names_scored(model, SECOND / "data") == ["2.jpg"]


def test_a_stopped_stage_of_a_search_goes_on_by_its_own_recipe(unsplit, tmp_path):
    (tmp_path / "finetune").mkdir()
    shutil.copy(STOPPED, tmp_path / "finetune/last.safetensors")
    stopped = read_checkpoint(STOPPED, picodet.FAMILY)
    job = detection_job(picodet.FAMILY, unsplit, SearchSettings(), stopped)
    todays = replace(job.config, finetune=picodet.FAMILY.config("picodet-s-320").finetune)
    stages = Stages(SearchSettings(), Devices(gpu=False), tmp_path, Clock(None))
    stages.clock.plan(["finetune"])
    run = stages.finetune(job, replace(stopped, card=job.card, config=todays), None)
    assert [epoch.number for epoch in run.history] == [1, 2]
    assert read_checkpoint(run.last, picodet.FAMILY).config == stopped.config != todays


def test_a_stopped_run_takes_no_setting_from_todays_defaults(unsplit, tmp_path):
    (tmp_path / "run").mkdir()
    last = tmp_path / "run/last.safetensors"
    rewritten(STOPPED, last, "trainer", lambda tree: drop(tree, "settings.seed"))
    with pytest.raises(UserError, match=r"lacks 'settings\.seed'"):
        picodet.train(unsplit, out=last.parent, resume=True)


@pytest.mark.parametrize("model", [STOPPED, STORED / "version-1-export"], ids=lambda p: p.stem)
def test_held_out_names_become_digests_that_still_find_the_pictures(model, unsplit):
    assert names_scored(model, unsplit) == HELD_OUT
    (unsplit / "pictures").rename(unsplit / "images")
    assert names_scored(model, unsplit) == HELD_OUT
    assert "train-0002" not in str(asdict(picodet.load(model).card))


def test_a_model_with_no_record_is_not_scored_on_a_lone_train_split(unsplit):
    (unsplit / "pictures/train-0002.jpg").unlink(), (unsplit / "pictures/train-0003.jpg").unlink()
    (unsplit / "labels.json").rename(unsplit / "train.json")
    with pytest.raises(UserError, match=r"may have trained on.*--split train"):
        picodet.load(STORED / "version-1-export").evaluate(unsplit)


def test_ppyolos_config_is_migrated(tmp_path):
    metadata = json.loads((STORED / "version-1-ppyolo-metadata.json").read_text())
    save_file({"a": np.zeros(1)}, tmp_path / "m.safetensors", metadata)
    checkpoint = read_checkpoint(tmp_path / "m.safetensors", ppyolo.FAMILY)
    assert checkpoint.config.head.anchors[-1] == (264, 266)
    assert checkpoint.card.geometry == Geometry((320, 320), "stretch", "bicubic")
    assert (checkpoint.config.backbone.scale, checkpoint.config.neck.coord_end) == (0.5, 1)

    config = json.loads(metadata["config"])
    config["neck"] |= {"kind": "short", "coord_conv": True, "spp": True}
    save_file(
        {"a": np.zeros(1)}, tmp_path / "m.safetensors", metadata | {"config": json.dumps(config)}
    )
    neck = read_checkpoint(tmp_path / "m.safetensors", ppyolo.FAMILY).config.neck
    assert not neck.coord_conv and not neck.spp  # which that neck did not have


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("card", lambda tree: drop(tree, "grow"), "lacks 'grow'"),
        ("card", lambda tree: drop(tree, "nms.max_detections"), "lacks '.*max_detections'"),
        ("config", lambda tree: drop(tree, "neck.activation"), "lacks 'neck.activation'"),
        ("config", lambda tree: tree["head"].update(shared=True), "'head.shared'.*Upgrade"),
        ("version", lambda tree: 3, "version 3.*Upgrade"),
    ],
)
def test_a_checkpoint_is_never_guessed_at(version, part, change, message, tmp_path):
    path = STORED / "version-1.safetensors"
    if version == 2:
        checkpoint, path = read_checkpoint(path, picodet.FAMILY), tmp_path / "2.safetensors"
        save_checkpoint(checkpoint, path)
        again = read_checkpoint(path, picodet.FAMILY)
        assert (again.card, again.config) == (checkpoint.card, checkpoint.config)
    with pytest.raises(UserError, match=message):
        read_checkpoint(rewritten(path, tmp_path / "m.safetensors", part, change), picodet.FAMILY)


def test_each_later_migration_runs_in_turn():
    def renamed(tree):
        return {"side": tree["size"]}

    versions = Versions("table", [renamed, lambda tree: tree | {"depth": 1}])
    assert versions.upgraded({"size": 5}, 1, "it") == {"side": 5, "depth": 1}
    assert versions.upgraded({"side": 5, "depth": 2}, 3, "it") == {"side": 5, "depth": 2}
    for version in (None, 0, "x", 1.5, True):
        with pytest.raises(UserError, match="states no version"):
            versions.upgraded({}, version, "it")


def stored_manifest():
    return json.loads((STORED / "version-1-export/model.onnx.json").read_text())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tree: tree["input"].update(resize="crop, bicubic"), "input.resize is 'crop"),
        (lambda tree: tree["input"].update(colour="BGR"), "input.colour is 'BGR'"),
        (lambda tree: tree["input"].update(range=[0, 1]), "input.range"),
        (lambda tree: tree["input"].update(mean=0.5), "states 'input.mean'"),
        (lambda tree: tree["card"].update(fit="letterbox"), "states 'card.fit'"),
        (lambda tree: drop(tree, "input.resize"), "lacks 'resize'"),
        (lambda tree: drop(tree, "card.nms.iou"), "lacks 'card.nms.iou'"),
        (lambda tree: tree.update(card=[]), "damaged"),
        (lambda tree: tree.update(version=3), "version 3.*Upgrade"),
    ],
)
def test_a_manifest_is_followed_or_refused(change, message):
    tree = stored_manifest()
    change(tree)
    with pytest.raises(UserError, match=message):
        parse_manifest(json.dumps(tree), "it")


def test_a_manifest_that_says_letterbox_is_letterboxed():
    tree = stored_manifest()
    tree["input"]["resize"] = "letterbox, bilinear"
    card = parse_manifest(json.dumps(tree), "it").card
    assert card.geometry == Geometry((64, 64), "letterbox", "bilinear")


@pytest.mark.parametrize(
    ("changes", "decoding", "version"),
    [
        ({}, None, 1),
        ({"origin": Origin(trained_on="0123456789")}, None, 1),
        ({"origin": Origin(held_out="0123456789")}, None, 2),
        ({"fit": "letterbox"}, None, 2),
        ({"interpolation": "bilinear"}, None, 2),
        ({}, Bins(3, (8, 16), 8, False), 2),
    ],
)
def test_a_manifest_is_version_2_if_a_reader_of_1_would_go_wrong(changes, decoding, version):
    manifest = parse_manifest(json.dumps(stored_manifest()), "it")
    card = replace(manifest.card, **{"origin": Origin()} | changes)
    manifest = replace(manifest, card=card, decoding=decoding)
    tree = manifest.as_tree()
    assert tree["version"] == version and "origin" not in tree["card"]
    assert parse_manifest(json.dumps(tree), "it") == manifest
