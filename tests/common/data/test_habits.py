"""Data sets as tools and people really save them. Every object's box is BOX."""

import json

import pytest

from ppcommon.data.reading import read_dataset
from ppcommon.errors import UserError
from tests.common.data.test_layouts import BOX, CAT, ROW, TABLE, coco, kinds, make, seen
from tests.samples import objects_in, voc_text

CORNERS = CAT[CAT.index("<bndbox>") : CAT.index("</object>")]
NO_ANNOTATIONS = json.dumps({"images": [{"id": 1, "file_name": "b.png"}], "categories": []})
UPLOADED = {"x": 10, "y": 25, "width": 40, "height": 50, "rectanglelabels": ["cat"]}
CENTRED = {"label": "cat", "coordinates": {"x": 30, "y": 40, "width": 40, "height": 40}}


def cvat(*subsets):
    box = '<box label="cat" xtl="10" ytl="20" xbr="50" ybr="60"/>'
    images = "".join(f'<image name="a.png" subset="{name}">{box}</image>' for name in subsets)
    return f"<annotations>{images}</annotations>"


# Each picture's split and labels (None if it is left out), the other files, and the problems.
HABITS = {
    "flat labels over split pictures": (
        {"images/train/a.png": "train cat", "images/val/b.png": "val cat"},
        {"xml/a.xml": CAT, "xml/b.xml": CAT},
        [],
    ),
    "one file over split pictures": (
        {"train/a.png": "train cat", "test/b.png": "test cat"},
        {"annotations.json": coco("train/a.png", "test/b.png")},
        [],
    ),
    "a background stays with its folder's pictures": (
        {"val/a.png": "val cat", "val/b.png": "val"},
        {"classes.txt": "cat", "labels/a.txt": ROW},
        [],
    ),
    "a split with a folder but no list": (
        {"train/a.png": "train cat", "val/b.png": "val cat"},
        {"xml/a.xml": CAT, "xml/b.xml": CAT, "train.txt": "a"},
        [],
    ),
    "unlabelled pictures stay together": ({"val/a.png": "all", "test/b.png": "all"}, {}, []),
    "train_val is trained on": (
        {"train_val/a.png": "train cat", "myTest/b.png": "test cat"},
        {"train_val/a.xml": CAT, "myTest/b.xml": CAT},
        [],
    ),
    "Darknet's named lists and many names": (
        {"obj/a.png": "train cat", "obj/b.png": "test cat"},
        {"obj/a.txt": ROW, "obj/b.txt": ROW, "pets_train.txt": "data/obj/a.png"}
        | {"pets_test.txt": "data/obj/b.png", "pets.data": "names = data/pets.names\r\n"}
        | {"pets.names": "cat", "coco.names": "person\nbicycle"},
        [],
    ),
    "the lists of folds are not splits": (
        {"a.png": "all cat", "b.png": "all cat"},
        {"a.xml": CAT, "b.xml": CAT, "fold1_train.txt": "a", "fold1_val.txt": "b"}
        | {"fold2_train.txt": "b", "fold2_val.txt": "a"},
        ["not understood"] * 4,
    ),
    "CVAT's default subset beside another": (
        {"images/default/a.png": "train cat", "images/Validation/a.png": "val cat"},
        {"annotations.xml": cvat("default", "Validation")},
        [],
    ),
    "classes called empty and mask": (
        {"empty/a.png": "all cat", "empty/b.png": None, "mask/c.png": "all cat"}
        | {"mask/d.png": None, "negative_samples/e.png": "all"},
        {"empty/a.xml": CAT, "mask/c.xml": CAT},
        ["no labels"] * 2,
    ),
    "COCO's unlabelled pictures are not background": (
        {"a.png": "train cat", "b.png": None},
        {"train.json": coco("a.png"), "image_info_unlabeled2017.json": NO_ANNOTATIONS},
        ["no labels"],
    ),
    "Label Studio's names for uploads": (
        {"a(1).png": "all cat", "b.png": "all cat", "c.png": "all"},
        {"0a1b2c3d-a1.txt": ROW, "1a1b2c3d__b.txt": ROW, "2a1b2c3d-c.txt": "", "obj.names": "cat"},
        [],
    ),
    "a date is no upload prefix": (
        {"20240101-a.png": "all cat", "a.png": None},
        {"20240101-a.xml": CAT, "20240102-a.xml": CAT},
        ["missing picture", "no labels"],
    ),
    "suffixes that Windows hid": (
        {"a.png": "all cat"},
        {"classes.txt.txt": "cat", "a.txt.txt": ROW},
        [],
    ),
    "a row with a finding but no box": (
        {"a.png": "all cat", "b.png": "all"},
        {"all.csv": TABLE + "a.png,cat,10,20,50,60\nb.png,No finding,,,,"},
        ["skipped shape"],
    ),
    "numbers beside a list of names": (
        {"a.png": "all 1"},
        {"all.csv": TABLE + "a.png,1,10,20,50,60", "classes.txt": "cat\ndog"},
        ["class list not used"],
    ),
}

