"""Small data sets that are easy to misread. Each picture shows the same bolt and nut."""

import json
from pathlib import Path

import numpy as np
import pytest

import picodet
from ppcommon.errors import UserError
from ppcommon.runtime.media.pictures import read_picture
from tests.samples import objects_in

INPUTS = Path(__file__).parents[2] / "inputs"
CASES = json.loads((INPUTS / "expected.json").read_text())
BOLT, NUT = [8, 6, 24, 30], [36, 12, 56, 36]
STOPS = {
    "labelme_embedded": "only inside the label files",
    "zip": "Unpack it",
    "pictures_from_neighbour": "pictures .* were not found",
}
OBJECTS = {
    "labelme_circles": [("bolt", BOLT), ("nut", [36, 14, 56, 34])],
    "visdrone": [("pedestrian", BOLT), ("car", NUT)],
}
BACKGROUNDS = {"background_folder": 2, "empty_label_files": 2}
PROBLEMS = {
    "voc_unlisted_class": ["unlisted class"],
    "duplicate_rows": ["repeated box"] * 4,
    "createml_stray_xml": ["empty labels"],
    "missing_namesake": ["missing picture"],
}


@pytest.mark.parametrize("name", [name for name in CASES if name not in STOPS])
def test_a_case_gives_its_right_values(name):
    case = CASES[name]
    found = picodet.check(INPUTS / case["data"])
    facts = found.to_dict()
    facts["splits"] = {split: counts["images"] for split, counts in facts["splits"].items()}
    for key in ("images", "boxes", "classes", "splits"):
        assert facts[key] == case[key]
    pictures = [objects for split in found.data.splits.values() for objects in objects_in(split)]
    assert pictures.count([]) == BACKGROUNDS.get(name, 0)
    assert all(
        each == OBJECTS.get(name, [("bolt", BOLT), ("nut", NUT)]) for each in pictures if each
    )
    # The pictures are copies of each other.
    kinds = [p.kind for p in found.data.problems if p.kind != "shared between splits"]
    assert kinds == PROBLEMS.get(name, [])


@pytest.mark.parametrize("name", STOPS)
def test_a_case_that_cannot_be_read_says_why(name):
    with pytest.raises(UserError, match=STOPS[name]):
        picodet.check(INPUTS / CASES[name]["data"])


def test_both_objects_stand_out_in_each_deep_picture():
    for sample in picodet.check(INPUTS / "deep_pictures").data.split().samples:
        picture = read_picture(sample.path)[0].astype(int)
        for x1, y1, x2, y2 in (BOLT, NUT):
            assert np.abs(picture[y1:y2, x1:x2] - picture[0, 0]).mean() > 40, sample.path
