"""Several data sets as one, and `--classes`."""

import json
import logging
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import picodet
from picodet.nas.search import _Search
from ppcommon.data.dataset import OBJECT, Sample, Split
from ppcommon.data.sets import read_sets
from ppcommon.errors import UserError
from ppcommon.evaluation.scoring import Evaluation
from ppcommon.progress import log
from ppcommon.training.job import detection_job
from ppcommon.training.settings import TrainSettings
from tests.blobs import blob_pipeline
from tests.samples import (
    QUICK_WORDS,
    coco_text,
    objects_in,
    save_picture,
    save_text,
    voc_text,
)
from tests.test_stored import HELD_OUT, STOPPED, STORED, unsplit  # noqa: F401

BOXES = [[10, 20, 50, 60], [60, 10, 90, 40], [0, 0, 9, 9]]


def voc(root, labels, count=3, splits=("train", "val")):
    """Each picture has one object of each label."""
    for split in splits:
        for number in range(count):
            stem = root / split / f"{root.name}{split.strip('.')}{number}"
            save_picture(stem.with_suffix(".png"))
            text = voc_text(zip(labels.split(), BOXES, strict=False))
            save_text(stem.with_suffix(".xml"), text)
    return root


def coco(root, categories, used):
    for split in ("train", "val"):
        name = f"{root.name}-{split}.png"
        save_picture(root / split / name)
        rows = [{"id": id_, "name": label} for id_, label in categories.items()]
        text = coco_text({name: [(id_, (10, 20, 40, 40)) for id_ in used]}, rows)
        save_text(root / f"{split}.json", text)
    return root


def job_for(data, begun=None, **options):
    settings = TrainSettings(**{"weights": "none"} | options)
    return detection_job(picodet.FAMILY, data, settings, None, begun=begun)


def unlabelled(data):
    assert all(sample.unlabelled == data.unlabelled for sample in data.samples())
    return " ".join(data.classes[index] for index in sorted(data.unlabelled))


@pytest.fixture
def logged(caplog):
    log.addHandler(caplog.handler)
    with caplog.at_level(logging.INFO):
        yield caplog
    log.removeHandler(caplog.handler)


def test_classes_are_matched_by_name_and_a_listed_name_with_no_box_is_unlabelled(tmp_path, logged):
    first = coco(tmp_path / "a", {3: "dog", 7: "cat", 9: "cow"}, [3])
    job = job_for([first, voc(tmp_path / "b", "cat dog ant", 1)])
    assert job.card.classes == ("dog", "cat", "cow", "ant") and job.card.category_ids == ()
    expected = [[("dog", BOXES[0])], list(zip(("cat", "dog", "ant"), BOXES, strict=True))]
    for split in (job.training, job.validation):
        assert objects_in(split) == expected
        assert [sample.unlabelled for sample in split.samples] == [{1, 3}, set()]
    assert f"{first} does not label cat, ant. Such objects with no box are not" in logged.text
    assert unlabelled(read_sets(first)[0]) == ""


def test_classes_are_kept_renamed_merged_and_dropped(tmp_path):
    data = coco(tmp_path / "a", {3: "car", 4: "truck", 5: "x=y", 6: "dog"}, [3, 4, 5, 6])
    job = job_for(data, classes=["x=y", "car=vehicle", "truck = vehicle"])
    assert (job.card.classes, job.card.category_ids) == (("x=y", "vehicle"), (5, 3))
    assert objects_in(job.training) == [[("vehicle", BOXES[0]), ("x=y", BOXES[0])]]
    assert read_sets(data, classes="x=y=z")[0].classes == ("z",)
    [swapped] = read_sets(voc(tmp_path / "b", "cat dog"), classes=["cat=dog", "dog=cat"])
    assert objects_in(swapped.split())[0] == [("dog", BOXES[0]), ("cat", BOXES[1])]


@pytest.mark.parametrize(
    ("labels", "classes", "expected"),
    [
        (["car truck", "car"], "car=v truck=v", ["", "v"]),
        (["car truck", "car"], "car truck=car", ["", "car"]),
        (["car truck", "v"], "car=v truck=v v", ["", ""]),
        (["car", "truck", "v"], "car=v truck=v v", ["v", "v", ""]),
        (["Car", "car"], "Car=car car", ["", ""]),
        (["auto", "car", "dog"], "auto=v car=v dog", ["dog", "dog", "v"]),
    ],
)
def test_a_set_that_labels_a_part_of_a_merged_class(tmp_path, labels, classes, expected, logged):
    sets = [voc(tmp_path / str(n), each, 1, ["train"]) for n, each in enumerate(labels)]
    assert list(map(unlabelled, read_sets(sets, classes=classes.split()))) == expected
    assert ("names of the same thing" in logged.text) == ("auto" in labels)


