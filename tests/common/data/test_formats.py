import json

import numpy as np
import pytest

from ppcommon.data.reading import read_dataset
from ppcommon.errors import UserError
from tests.samples import coco_text, objects_in, save_picture, save_text, voc_text

BOX = [10, 20, 50, 60]
CAT = [{"id": 3, "name": "猫"}]
LABELS = {
    "VOC": ("my photo.xml", voc_text([(" 猫 ", ["50.0", 60, 10, 20])])),
    "COCO": ("labels.json", coco_text({"C:\\old\\my photo.JPG": [(3, [10, 20, 40, 40])]}, CAT)),
    "YOLO": ("my photo.txt", "\n0.0\t0.3 0.5  0.4 0.5 \n\n"),
    "LabelMe": (
        "my photo.json",
        json.dumps(
            {"shapes": [{"label": "猫", "points": [[50, 60], [10, 20]], "shape_type": "rectangle"}]}
        ),
    ),
    "CVAT": (
        "annotations.xml",
        '<annotations>\n<image name="my photo.JPG">'
        '<box label="猫" xtl="10" ytl="20" xbr="50" ybr="60"/></image></annotations>',
    ),
}


def one_picture(folder, kind, text=None, encoding="utf-8", newline="\n"):
    save_picture(folder / "my photo.JPG", format="PNG")
    name, clean = LABELS[kind]
    for junk in (".DS_Store", f"._{name}", f"__MACOSX/{name}"):
        save_text(folder / junk, "\0\5\26\7")
    if kind == "YOLO":
        save_text(folder / "classes.txt", f"猫{newline}{newline}", encoding)
    save_text(folder / name, (text or clean).replace("\n", newline), encoding)
    return folder


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("kind", LABELS)
def test_every_format_as_people_save_it(tmp_path, kind, encoding, newline):
    data = read_dataset(one_picture(tmp_path, kind, None, encoding, newline))
    assert (data.format, data.problems) == (kind, [])
    assert objects_in(data.split()) == [[("猫", BOX)]]


