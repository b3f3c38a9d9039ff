import shutil

import numpy as np
import pytest
from PIL import Image

import picodet
from ppcommon.data.reading import read_dataset
from ppcommon.files import write_json
from ppcommon.ledger import LEDGER
from ppcommon.runtime.media.pictures import read_picture
from tests.samples import objects_in, save_picture, save_text, voc_text

BOX = [10, 20, 50, 60]


def labelled(folder, name, objects, stated=(80, 100), size=(80, 100)):
    save_text(folder / f"{name}.xml", voc_text(objects, stated))
    return save_picture(folder / f"{name}.jpg", size)


def test_each_repair_names_its_file_and_object(tmp_path):
    labelled(tmp_path, "a", [("cat", BOX), ("cat", [5, 5, 5, 9]), ("Cat", [90, 70, 130, 80])])
    cut = labelled(tmp_path, "b", [("cat", BOX)])
    cut.write_bytes(cut.read_bytes()[:2000])
    labelled(tmp_path, "c", [("cat", BOX)]).unlink()
    save_picture(tmp_path / "d.jpg")
    labelled(tmp_path, "e", [])
    found = picodet.check(tmp_path)
    assert objects_in(found.data.split()) == [[("cat", BOX), ("Cat", [90, 70, 100, 80])], []]
    problems = {
        (problem.kind, problem.file[-5:]): problem.detail for problem in found.data.problems
    }
    assert (
        "object 2" in problems["dropped box", "a.xml"]
        and "object 3" in problems["clipped box", "a.xml"]
    )
    expected = {
        ("unreadable picture", "b.jpg"),
        ("missing picture", "c.xml"),
        ("no labels", "d.jpg"),
    }
    assert expected | {("names differ in case", "a.xml")} <= problems.keys()
    assert (found.to_dict()["images"], found.to_dict()["boxes"]) == (2, 2)


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("drawn", ["as stored", "upright"])
def test_boxes_stay_on_their_objects_under_exif(tmp_path, orientation, drawn):
    pixels = np.zeros((80, 100, 3), np.uint8)
    pixels[8:32, 16:56] = 255
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(pixels).save(tmp_path / "a.jpg", exif=exif, quality=95)
    ys, xs = np.nonzero(read_picture(tmp_path / "a.jpg")[0][:, :, 0] > 127)
    upright = [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]
    box, size = (upright, (100, 80)) if drawn == "upright" else ([16, 8, 56, 32], (80, 100))
    save_text(tmp_path / "a.xml", voc_text([("a", box)], size))
    assert objects_in(read_dataset(tmp_path).split()) == [[("a", upright)]]


def test_a_picture_shrunk_after_labelling(tmp_path):
    labelled(tmp_path, "a", [("cat", [40, 80, 200, 240])], stated=(320, 400))
    labelled(tmp_path, "b", [("cat", BOX)], stated=(320, 400))
    data = read_dataset(tmp_path)
    assert objects_in(data.split())[0] == [("cat", BOX)]
    assert [problem.kind for problem in data.problems] == ["scaled boxes", "ambiguous size"]


def test_a_copy_in_two_splits_is_found(tmp_path):
    original, copy = (
        labelled(tmp_path / split, split, [("cat", BOX)]) for split in ("train", "val")
    )
    shutil.copy(original, copy)
    assert [problem.kind for problem in picodet.check(tmp_path).data.problems] == [
        "shared between splits"
    ]


def test_advice_on_small_objects_and_long_pictures(tmp_path):
    labelled(tmp_path / "small", "a", [("ball", [0, 0, 12, 12])], (1080, 1920), (1080, 1920))
    labelled(tmp_path / "long", "a", [("word", [0, 0, 300, 100])], (208, 832), (208, 832))
    assert "Try --size 1280" in picodet.check(tmp_path / "small").advice()[0]
    assert "--size 160x640" in picodet.check(tmp_path / "long").advice()[0]
    assert picodet.check(tmp_path / "long", size="224x832").advice() == []


def test_one_box_with_two_classes_is_no_repeat(tmp_path):
    labelled(tmp_path, "a", [("cat", BOX), ("pet", BOX), ("cat", BOX)])
    assert objects_in(read_dataset(tmp_path).split()) == [[("cat", BOX), ("pet", BOX)]]


def test_hidden_files_are_reported_but_not_our_own_records(tmp_path):
    labelled(tmp_path, "a", [("cat", BOX)])
    write_json(tmp_path / ".mine.json", [])
    passed_over = str(picodet.check(tmp_path).to_dict()["passed_over"])
    assert ".mine.json" in passed_over and LEDGER not in passed_over