def test_a_class_has_background_though_its_whole_set_is_only_scored_on(tmp_path, logged):
    sets = voc(tmp_path / "a", "car"), voc(tmp_path / "b", "car truck dog", 1, ["val"])
    job = job_for(sets, classes=["car=v", "truck=v", "dog"])
    assert {sample.unlabelled for sample in job.training.samples} == {frozenset({1})}
    assert job.validation.samples[0].unlabelled == {0, 1}
    assert "No set that is trained on labels all of v" in logged.text


def test_mistakes_are_named(tmp_path):
    data = voc(tmp_path / "a", "cat dog")
    save_picture(tmp_path / "bare/a.png")
    for sets, classes, message in [
        (data, ["cats"], "no class 'cats'. Did you mean 'cat'"),
        (data, ["cat=a", "cat=b"], "both 'a' and 'b'"),
        (data, ["cat="], "NAME or NAME=NEW"),
        (data, ["cat=a\nb"], "NAME or NAME=NEW"),
        (data, [], "at least one name"),
        ([], None, "at least one data set"),
        ([data, tmp_path / "bare/../a"], None, "the same data set"),
        ([data, tmp_path / "bare"], None, "bare has no labelled objects.*--backgrounds"),
    ]:
        with pytest.raises(UserError, match=message):
            job_for(sets, classes=classes)


def test_a_model_is_scored_on_one_of_its_sets_with_the_words_that_trained_it(tmp_path, logged):
    data, classes = voc(tmp_path, "car", 1), ["car=v", "truck=v", "dog"]
    assert read_sets(data, classes=classes, known=["v", "dog"])[0].classes == ("v", "dog")
    assert "no class 'truck'. Any in its pictures are taken for background" in logged.text
    with pytest.raises(UserError, match="no class 'dog'"):
        read_sets(data, classes=classes, known=["v"])


def test_another_validation_set_takes_the_training_datas_classes(tmp_path):
    both, dogs = voc(tmp_path / "a", "cat dog"), voc(tmp_path / "b", "dog", 1)
    validation = job_for(both, val=dogs).validation
    assert (validation.classes, objects_in(validation)) == (("cat", "dog"), [[("dog", BOXES[0])]])
    assert objects_in(job_for(dogs, val=both, classes="dog=pet").validation)[0] == [
        ("pet", BOXES[1])
    ]
    with pytest.raises(UserError, match="'cat', a class that the training data lacks"):
        job_for(dogs, val=both)


def test_images_is_for_the_sets_whose_pictures_are_elsewhere(tmp_path):
    save_picture(tmp_path / "far/away/x.png")
    save_text(tmp_path / "b/mine/x.xml", voc_text([("dog", BOXES[0])]))
    sets = read_sets([voc(tmp_path / "a", "cat"), tmp_path / "b/mine"], tmp_path / "far/away")
    assert [len(data.samples()) for data in sets] == [6, 1]


def test_a_held_out_picture_is_no_background_to_train_on(tmp_path):
    data = voc(tmp_path / "a", "cat", 3, ["."])
    empty = voc(data / "nothing", "", 60, ["."])
    job = job_for(data, backgrounds=empty)
    held = {sample.path for sample in job.validation.samples if not len(sample.objects)}
    assert held and len(job.backgrounds) == 60 - len(held) and not job.repeated


def test_a_test_picture_with_objects_is_no_background_to_train_on(tmp_path):
    data = voc(tmp_path / "a", "cat", 1, ["train", "val", "test"])
    empty = save_picture(tmp_path / "empty/nothing.png")
    shutil.copy(data / "test/atest0.png", empty.parent)
    assert [each.path for each in job_for(data, backgrounds=empty.parent).backgrounds] == [
        str(empty)
    ]


@pytest.mark.parametrize("judge", ["own", "pycocotools"])
def test_what_a_set_does_not_label_is_no_false_alarm_but_its_boxes_count(judge):
    def sample(boxes, lacking):
        objects = np.array([(box, 0, 1600, False, False) for box in boxes], OBJECT)
        return Sample("", (99, 99), objects, 0, frozenset(lacking))

    hit, stray = [*BOXES[0], 0.5, 0], [*BOXES[1], 0.9, 0]
    found = [np.array(rows) for rows in ([hit], [stray], [stray, hit], [stray])]
    boxes = [BOXES[:1], [], BOXES[:1], BOXES[:1]]

    def scored(lacking):
        samples = [sample(each, lacking if n else []) for n, each in enumerate(boxes)]
        return Evaluation(Split("val", ("a",), samples), card, found, judge)

    card = replace(blob_pipeline().card, classes=("a",))
    excused, counted = scored([0]), scored([])
    assert (excused.ap, counted.ap) == pytest.approx((67 / 101, 0.4 * 67 / 101))
    assert [excused.per_class()[0][key] for key in ("precision", "recall")] == [1, 2 / 3]
    assert counted.per_class()[0]["precision"] == 0.4


