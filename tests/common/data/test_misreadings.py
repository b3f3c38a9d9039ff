"""Names and rows that look like something else."""

import numpy as np
import pytest

from ppcommon.data.labels import class_names
from ppcommon.data.reading import read_dataset
from ppcommon.errors import UserError
from tests.common.data.test_layouts import BOX, CAT, ROW, coco, kinds, make, seen
from tests.samples import objects_in, save_text


@pytest.mark.parametrize(
    ("folders", "splits"),
    [
        ("test_tubes beakers", "all all"),
        ("blood_test TestTubes x-rays", "all all all"),
        ("test_tubes train_tickets beakers", "all all all"),
        ("train/test_tubes train/train_tickets val/test_tubes", "train train val"),
        ("cats_train cats_val dogs", "train val train"),
        ("a/cats_train b/cats_test", "train test"),
        ("train_day test_night", "train test"),
        ("train test_hard", "train test"),
        ("obj_train_data test-dev2017 other", "train test train"),
    ],
)
def test_a_folder_that_says_more_than_a_split_is_one_only_among_its_like(tmp_path, folders, splits):
    stems = [f"{folder}/{number}" for number, folder in enumerate(folders.split())]
    pictures = [f"{stem}.png" for stem in stems]
    data = read_dataset(make(tmp_path, " ".join(pictures), {f"{s}.xml": CAT for s in stems}))
    assert [seen(data)[picture].split()[0] for picture in pictures] == splits.split()
    assert ("not taken for a split" in kinds(data.problems)) == ("ubes" in folders)


def test_so_is_a_label_file(tmp_path):
    texts = {"test_tubes.json": coco("a.png"), "beakers.json": coco("b.png")}
    assert list(read_dataset(make(tmp_path / "a", "a.png b.png", texts)).splits) == ["all"]
    texts = {"train_cats.json": coco("a.png"), "val_cats.json": coco("b.png")}
    assert list(read_dataset(make(tmp_path / "b", "a.png b.png", texts)).splits) == ["train", "val"]


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ("0 cat\n1 hot dog", ("cat", "hot dog")),
        ("1: 'dog'\n0: 'cat'", ("cat", "dog")),
        ("0,cat\n1\tdog", ("cat", "dog")),
        ("1. cat\n2. dog", ("cat", "dog")),
        ("0 cat", ("cat",)),
        ("1 euro", ("1 euro",)),
        ("0 stars\n1 stars", ("0 stars", "1 stars")),
        ("10 cent\n1 euro", ("10 cent", "1 euro")),
        ("0 cat\ndog", ("0 cat", "dog")),
        ("0.5 l\n1.5 kg", ("0.5 l", "1.5 kg")),
    ],
)
def test_a_numbered_list_of_classes(tmp_path, text, classes):
    data = read_dataset(make(tmp_path, "a.png", {"a.txt": ROW, "classes.txt": text}))
    assert data.classes == tuple(class_names(tmp_path / "classes.txt")) == classes


def test_a_gap_in_the_numbers_is_named(tmp_path):
    with pytest.raises(UserError, match="none has 1"):
        read_dataset(make(tmp_path, "a.png", {"a.txt": ROW, "classes.txt": "0 cat\n2 dog"}))


def with_rows(root, rows):
    text = "\n".join(" ".join(["0", *(f"{value:.6f}" for value in row)]) for row in rows)
    return make(root, "a.png", {"a.txt": text, "classes.txt": "cat"})


def poses(count, flags):
    """Rows of the box `ROW`, with keypoints inside it."""
    random = np.random.default_rng(count)
    points = random.uniform((0.1, 0.25), (0.5, 0.75), (12, count, 2))
    if flags:
        points = np.dstack([points, random.choice(flags, (12, count))])
    return [[0.3, 0.5, 0.4, 0.5, *each.ravel()] for each in points]


@pytest.mark.parametrize(("count", "flags"), [(2, [0, 1]), (4, [0, 1, 2]), (17, [2]), (3, [0.9])])
def test_keypoints_that_can_be_told_give_their_box(tmp_path, count, flags):
    data = read_dataset(with_rows(tmp_path, poses(count, flags)))
    assert objects_in(data.split()) == [[("cat", BOX)]]


@pytest.mark.parametrize("count", [1, 2, 4, 17])
def test_keypoints_that_could_be_polygons_need_a_yaml(tmp_path, count):
    with pytest.raises(UserError, match=r"a\.txt, line 1.*keypoints, or polygons.*kpt_shape"):
        read_dataset(with_rows(tmp_path, poses(count, None)))
    save_text(tmp_path / "data.yaml", "names: [cat]")
    assert objects_in(read_dataset(tmp_path).split()) != [[("cat", BOX)]]
    save_text(tmp_path / "data.yaml", f"names: [cat]\nkpt_shape: [{count}, 2]")
    assert objects_in(read_dataset(tmp_path).split()) == [[("cat", BOX)]]


@pytest.mark.parametrize(
    ("rows", "box"),
    [
        ([[0.4, 0.4, 0.6, 0.4, 0.6, 0.6, 0.4, 0.6]], [40, 32, 60, 48]),
        ([[0.1, 0.25, 0.5, 0.3, 0.2, 0.75]], BOX),
        (
            [[0.4, 0.4, 0.6, 0.4, 0.5, 0.6], [0.4, 0.4, 0.6, 0.4, 0.5, 0.45, 0.5, 0.6]],
            [40, 32, 60, 48],
        ),
    ],
)
def test_polygons_need_none(tmp_path, rows, box):
    assert objects_in(read_dataset(with_rows(tmp_path, rows)).split()) == [[("cat", box)]]
