"""Each labelling tool's files, in the ways that it and spreadsheets save them."""

import csv
import io
import json

import pytest

from ppcommon.data.reading import read_dataset
from ppcommon.errors import UserError
from tests.samples import objects_in, save_picture, save_text

BOX = [10, 20, 50, 60]  # in a picture 100 wide and 80 high
COLUMNS = "filename,width,height,class,xmin,ymin,xmax,ymax\n"
RECT = {"name": "rect", "x": 10, "y": 20, "width": 40, "height": 40}
SIZE = {"original_width": 100, "original_height": 80}
PERCENT = {"x": 10, "y": 25, "width": 40, "height": 50}
CAT = {"rectanglelabels": ["cat"]}
EDGE = {"label": "cat", "x": 10, "y": 20, "width": 40, "height": 40}
CENTRED = {"label": "cat", "coordinates": {"x": 30, "y": 40, "width": 40, "height": 40}}


def table(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(
        [c if isinstance(c, str) else json.dumps(c) for c in r] for r in rows
    )
    return text.getvalue()


def via(shape=RECT, attributes=None, numbered=False):
    region = {"shape_attributes": shape, "region_attributes": attributes or {"animal": "cat"}}
    return {"a b.png9": {"filename": "a b.png", "regions": {"0": region} if numbered else [region]}}


def done(*values, **facts):
    return {"result": [{"id": "r", "value": value, **SIZE} for value in values], **facts}


def task(*annotations, image="/data/upload/3/0a1b2c3d-a%20b.png", **more):
    return [{"data": {"image": image}, "annotations": annotations, **more}]


WRONG = done(PERCENT | {"rectanglelabels": ["dog"]})
SAVED = {
    "YOLO semicolons": ("a b.txt", "0;0,3;0,5;0,4;0,5;"),
    "YOLO comma and space": ("a b.txt", "0, 0.3, 0.5, 0.4, 0.5"),
    "YOLO quoted": ("a b.txt", '"0","0,3","0,5","0,4","0,5"\n,,,,'),
    "YOLO titles": ("a b.txt", "Cats of 2024\n# by hand\nclass,x,y,w,h\n0,.3,.5,.4,.5"),
    "CSV": ("x.csv", COLUMNS + "a b.png,100,80,cat,10,20,50,60"),
    "CSV Excel": (
        "x.csv",
        "\ufeffsep=;\r\nOur cats;;\r\n\r\nY Max;Label;x_min;Y Min;X Max;File Name\r\n"
        "60,0;cat;10;20;50,00;a b.png\r\n;;;;;\r\n",
    ),
    "CSV tabs": ("x.txt", (COLUMNS + "a b.png,,,cat,10,20,50,60").replace(",", "\t")),
    "CSV fractions": ("x.csv", COLUMNS + "a b.png,100,80,cat,.1,.25,.5,.75"),
    "CreateML Apple": ("x.json", [{"imagefilename": "a b.png", "annotation": [CENTRED]}]),
    "CreateML renamed": ("a b.json", [{"image": "old.png", "annotations": [CENTRED]}]),
    "Edge Impulse info": (
        "info.labels",
        {
            "version": 1,
            "files": [{"path": "a b.png", "category": "split", "boundingBoxes": [EDGE]}],
        },
    ),
    "VIA 1": ("x.json", via(numbered=True)),
    "VIA project": ("x.json", {"_via_settings": {}, "_via_img_metadata": via()}),
    "VIA check boxes": (
        "x.json",
        via(attributes={"kind": {"cat": True, "dog": False}, "note": ""}),
    ),
    "VIA two attributes": ("x.json", via(attributes={"name": "Tom", "type": "cat"})),
    "VIA circle": ("x.json", via({"name": "circle", "cx": 30, "cy": 40, "r": 20})),
    "VIA polygon": (
        "x.json",
        via({"name": "polygon", "all_points_x": [10, 50, 20], "all_points_y": [20, 30, 60]}),
    ),
    "VIA table": (
        "x.csv",
        table(
            ["#filename", "region_count", "region_shape_attributes", "region_attributes"],
            ["a b.png", "1", RECT, {"animal": "cat"}],
        ),
    ),
    "Label Studio upload": ("x.json", task(done(PERCENT | CAT), predictions=[WRONG])),
    "Label Studio local": (
        "x.json",
        task(done(PERCENT | CAT), image="/data/local-files/?d=home/me/a%20b.png"),
    ),
    "Label Studio turned": ("x.json", task(done(PERCENT | CAT | {"x": 50, "rotation": 90}))),
    "Label Studio label apart": ("x.json", task(done(PERCENT, PERCENT | {"labels": ["cat"]}))),
    "Label Studio polygon": (
        "x.json",
        task(done({"points": [[10, 25], [50, 30], [20, 75]], "polygonlabels": ["cat"]})),
    ),
    "Label Studio latest": (
        "x.json",
        task(done(PERCENT | CAT, updated_at="2025"), WRONG | {"updated_at": "2024"}),
    ),
    "Label Studio predictions": ("x.json", task(predictions=[done(PERCENT | CAT)])),
    "Label Studio min": ("x.json", [{"image": "s3://b/a b.png", "box": [PERCENT | CAT | SIZE]}]),
    "Label Studio table": (
        "x.csv",
        table(
            ["annotation_id", "annotator", "image", "label"],
            ["1", "1", "/data/upload/1/0a1b2c3d-a b.png", [PERCENT | CAT | SIZE]],
        ),
    ),
    "KITTI": ("a b.txt", "cat 0 0 0 10 20 50 60" + " 0" * 7 + "\nDontCare" + " 1" * 14),
    "CVAT ellipse": (
        "x.xml",
        '<annotations><image name="a b.png"><ellipse label="cat" cx="30" cy="40" rx="20" ry="20"/>'
        "</image></annotations>",
    ),
}


def read(folder, name, content):
    save_picture(folder / "a b.png")
    save_text(folder / "classes.txt", "cat")
    save_text(folder / name, content if isinstance(content, str) else json.dumps(content))
    return read_dataset(folder)


@pytest.mark.parametrize("way", SAVED)
def test_the_same_box(tmp_path, way):
    data = read(tmp_path, *SAVED[way])
    assert way.startswith(data.format)
    assert objects_in(data.split()) == [[("cat", BOX)]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.csv", COLUMNS + 'a b.png,100,80,cat,10,20,"1,050",60', "line 2: is '1,050' thousands"),
        ("x.csv", COLUMNS + "a b.png,100,80,cat,10,5,20,50,60", "line 2: 9 cells"),
        ("x.csv", COLUMNS + "a b.png,100,80,cat,10,20", "line 2: expected a number"),
        ("x.csv", COLUMNS + "a b.png,100,80,,10,20,50,60", "line 2: no class"),
        ("x.json", via(attributes={"colour": "red", "kind": "cat"}), "any of .* colour, kind"),
        ("a b.txt", "0 .3 .5 .4 .5\n#DIV/0! .3 .5 .4 .5", "line 2: expected a number"),
        ("train.csv", "", "train.csv is empty"),
        ("x.json", via({"name": "rect", "x": 1}), "region 1: the rect lacks"),
        ("x.json", task(done(PERCENT | CAT | {"x": "left"})), "a b.png: Expected `float"),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_what_is_ambiguous_or_broken_is_named(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, name, content)


def test_open_images_names_its_classes_and_groups(tmp_path):
    save_text(tmp_path / "class-descriptions-boxable.csv", "/m/0b,Dog\n/m/0a,Cat")
    rows = "a b,/m/0a,.1,.5,.25,.75,0\na b,/m/0a,0,1,0,1,1"
    data = read(
        tmp_path, "validation-bbox.csv", f"ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\n{rows}"
    )
    assert objects_in(data.split("val")) == [[("Cat", BOX), ("Cat", [0, 0, 100, 80])]]
    assert data.split().samples[0].objects["crowd"].tolist() == [False, True]
    assert data.problems == []


def test_tasks_that_nobody_finished_are_not_background(tmp_path):
    for name in "bcd":
        save_picture(tmp_path / f"{name}.png")
    tasks = task(done(PERCENT | CAT)) + task(done(), image="b.png")
    tasks += task(done(was_cancelled=True), image="c.png") + task(
        image="d.png", predictions=[WRONG]
    )
    data = read(tmp_path, "x.json", tasks)
    assert objects_in(data.split()) == [[("cat", BOX)], []]
    assert [problem.kind for problem in data.problems] == ["no labels"] * 2