def test_xml_in_the_encoding_it_declares(tmp_path):
    text = '<?xml version="1.0" encoding="GBK"?>' + LABELS["VOC"][1]
    assert read_dataset(one_picture(tmp_path, "VOC", text, "gbk")).classes == ("猫",)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("YOLO", "0 0.1 0.25 0.5 0.4 0.3 0.75"),
        ("YOLO", "0 0.3 0.5 0.4 0.5 0.98"),
        (
            "LabelMe",
            json.dumps({"shapes": [{"label": "猫", "points": [[10, 20], [50, 30], [20, 60]]}]}),
        ),
        ("CVAT", LABELS["CVAT"][1].replace("<box", '<polygon points="10,20;50,30;20,60"')),
        ("CVAT", LABELS["CVAT"][1].replace('xtl="10"', 'rotation="90" xtl="10"')),
        (
            "COCO",
            LABELS["COCO"][1].replace(
                '"bbox"', '"segmentation": [[10, 20, 50, 30, 20, 60]], "other"'
            ),
        ),
        (
            "VOC",
            voc_text(
                [("猫", BOX)],
                (0, 0),
                "<part><name>paw</name><bndbox><xmin>1</xmin></bndbox></part>",
            ),
        ),
        ("VOC", voc_text([("猫", BOX)], (3, 4))),
    ],
)
def test_other_ways_to_state_the_same_box(tmp_path, kind, text):
    assert objects_in(read_dataset(one_picture(tmp_path, kind, text)).split()) == [[("猫", BOX)]]


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("YOLO", "0 .3 .5 .4 .5\n0 30 40 40 40", r"my photo.txt, line 2: these look like pixels"),
        ("YOLO", "1 .3 .5 .4 .5", r"my photo.txt, line 1: class 1"),
        ("YOLO", "0 .3 .5 .4 .5\n0 .3 .5 .4 x", r"line 2: expected a number, found 'x'"),
        ("VOC", voc_text([("cat", [1, 2, "nan", 4])]), r"object 1, <xmax>"),
        ("VOC", voc_text([("cat", BOX)])[:-20], "not valid XML"),
        (
            "VOC",
            '<!DOCTYPE a [<!ENTITY e SYSTEM "classes.txt">]>' + voc_text([("&e;", BOX)]),
            "entities are not read",
        ),
        ("VOC", "<annotation>" + "<a>" * 5000 + "</a>" * 5000 + "</annotation>", "not valid XML"),
        ("COCO", LABELS["COCO"][1][:-9], "labels.json"),
        (
            "COCO",
            '{"images": [], "categories": [], "x": ' + "[" * 10**5 + "]" * 10**5 + "}",
            "nested",
        ),
        ("COCO", LABELS["COCO"][1].replace('"category_id": 3', '"category_id": 4'), "category 4"),
        ("COCO", LABELS["COCO"][1].replace("my photo", "other"), "--images"),
        ("CVAT", "<annotations><track/></annotations>", "video tracks"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_labels_are_refused_by_name(tmp_path, kind, text, message):
    with pytest.raises(UserError, match=message):
        read_dataset(one_picture(tmp_path, kind, text))


def test_classes_are_matched_by_name_across_files(tmp_path):
    parent = {"id": 0, "name": "pets", "supercategory": "none"}
    for split, ids in (("train", (5, 9)), ("valid", (2, 1))):
        named = [
            {"id": i, "name": n, "supercategory": "pets"}
            for i, n in zip(ids, ("cat", "dog"), strict=True)
        ]
        save_picture(tmp_path / split / "a.jpg")
        text = coco_text({"a.jpg": [(ids[1], [10, 20, 40, 40])]}, [parent, *named])
        save_text(tmp_path / split / "_annotations.coco.json", text)
    data = read_dataset(tmp_path)
    assert data.classes == ("cat", "dog")
    assert objects_in(data.split("train")) == objects_in(data.split("val")) == [[("dog", BOX)]]
    assert data.split().category_ids == {"dog": 1, "cat": 2}
    assert "valid" in data.split().samples[0].path


@pytest.mark.parametrize("layout", ["{split}/{kind}", "{kind}/{split}"])
def test_yolo_folders_with_background_and_names_that_yaml_would_convert(tmp_path, layout):
    for split in ("train", "holdback"):
        for name in ("a", "empty"):
            save_picture(tmp_path / layout.format(split=split, kind="images") / f"{name}.jpg")
        label = int(split == "train")
        save_text(
            tmp_path / layout.format(split=split, kind="labels") / "a.txt", f"{label} .3 .5 .4 .5"
        )
    train, val = (layout.format(split=split, kind="images") for split in ("train", "holdback"))
    save_text(
        tmp_path / "data.yaml",
        f"train: ../{train}\nval: /content/set/{val}\nnames:\n  1: 007\n  0: no\n",
    )
    data = read_dataset(tmp_path)
    assert objects_in(data.split("train")) == [[("007", BOX)], []]
    assert objects_in(data.split("val")) == [[("no", BOX)], []]


def test_voc_lists_and_pictures_kept_apart(tmp_path):
    for name in "abc":
        save_text(tmp_path / f"set/Annotations/{name}.xml", voc_text([(name, BOX)]))
        save_picture(tmp_path / f"far/away/{name}.jpg")
    for split, names in {"trainval": "a\nb", "val": "b"}.items():
        save_text(tmp_path / f"set/ImageSets/Main/{split}.txt", names)
    data = read_dataset(tmp_path / "set", tmp_path / "far")
    assert {name: objects_in(split) for name, split in data.splits.items()} == {
        "train": [[("a", BOX)]],
        "val": [[("b", BOX)]],
    }
    assert [problem.kind for problem in data.problems] == ["in no split"]


@pytest.mark.parametrize("kept", [0, 40])
def test_a_split_whose_file_is_cut_short_is_named(kept, tmp_path):
    for split in ("train", "val"):
        save_picture(tmp_path / f"{split}.jpg")
        text = coco_text({f"{split}.jpg": [(1, [1, 2, 30, 40])]}, [{"id": 1, "name": "cat"}])
        save_text(tmp_path / f"{split}.json", text[:kept] if split == "train" else text)
    with pytest.raises(UserError, match=r"train\.json is empty or cut short"):
        read_dataset(tmp_path)


@pytest.mark.parametrize("name", ["", "two\nlines", "\x1b[32mgreen"])
def test_a_class_name_that_is_not_plain_text_is_refused(name, tmp_path):
    save_picture(tmp_path / "a.jpg")
    text = coco_text({"a.jpg": [(1, [1, 2, 30, 40])]}, [{"id": 1, "name": name}])
    with pytest.raises(UserError, match=r"train\.json: the class name"):
        read_dataset(save_text(tmp_path / "train.json", text))


def test_every_real_data_set_is_read_as_it_stands(shared):
    expected = {
        "bccd": {"train": 205, "val": 87, "test": 72},
        "playing_cards": {"train": 296, "test": 67},
        "cones_cubes": {"train": 142, "val": 42, "test": 11},
        "coco_val": {"val": 198},
        "coco_calibration": {"all": 64},
        "circuits": {"all": 22},
    }
    for name, counts in expected.items():
        assert {
            k: len(split.samples)
            for k, split in read_dataset(shared / "data" / name).splits.items()
        } == counts


@pytest.mark.parametrize("form", ["coco_format_v1", "cvat_format", "yolo_format", "labelme_format"])
def test_voc100_gives_the_same_boxes_in_each_form(shared, form):
    def by_picture(folder):
        split = read_dataset(shared / "data/voc100" / folder).split()
        return dict(zip((sample.path for sample in split.samples), objects_in(split), strict=True))

    reference, other = by_picture("pascalvoc_format"), by_picture(form)
    assert len(other) == (10 if form == "labelme_format" else 100)
    for path, objects in other.items():
        assert len(objects) == len(reference[path])
        for name, box in objects:
            assert (
                min(np.abs(np.subtract(box, b)).max() for n, b in reference[path] if n == name) <= 1
            )