ONE_CAT = {
    "namespace.xml": CAT.replace("<annotation>", '<annotation xmlns="urn:voc">'),
    "plural root.xml": CAT.replace("annotation>", "annotations>"),
    "wrapped.xml": CAT.replace("<object>", "<all><object>").replace("</object>", "</object></all>"),
    "no size.xml": CAT.replace(">100<", ">Unspecified<"),
    "deleted.xml": CAT.replace(
        "</object>", f"</object><object><name>dog</name><deleted>1</deleted>{CORNERS}</object>"
    ),
    "turned.xml": CAT.replace(
        CORNERS,
        "<robndbox><cx>30</cx><cy>40</cy><w>28.2843</w><h>28.2843</h>"
        "<angle>0.785398</angle></robndbox>",
    ),
    "makesense.csv": "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name\n"
    "cat,10,20,40,40,a.png",
    "name.csv": "name,label,xmin,ymin,xmax,ymax\na.png,cat,10,20,50,60",
    "studio.tsv": "annotation_id\tannotator\timage\tlabel\n1\t1\ta.png\t"
    + json.dumps([UPLOADED | {"original_width": 100, "original_height": 80}]),
    "apple.json": json.dumps([{"imageFilename": "a.png", "annotation": [CENTRED]}]),
}


@pytest.mark.parametrize("name", HABITS)
def test_a_habit(tmp_path, name):
    pictures, texts, problems = HABITS[name]
    data = read_dataset(make(tmp_path, " ".join(pictures), texts))
    assert seen(data) == {picture: labels for picture, labels in pictures.items() if labels}
    assert kinds(data.problems) == problems


@pytest.mark.parametrize("name", ONE_CAT)
def test_a_dialect(tmp_path, name):
    data = read_dataset(make(tmp_path, "a.png", {"a." + name.split(".")[1]: ONE_CAT[name]}))
    assert (objects_in(data.split()), data.problems) == ([[("cat", BOX)]], [])


def test_every_box_of_a_voc_object_is_read(tmp_path):
    text = voc_text([("cat", [1, 2, 8, 9])], extra=CORNERS)
    data = read_dataset(make(tmp_path, "a.png", {"a.xml": text}))
    assert objects_in(data.split()) == [[("cat", BOX), ("cat", [1, 2, 8, 9])]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xml", CAT.replace("object>", "item>"), "outside any <object>"),
        ("all.json", coco("a.png").replace('"annotations"', '"boxes"'), "not understood"),
        ("all.json", '[{"image": "a.png", "annotation_list": [[1, 2, 3, 4]]}]', "not understood"),
        ("all.json", '[{"shapes": [{"points": [1, 2, 3, 4]}]}]', "not understood"),
    ],
)
def test_boxes_under_another_name_are_not_background(tmp_path, name, text, message):
    with pytest.raises(UserError, match=message):
        read_dataset(make(tmp_path, "a.png", {name: text}))


def test_a_list_beside_the_labels_gives_the_order(tmp_path):
    texts = {"Annotations/a.xml": CAT, "ImageSets/Main/label_list.txt": "dog\ncat"}
    texts |= {"old/classes.txt": "cow", "darknet/coco.names": "person\ncat\ndog"}
    assert read_dataset(make(tmp_path, "a.png", texts)).classes == ("dog", "cat")