def test_check_shows_shares_and_common_pictures_and_itself_briefly(tmp_path, command):
    first, second = voc(tmp_path / "a", "car truck"), voc(tmp_path / "b", "car dog", 1)
    shutil.copy(first / "val/aval0.png", second / "train/btrain0.png")
    classes = ["car=v", "truck=v", "dog"]
    status, output, _ = command("check", "a", "b", "--classes", *classes, "--out", "out")
    rows = [" ".join(line.split()) for line in output.splitlines()]
    assert status == 0 and {"(pictures) 6 (75%) 2 (25%)", "v 12 2 (a part)", "dog - 2"} < set(rows)
    assert "shared between sets: 1" in rows and "in 'train' of b, and 'val' of a" in output
    facts = json.loads(Path("out/check.json").read_text())
    assert [(each["share"], each["unlabelled"]) for each in facts["sets"]] == [
        (0.75, ["dog"]),
        (0.25, ["v"]),
    ]
    found = picodet.check(["a", Path("b")], classes=classes)
    assert found.to_dict() == facts
    assert repr(found).splitlines()[2:] == [
        "  b: VOC, 4 boxes; pictures: train 1, val 1",
        "  Problems: shared between sets (1)",
    ]
    assert len(repr([found.data, found.data.splits])) < 200


def test_eval_scores_each_set_and_keeps_their_ids_apart(stored, few_shapes, tmp_path, command):
    alone = stored.evaluate(few_shapes)
    discs = shutil.copytree(few_shapes, tmp_path / "discs")
    for file in (discs / "annotations").glob("*.json"):
        content = json.loads(file.read_text())
        [disc] = [row for row in content["categories"] if row["name"] == "disc"]
        content["annotations"] = [
            row for row in content["annotations"] if row["category_id"] == disc["id"]
        ]
        disc["name"] = "round"
        save_text(file, json.dumps(content))
    classes = [*stored.classes, "round=disc"]
    both = stored.evaluate([few_shapes, discs], classes=classes)
    ours, theirs = ({row["name"]: row for row in e.per_class()} for e in (both, alone))
    others = [name for name in theirs if name != "disc" and theirs[name]["AP"]]
    assert others and all(ours[name]["AP"] == theirs[name]["AP"] for name in others)
    assert ours["disc"]["objects"] == 2 * theirs["disc"]["objects"] > 0
    assert [row["AP"] for row in both.figures["sets"]] == pytest.approx(
        [alone.ap, theirs["disc"]["AP"]]
    )
    ids = {row["image_id"] for row in alone.coco_results()}
    assert {row["image_id"] for row in both.coco_results()} == {
        f"{number}/{id_}" for number in (1, 2) for id_ in ids
    }
    flat = voc(tmp_path / "flat", "disc", 1, ["."])
    model = STORED / "version-1.safetensors"
    status, output, errors = command("eval", model, few_shapes, flat, "--split=val", "--json=x")
    assert status == 0 and "flat has no split 'val'" in errors
    assert f"{flat} 0 - -" in " ".join(output.split())


def test_a_run_on_two_sets_by_commands(tmp_path, command):
    voc(tmp_path / "a", "car truck"), voc(tmp_path / "b", "car dog", 6, ["."])
    classes = ["--classes", "car=v", "truck=v", "dog"]
    words = [*QUICK_WORDS, "--out=run", "--epochs=2", "--threads=1"]
    status, _, errors = command("train", "a", "b", *classes, *words, "--minutes=1e-5")
    assert status == 0 and "b labels only a part of v" in errors
    (tmp_path / "b").rename(tmp_path / "c")
    assert "changed" in command("train", "c", "a", "--out=run", "--resume")[2]
    run = picodet.train(["a", "c"], out="run", resume=True)
    assert repr(run).endswith("epochs=2, best='run/best.safetensors')")
    assert picodet.load(run.best).classes == ("v", "dog")
    (tmp_path / "c").rename(tmp_path / "b")
    output = command("train", "a", "b", "--out=run", "--resume")[1]  # it remembers --classes
    [suggested] = [line.split()[1:] for line in output.splitlines() if " eval " in line]
    assert command(*suggested, "--json=f.json")[0] == 0
    figures = json.loads(Path("f.json").read_text())
    assert figures["AP"] == pytest.approx(run.ap, abs=1e-4)
    assert [row["split"] for row in figures["sets"]] == ["val", "held-out"]
    assert command("export", run.best, "--format=onnx", "--data=a", *classes)[0] == 0


def test_what_the_first_release_held_out_stays_so(unsplit, tmp_path):  # noqa: F811
    def held(job):
        return [Path(sample.path).name for sample in job.validation.samples]

    assert held(job_for(unsplit, weights=str(STOPPED))) == HELD_OUT
    (tmp_path / "search/supernet").mkdir(parents=True)
    shutil.copy(STOPPED, tmp_path / "search/supernet/last.safetensors")
    assert held(job_for(unsplit, _Search(None, None, tmp_path / "search")._begun())) == HELD_OUT
