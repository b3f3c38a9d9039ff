"""A model is scored on pictures that it trained on only when that is asked for."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import picodet
from ppcommon.data.digests import Digests
from ppcommon.data.reading import read_dataset
from ppcommon.data.splits import calibration_and_test, evaluation_split
from ppcommon.data.unseen import held_out
from ppcommon.errors import UserError
from ppcommon.runtime import origin
from ppcommon.runtime.origin import Origin
from scripts.make_shapes import write_shapes
from tests.blobs import blob_pipeline
from tests.samples import QUICK, save_picture, save_text, voc_text


def write_pictures(folder, names):
    for name in names:
        save_picture(folder / f"{name}.png")
        save_text(folder / f"{name}.xml", voc_text([("blob", (5, 5, 50, 50))]))
    return folder


def card_after(folder, trained_on, held_out=""):
    samples = read_dataset(write_pictures(folder, trained_on + held_out)).split().samples
    digests = dict(zip(sorted(trained_on + held_out), Digests().of(samples), strict=True))
    made = Origin().after_training(map(digests.get, trained_on), map(digests.get, held_out))
    return replace(blob_pipeline().card, origin=made)


def chosen(folder, card, name=None):
    split = evaluation_split(read_dataset(folder), name, card)
    return "".join(Path(sample.path).stem for sample in split.samples)


def test_only_unseen_pictures_are_chosen_wherever_they_lie(tmp_path):
    card = card_after(tmp_path / "first", "abcd", "ef")
    assert chosen(tmp_path / "first", card) == "ef"
    assert chosen(tmp_path / "first", card, "all") == "abcdef"
    assert chosen(write_pictures(tmp_path / "one missing", "abce"), card) == "e"
    assert chosen(write_pictures(tmp_path / "grown", "abefxy"), card) == "efxy"
    assert chosen(write_pictures(tmp_path / "other", "xyz"), card) == "xyz"
    write_pictures(tmp_path / "split/train", "ab"), write_pictures(tmp_path / "split/val", "cxy")
    assert chosen(tmp_path / "split", card) == "xy"
    for suffix in (".png", ".xml"):
        (tmp_path / f"first/a{suffix}").rename(tmp_path / f"first/z{suffix}")
    assert chosen(tmp_path / "first", card) == "ef"


def test_a_lone_train_split_is_refused_only_for_the_model_that_trained_on_it(tmp_path):
    card, data = card_after(tmp_path / "first", "abcd", "ef"), tmp_path / "data"
    write_pictures(data / "train", "abcd")
    with pytest.raises(UserError, match=r"trained on.*--split train"):
        chosen(data, card)
    with pytest.raises(UserError, match="trained on"):
        calibration_and_test(read_dataset(data), None, card)
    assert chosen(data, card, "train") == chosen(data, blob_pipeline().card) == "abcd"


def test_a_record_that_is_only_a_sample_trusts_only_what_was_held_out(tmp_path, monkeypatch):
    monkeypatch.setattr(origin, "MOST_RECORDED", 2)
    card = card_after(tmp_path / "first", "abcdef", "gh")
    assert len(origin.unpacked(card.origin.trained_on)) == 2
    assert chosen(tmp_path / "first", card) == "gh"
    assert chosen(write_pictures(tmp_path / "other", "xyz"), card) == "xyz"
    with pytest.raises(UserError, match="trained on"):
        chosen(write_pictures(tmp_path / "none held out", "abcdef"), card)


def test_fine_tuning_remembers_what_the_start_trained_on():
    first = Origin().after_training(["a" * 10], ["b" * 10])
    second = first.after_training(["b" * 10], ["a" * 10, "c" * 10])
    assert second == Origin("whole", "a" * 10 + "b" * 10, "c" * 10)


def test_what_is_handed_on_knows_the_pictures_and_names_none(command, tmp_path):
    made, data = write_shapes(tmp_path / "made", train=12, val=1), tmp_path / "private"
    shutil.copytree(made / "train", data / "pictures")
    shutil.copy(made / "annotations/train.json", data / "labels.json")
    run = picodet.train(data, out=tmp_path / "run", **QUICK | {"epochs": 1})
    export = picodet.load(run.best).export("onnx", tmp_path / "export", data)
    alone = shutil.copy(export, tmp_path / "alone.onnx")
    samples = read_dataset(data).split().samples
    held = held_out(samples, picodet.load(run.best).card.origin, Digests())
    for number, model in enumerate((run.best, export, alone)):
        assert command("eval", model, data, "--out", f"eval/{number}")[0] == 0
        figures = json.loads(Path(f"eval/{number}/figures.json").read_text())
        assert figures["split"] == "held-out"
        assert figures["pictures"] == len(figures["worst"]) == len(held) > 0
    handed_on = [run.best, *export.parent.iterdir(), *Path("eval").glob("*/[fr]*")]
    for file in handed_on:
        assert b"train-00" not in file.read_bytes() and b"private" not in file.read_bytes()

    assert command("eval", export, data, "--split=all", "--out=all")[0] == 0
    assert f"trained on {12 - len(held)} of these pictures" in Path("all/report.html").read_text()
    worst = json.loads(Path("all/figures.json").read_text())["worst"]
    assert {each["index"]: each["source"] for each in worst} == {
        index: f"picture {index + 1}" if sample in held else Path(sample.path).name
        for index, sample in enumerate(samples)
    }
