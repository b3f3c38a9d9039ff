"""Whose labels are whose, and that every file is used or reported."""

import json
import os
import shlex
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import picodet
from ppcommon.data.reading import read_dataset
from ppcommon.errors import UserError
from ppcommon.files import OUTPUT_MARKER
from tests.samples import coco_text, objects_in, save_picture, save_text, voc_text

BOX, OTHER_BOX = [10, 20, 50, 60], [30, 10, 90, 40]
ROW = "0 .3 .5 .4 .5"
CAT = voc_text([("cat", BOX)])
TABLE = "filename,class,xmin,ymin,xmax,ymax\n"


def coco(*names, box=(10, 20, 40, 40)):
    return coco_text({name: [(1, box)] for name in names}, [{"id": 1, "name": "cat"}])


def make(root, pictures, texts):
    for name in pictures.split():
        save_picture(root / name)
    for name, text in texts.items():
        save_text(root / name, text)
    return root


def seen(data, root=None):
    """Each picture's split and labels."""
    return {
        os.path.relpath(sample.path, root or data.root): " ".join([name, *(n for n, _ in objects)])
        for name, split in data.splits.items()
        for sample, objects in zip(split.samples, objects_in(split), strict=True)
    }


def kinds(problems):
    return sorted(problem.kind for problem in problems)


LAYOUTS = {
    "a namesake that is background": (
        "images/a/0.png images/b/0.png images/b/1.png",
        {"classes.txt": "cat", "labels/a/0.txt": ROW, "labels/a/1.txt": ROW, "labels/b/0.txt": ROW},
        {"images/a/0.png": "all cat", "images/b/0.png": "all cat", "images/b/1.png": "all"},
        ["missing picture"],
    ),
    "a whole folder of pictures is missing": (
        "b/0.png b/1.png",
        {"a/1.xml": CAT, "b/0.xml": CAT},
        {"b/0.png": "all cat"},
        ["missing picture", "no labels"],
    ),
    "a namesake in another split": (
        "train/0.png train/1.png val/0.png",
        {"train.json": coco("0.png"), "val.json": coco("0.png", "1.png")},
        {"train/0.png": "train cat", "val/0.png": "val cat"},
        ["missing picture", "no labels"],
    ),
    "a split that is drawn from two folders": (
        "train/a.png train/b.png val/c.png",
        {"train.json": coco("a.png"), "val.json": coco("b.png", "c.png")},
        {"train/a.png": "train cat", "train/b.png": "val cat", "val/c.png": "val cat"},
        [],
    ),
    "a mask is not a missing picture": (
        "JPEGImages/a.jpg SegmentationClass/a.png SegmentationClass/b.png",
        {"Annotations/a.xml": CAT, "Annotations/b.xml": CAT},
        {"JPEGImages/a.jpg": "all cat"},
        ["missing picture"],
    ),
    "flat labels over sorted pictures": (
        "images/day/a.png images/night/b.png",
        {"xml/a.xml": CAT, "xml/b.xml": CAT},
        {"images/day/a.png": "all cat", "images/night/b.png": "all cat"},
        [],
    ),
    "paths from another machine": (
        "a/0.png b/0.png b/1.png",
        {"all.json": coco("D:\\old\\a\\0.png", "D:\\old\\a\\1.png", "D:\\old\\b\\0.png")},
        {"a/0.png": "all cat", "b/0.png": "all cat"},
        ["missing picture", "no labels"],
    ),
    "one stem with two suffixes": (
        "a.jpg b.jpg c.jpg",
        {"all.json": coco("a.jpg", "a.png", "b.png"), "c.jpg.xml": CAT},
        {"a.jpg": "all cat", "b.jpg": "all cat", "c.jpg": "all cat"},
        ["missing picture"],
    ),
    "a neighbouring set in another format": (
        "one/a.png two/a.png two/b.png",
        {"one/a.xml": CAT, "one/b.xml": CAT, "two/a.txt": ROW, "two/classes.txt": "dog"},
        {"one/a.png": "all cat", "two/a.png": "all dog", "two/b.png": "all"},
        ["missing picture"],
    ),
    "a set with no pictures beside another format's": (
        "two/a.png two/b.png",
        {"one/b.xml": CAT, "two/a.txt": ROW, "two/classes.txt": "dog"},
        {"two/a.png": "all dog", "two/b.png": "all"},
        ["missing picture"],
    ),
    "two YOLO sets keep their names": (
        "cones/train/images/a.png raccoons/a.png",
        {
            "cones/data.yaml": "train: ../train/images\nnames: [cone]",
            "cones/train/labels/a.txt": ROW,
            "raccoons/classes.txt": "raccoon",
            "raccoons/a.txt": ROW,
        },
        {"cones/train/images/a.png": "train cone", "raccoons/a.png": "train raccoon"},
        [],
    ),
    "a YOLO set inside another": (
        "train/images/a.png more/a.png",
        {
            "data.yaml": "train: train/images\nnames: [cone]",
            "train/labels/a.txt": ROW,
            "more/classes.txt": "raccoon",
            "more/a.txt": ROW,
        },
        {"train/images/a.png": "train cone", "more/a.png": "train raccoon"},
        [],
    ),
    "names that only one split has": (
        "train/a.png val/b.png",
        {"train/classes.txt": "cat", "train/a.txt": ROW, "val/b.txt": ROW},
        {"train/a.png": "train cat", "val/b.png": "val cat"},
        [],
    ),
    "pictures called classes and labels": (
        "labels.png val.png",
        {"obj.names": "cat", "labels.txt": ROW, "val.txt": ""},
        {"labels.png": "all cat", "val.png": "all"},
        [],
    ),
    "labels that are not understood are not background": (
        "images/train/a.png images/val/b.png images/train/more/c.png",
        {
            "data.yaml": "train: images/train\nval: images/val\nnames: [cat]",
            "labels/train/a.txt": ROW,
            "labels/train/more/c.txt": "cat: (1, 2) to (3, 4)",
        },
        {"images/train/a.png": "train cat"},
        ["no labels", "no labels", "not understood"],
    ),
    "a folder of backgrounds": (
        "train/a.png train/backgrounds/a.png unsorted/c.png",
        {"train/a.xml": CAT},
        {"train/a.png": "train cat", "train/backgrounds/a.png": "train"},
        ["no labels"],
    ),
    "lists that pair other names, and have spaces": (
        "img/1.png img/2.png img/3.png",
        {
            "ann/my first.xml": CAT,
            "ann/2.xml": CAT,
            "ann/3.xml": CAT,
            "train_list.txt": "img/1.png ann/my first.xml\nimg/9.png ann/9.xml",
            "eval_list.txt": "img/2.png\tann/2.xml",
        },
        {"img/1.png": "train cat", "img/2.png": "val cat"},
        ["in no split", "listed but missing"],
    ),
    "lists of namesakes": (
        "a/0.png b/0.png",
        {"a/0.xml": CAT, "b/0.xml": CAT, "splits/train.txt": "a/0", "splits/val.txt": "b/0.png"},
        {"a/0.png": "train cat", "b/0.png": "val cat"},
        [],
    ),
    "only the held-out pictures are listed": (
        "a.png b.png",
        {"a.xml": CAT, "b.xml": CAT, "val.txt": "b"},
        {"a.png": "train cat", "b.png": "val cat"},
        [],
    ),
    "a file of everything beside those of the splits": (
        "train/a.png val/b.png",
        {
            "all.json": coco("a.png", "b.png"),
            "train.json": coco("a.png"),
            "val.json": coco("b.png"),
        },
        {"train/a.png": "train cat", "val/b.png": "val cat"},
        [],
    ),
    "the second form knows the splits": (
        "a.png b.png",
        {
            "a.xml": CAT,
            "b.xml": CAT,
            "train_labels.csv": TABLE + "a.png,cat,11,21,50,60",
            "test_labels.csv": TABLE + "b.png,cat,10,20,50,60",
        },
        {"a.png": "train cat", "b.png": "test cat"},
        [],
    ),
    "pre-labels as the only labels": (
        "a/0.png b/0.png test-1/drawn.png",
        {
            f"test-1/{OUTPUT_MARKER}": "",
            "test-1/labels/classes.txt": "cat",
            "test-1/labels/a/0.txt": ROW,
            "test-1/labels/b/0.txt": "",
        },
        {"a/0.png": "all cat", "b/0.png": "all"},
        ["pre-labels"],
    ),
    "pre-labels beside the owner's": (
        "a.png b.png",
        {"a.xml": CAT, f"pre/{OUTPUT_MARKER}": "", "pre/labels.json": coco("a.png", "b.png")},
        {"a.png": "all cat"},
        ["no labels", "pre-labels not used"],
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout(tmp_path, name):
    pictures, texts, expected, problems = LAYOUTS[name]
    data = read_dataset(make(tmp_path, pictures, texts))
    assert (seen(data), kinds(data.problems)) == (expected, problems)


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(
    present=st.sets(st.tuples(st.integers(0, 11), st.integers(0, 1)), min_size=1, max_size=24),
    labelled=st.sets(st.tuples(st.integers(0, 11), st.integers(0, 1)), max_size=24),
    form=st.sampled_from(["cam{}/{}.xml", "labels/cam{}/{}.xml", "table"]),
)
def test_no_label_lands_on_a_namesake(present, labelled, form):
    labelled = labelled | {min(present)}
    prefix = "images/" if form.startswith("labels") else ""
    texts = {form.format(*key): voc_text([(f"c{key[0]}", BOX)]) for key in labelled}
    if form == "table":
        texts = {"a.csv": TABLE + "".join(f"cam{c}/{n}.png,c{c},1,2,30,40\n" for c, n in labelled)}
    with tempfile.TemporaryDirectory() as folder:
        pictures = " ".join(f"{prefix}cam{c}/{n}.png" for c, n in present)
        data = read_dataset(make(Path(folder), pictures, texts))
    assert seen(data) == {f"{prefix}cam{c}/{n}.png": f"all c{c}" for c, n in present & labelled}
    assert kinds(data.problems).count("missing picture") == len(labelled - present)
    assert kinds(data.problems).count("no labels") == len(present - labelled)


@pytest.mark.posix
def test_every_file_is_used_or_reported(tmp_path):
    texts = dict.fromkeys(["README.txt", "LICENSE", ".DS_Store", "train.py", "more.zip"], "text")
    texts |= {"a.xml": CAT, "boxes.jsonl": "{}", "b.heic": "", f"run/{OUTPUT_MARKER}": ""}
    make(tmp_path, "a.png run/a.png", texts | {"a.csv": TABLE + "a.png,cat,10,20,50,60"})
    os.mkfifo(tmp_path / "pipe.xml")
    (tmp_path / "loop").symlink_to(tmp_path)
    facts = picodet.check(tmp_path).to_dict()
    problems, passed_over = (
        {Path(each["file"]).name: each["kind"] for each in facts[key]}
        for key in ("problems", "passed_over")
    )
    assert problems == {
        "more.zip": "archive",
        "boxes.jsonl": "not understood",
        "b.heic": "no labels",
        "pipe.xml": "not read",
        "loop": "not read",
    }
    assert set(passed_over) == {"README.txt", "LICENSE", ".DS_Store", "train.py", "run", "a.csv"}


@pytest.mark.parametrize("name", ["a.txt", "boxes.csv", "gt.mat", "a.region", "all.json"])
def test_labels_that_are_not_understood_are_never_called_unlabelled(tmp_path, name):
    make(tmp_path, "a.png", {"README.md": "Cats"})
    assert read_dataset(tmp_path).format == "unlabelled"
    save_text(tmp_path / name, '{"cat": "1 2 3 4"}')
    with pytest.raises(UserError, match=f"(?s)not understood.*{name}"):
        read_dataset(tmp_path)


@pytest.mark.parametrize(
    "texts",
    [
        {"images/a.xml": CAT, "all.json": coco("a.png", box=(30, 10, 60, 30))},
        {"xml/a.xml": CAT, "coco/all.json": coco("a.png", box=(30, 10, 60, 30))},
        {"labels/a.xml": CAT, "labels_v2/a.xml": voc_text([("cat", OTHER_BOX)])},
        {"v1.json": coco("a.png"), "v2.json": coco("a.png", box=(30, 10, 60, 30))},
        {"images/a.xml": CAT, "old/a.csv": TABLE + "a.png,cat,30,10,90,40"},
    ],
    ids=lambda texts: " ".join(texts),
)
def test_labels_that_disagree_offer_choices_that_work(tmp_path, texts):
    with pytest.raises(UserError, match="several sets") as stop:
        read_dataset(make(tmp_path / "my set", "images/a.png", texts))
    choices = [shlex.split(line.partition(": ")[2]) for line in str(stop.value).splitlines()[1:]]
    found = [objects_in(read_dataset(*words[::2]).split()) for words in choices]
    assert sorted(found) == [[[("cat", BOX)]], [[("cat", OTHER_BOX)]]]


def test_a_copied_set_reads_neither_its_original_nor_its_neighbour(tmp_path):
    for name in ("original", "copy"):
        text = f"path: {tmp_path}/original\rtrain: ../train\rtest: ../test\rnames: [cat]"
        make(tmp_path / name, "train/a.png", {"data.yaml": text, "train/a.txt": ROW})
    make(tmp_path, "test/b.png", {"test/b.txt": ROW})
    assert seen(read_dataset(tmp_path / "copy"), tmp_path) == {"copy/train/a.png": "train cat"}


def test_a_split_whose_labels_are_not_understood_stops(tmp_path):
    make(tmp_path, "train/a.png val/b.png", {"train.csv": "a.png,1,2", "val.json": coco("b.png")})
    with pytest.raises(UserError, match=r"train\.csv was not understood"):
        read_dataset(tmp_path)


def test_an_accent_stored_in_two_ways_is_one_class(tmp_path):
    texts = {"a.xml": voc_text([("caf\xe9", BOX), ("cafe\u0301", OTHER_BOX)])}
    assert read_dataset(make(tmp_path, "a.png", texts)).classes == ("caf\xe9",)


def test_names_that_contradict_the_yaml_stop_unless_it_is_chosen(tmp_path):
    texts = {"data.yaml": "train: images\nnames: [cone]", "labels/classes.txt": "raccoon"}
    make(tmp_path, "images/a.png", texts | {"labels/a.txt": ROW})
    with pytest.raises(UserError, match="different names"):
        read_dataset(tmp_path)
    assert seen(read_dataset(tmp_path / "data.yaml")) == {"images/a.png": "train cone"}


@pytest.mark.parametrize(
    ("labels", "pictures", "ours"),
    [
        ("labels", "images", True),
        ("labels/train", "images/train", True),
        ("annotations", "val2017", True),
        ("cats_labels", "cats_images", True),
        ("annotations", ".", True),
        ("cats_labels", "dogs_images", False),
        ("val_labels", "train_images", False),
        ("labels", "contest", False),
    ],
)
def test_which_neighbours_hold_the_pictures(tmp_path, labels, pictures, ours):
    make(tmp_path, f"{pictures}/a.png", {f"{labels}/a.xml": CAT})
    if ours:
        assert objects_in(read_dataset(tmp_path / labels).split()) == [[("cat", BOX)]]
    else:
        with pytest.raises(UserError, match="--images"):
            read_dataset(tmp_path / labels)


def test_a_folder_of_pre_labels_never_uses_its_drawn_pictures(tmp_path):
    make(
        tmp_path, "a.png pre/a.png", {f"pre/{OUTPUT_MARKER}": "", "pre/labels.json": coco("a.png")}
    )
    assert seen(read_dataset(tmp_path / "pre"), tmp_path) == {"a.png": "all cat"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "labelmap.txt",
            "# label:color_rgb:parts:actions\nbackground:0,0,0::\ndog:1,2,3::\ncat:3,2,1::",
        ),
        ("labels.txt", "__ignore__\n_background_\ndog\ncat"),
        ("label_map.pbtxt", "item { id: 2 name: 'cat' }\nitem {\n name: \"dog\"\n id: 1\n}"),
    ],
)
def test_the_owners_class_order(tmp_path, name, text):
    assert read_dataset(make(tmp_path, "a.png", {"a.xml": CAT, name: text})).classes == (
        "dog",
        "cat",
    )


@pytest.mark.linux
def test_names_that_are_not_utf8(tmp_path):
    one, two = os.fsdecode(b"caf\xe9"), os.fsdecode(b"caf\xe8")
    texts = {f"{one}.xml": CAT, "all.json": coco("caf%E8.png"), f"{one}.bin": ""}
    make(tmp_path, f"{one}.png {two}.png", texts)
    (tmp_path / "val.txt").write_bytes(b"caf\xe9\n")
    found = picodet.check(tmp_path)
    assert seen(found.data) == {f"{two}.png": "train cat", f"{one}.png": "val cat"}
    assert found.data.name_of(found.data.split().samples[0]) == "caf%E9.png"
    assert b"caf%E9.bin" in json.dumps(found.to_dict(), ensure_ascii=False).encode()
