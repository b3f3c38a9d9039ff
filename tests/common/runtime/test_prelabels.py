import csv
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

import picodet
from ppcommon.data.reading import read_dataset
from ppcommon.runtime.media.frame_names import frame_name, frame_of, video_of
from ppcommon.runtime.prelabels.thinning import Thinning
from tests.samples import objects_in, save_frames, save_text, voc_text

STORED = Path(__file__).parents[2] / "stored"
MODEL = [STORED / "version-1.onnx", "--threads=1", "--runtime=onnxruntime"]
SHAPES = cv2.resize(cv2.imread(str(STORED / "shapes.png")), (360, 300))
VIEWS = [SHAPES, SHAPES[::-1].copy(), SHAPES[:, ::-1].copy(), SHAPES[::-1, ::-1].copy()]
KINDS = ["yolo", "coco", "voc"]


@pytest.fixture(scope="module")
def model():
    return picodet.load(MODEL[0], threads=1, runtime="onnxruntime")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, picture=SHAPES):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(cv2.imencode(Path(name).suffix.lower(), picture)[1])


def labels_in(*where):
    split = read_dataset(*where).split()
    return dict(zip((Path(s.path).name for s in split.samples), objects_in(split), strict=True))


def names_in(folder):
    return sorted(path.name for path in Path(folder).glob("[!.]*"))


@pytest.mark.parametrize("kind", KINDS)
def test_the_folder_is_a_flat_data_set_that_can_be_moved(kind, model):
    for name, view in zip(("a/0.png", "b/0.png", "classes.JPG", "火 1.bmp"), VIEWS, strict=True):
        save(f"in/{name}", view)
    save_frames("in/test.mkv", [view for view in VIEWS[:2] * 2 for _ in range(3)], "FFV1")
    written = model.predict("in", labels=kind, out="out")
    assert (
        repr(written) == "PreLabels(out, 6 pictures)" and not picodet.check(written).data.problems
    )
    assert labels_in("out", "in") == labels_in("out")
    shutil.rmtree("in")
    Path("out").rename("moved")
    labels = labels_in("moved")
    assert sorted(labels) == names_in("moved/images") and len(labels) == 6
    assert {"0.png", "火 1.png", frame_name("test", 0), frame_name("test", 3)} < labels.keys()
    for name, objects in labels.items():
        expected = model.predict(f"moved/images/{name}")
        assert sorted(label for label, _ in objects) == sorted(expected.labels)
        if not video_of(name):
            boxes = [box for _, box in objects]
            np.testing.assert_allclose(boxes, expected.boxes, atol=0.51 if kind == "voc" else 0.05)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("out", ["data", "data/pre"])
def test_labels_among_the_originals_go_to_their_own_copies(kind, out, model):
    save("data/a.png", VIEWS[1])
    save("data/photos/a.png")
    save("data/photos/b.png", VIEWS[2])
    for source in ("data/photos", "data"):
        model.predict(source, labels=kind, out=out)
    data = read_dataset("data")
    assert [Path(s.path).parent for s in data.split().samples] == [
        Path(out, "images").resolve()
    ] * 3
    assert {problem.kind for problem in data.problems} <= {"pre-labels"}


def test_the_layouts_have_what_the_labelling_tools_ask_for(model):
    save("in/a.png")
    for kind in KINDS:
        model.predict("in", labels=kind, out=kind)
    assert names_in("yolo") == ["classes.txt", "images", "labels", "least-sure.csv"]
    assert names_in("yolo/labels") == ["a.txt", "classes.txt"]
    assert {len(row.split(" ")) for row in Path("yolo/labels/a.txt").read_text().splitlines()} == {
        5
    }
    root = etree.parse("voc/labels/a.xml")
    assert (root.findtext("filename"), root.findtext("size/width")) == ("a.png", "360")
    assert all(side.text.isdigit() for side in root.iterfind("object/bndbox/*"))
    content = json.loads(Path("coco/labels.json").read_text())
    assert content["images"] == [{"id": 1, "file_name": "a.png", "height": 300, "width": 360}]
    assert all(row["segmentation"] == [] and row["iscrowd"] == 0 for row in content["annotations"])


@pytest.mark.parametrize("kind", KINDS)
def test_only_the_classes_asked_for_are_written(kind, model, command):
    save("a.png")
    name = max(model.predict("a.png").labels.tolist(), key=model.classes.index)
    assert model.classes.index(name) > 0
    for extra in ([], ["--classes", name]):  # the second run replaces the first
        assert command("predict", *MODEL, "a.png", "--labels", kind, "--out=out", *extra)[0] == 0
    assert read_dataset("out").classes == (name,)
    assert {label for label, _ in labels_in("out")["a.png"]} == {name}


@pytest.mark.parametrize("kind", ["yolo", "voc"])
def test_corrections_stay_with_their_pictures_through_later_rounds(kind, model):
    save("monday/a.png")
    save("tuesday/a.png", VIEWS[1])
    save_frames("monday/clip.mkv", VIEWS[:2], "FFV1")
    save_frames("tuesday/clip.mkv", VIEWS[2:], "FFV1")
    model.predict("monday", labels=kind, out="out")
    mine = {
        "yolo": "0 0.5 0.5 0.5 0.5\n",
        "voc": voc_text([(model.classes[0], [90, 75, 270, 225])], (300, 360)),
    }
    corrected = ["a.png", frame_name("clip", 1)]
    for name in corrected:
        label = Path("out/labels", name).with_suffix(".txt" if kind == "yolo" else ".xml")
        save_text(label, mine[kind])
    for sources in ("tuesday", ["tuesday", "monday"], "out/images"):
        written = model.predict(sources, 0.1, labels=kind, out="out")
        labels = labels_in("out")
        assert len(labels) == 6 and len(set(map(video_of, labels))) == 3
        assert all(labels[name] == [(model.classes[0], [90, 75, 270, 225])] for name in corrected)
        assert (cv2.imread("out/images/a.png") == SHAPES).all()
    assert sorted(path.name for path in written.least_sure) == sorted(labels.keys() - {*corrected})
    for other in {*KINDS} - {kind}:
        with pytest.raises(picodet.UserError, match=f"{kind.upper()} labels of your own"):
            model.predict("monday", labels=other, out="out")


def test_corrected_labels_keep_their_numbers_and_their_folders(model):
    save("in/one/a.png")
    save("in/b.png", VIEWS[1])
    save_text(Path("out/labels/classes.txt"), "\n".join(model.classes))
    save_text(Path("out/labels/one/a.txt"), "0 0.5 0.5 0.5 0.5\n")
    name = max(model.predict("in/b.png").labels.tolist(), key=model.classes.index)
    model.predict("in", classes=name, labels="yolo", out="out")
    labels = {key: {label for label, _ in value} for key, value in labels_in("out").items()}
    assert labels == {"a.png": {model.classes[0]}, "b.png": {name}}


def test_either_list_of_classes_may_grow_but_they_must_agree(model):
    save("a.png")
    model.predict("a.png", labels="yolo", out="out")
    save_text(Path("out/classes.txt"), "\n".join([*model.classes, "star"]))
    save_text(Path("out/labels/a.txt"), "3 0.5 0.5 0.5 0.5\n")
    assert labels_in("out")["a.png"][0][0] == "star"
    save_text(Path("out/classes.txt"), "\n".join(["star", *model.classes]))
    with pytest.raises(picodet.UserError, match="list different classes"):
        read_dataset("out")


def test_a_model_that_learned_an_added_class_labels_the_folder_again(model):
    save("a.png")
    save("b.png", VIEWS[1])
    model.predict("a.png", classes=model.classes[:2], labels="yolo", out="out")
    save_text(Path("out/labels/classes.txt"), "\n".join(model.classes))
    save_text(Path("out/labels/a.txt"), "2 0.5 0.5 0.5 0.5\n")
    model.predict("b.png", labels="yolo", out="out")
    assert Path("out/classes.txt").read_text().split() == list(model.classes)
    assert [label for label, _ in labels_in("out")["a.png"]] == [model.classes[2]]


@pytest.mark.parametrize("file", ["data.yaml", "obj.names", "labels/train/classes.txt"])
def test_new_labels_never_join_those_with_other_numbers(file, model):
    def list_classes(names):
        text = f"names: {list(names)}" if file == "data.yaml" else "\n".join(names)
        save_text(Path("data", file), text)

    save("data/images/train/a.png")
    save("data/images/train/b.png", VIEWS[1])
    save_text(Path("data/labels/train/a.txt"), "0 0.5 0.5 0.5 0.5\n")
    with pytest.raises(picodet.UserError, match=r"what the numbers in .*a.txt stand for"):
        model.predict("data/images", labels="yolo", out="data")
    list_classes(model.classes[::-1])
    with pytest.raises(picodet.UserError, match=f"{file} lists other classes"):
        model.predict("data/images", labels="yolo", out="data")
    assert not Path("data/labels/train/b.txt").exists()
    list_classes(model.classes)
    model.predict("data/images", labels="yolo", out="data")
    labels = labels_in("data")["b.png"]
    assert [label for label, _ in labels] == model.predict(VIEWS[1]).labels.tolist()


@pytest.mark.parametrize("namesake", ["a.png", "a.jpg"])
def test_a_deleted_pictures_label_does_not_pass_to_a_namesake(namesake, model):
    save("monday/a.png")
    save(f"tuesday/{namesake}", VIEWS[1])
    model.predict("monday", labels="yolo", out="out")
    save_text(Path("out/labels/a.txt"), "0 0.5 0.5 0.5 0.5\n")
    Path("out/images/a.png").unlink()
    [picture] = model.predict("tuesday", labels="yolo", out="out").least_sure
    assert picture.stem != "a"
    model.predict("monday", labels="yolo", out="out")
    assert labels_in("out")["a.png"] == [(model.classes[0], [90, 75, 270, 225])]


def test_a_label_beside_its_picture_is_kept_and_any_name_fits_in_xml(model):
    save("data/images/a.png")
    save("data/images/b\x01.png", VIEWS[1])
    save_text(Path("data/images/a.xml"), voc_text([("mine", [9, 9, 99, 99])], (300, 360)))
    model.predict("data/images", labels="voc", out="data")
    labels = labels_in("data")
    assert labels["a.png"] == [("mine", [9, 9, 99, 99])] and labels["b\x01.png"]


def test_a_later_run_adds_to_the_coco_file(model):
    for name, view in zip("abc", VIEWS, strict=False):
        save(f"{name}.png", view)
    model.predict(["a.png", "b.png"], labels="coco", out="out")
    first, name = labels_in("out"), model.classes[-1]
    with pytest.raises(picodet.UserError, match="No such file"):
        model.predict("typo.png", labels="coco", out="out")
    assert labels_in("out") == first
    model.predict(["b.png", "c.png"], classes=name, labels="coco", out="out")
    labels = labels_in("out")
    assert labels["a.png"] == first["a.png"] and labels["c.png"]
    assert labels["b.png"] == [each for each in first["b.png"] if each[0] == name] != first["b.png"]
    Path("out/images/a.png").unlink()
    model.predict("c.png", classes=name, labels="coco", out="out")
    data = read_dataset("out")
    assert data.classes == (name,) and not data.problems


def test_close_calls_are_listed_first_whichever_side_they_fall(model, command):
    save("in/b.png", np.full_like(SHAPES, 70))
    save("in/c.png")
    best = float(model.predict(SHAPES).scores[0])
    for threshold in (best - 0.01, best + 0.01):
        words = ["in", "--labels=voc", "--out=out", f"--threshold={threshold}", "--json=a.json"]
        assert "Correct c.png, b.png first" in command("predict", *MODEL, *words)[2]
        first, last = csv.DictReader(Path("out/least-sure.csv").read_text().splitlines())
        assert first["picture"] == "images/c.png" and float(first["doubt"]) > 0.9
        assert float(last["doubt"]) == 0 and bool(int(first["boxes"])) == (threshold < best)
        assert (
            json.loads(Path("a.json").read_text())[1]
            == model.predict("in/c.png", threshold).to_dict()
        )
    save_text(Path("out/least-sure.csv"), "ticked off")
    assert "least-sure-2.csv" in command("predict", *MODEL, *words)[2]
    assert not read_dataset("out").problems


def test_thinning_drops_noise_and_shake_and_keeps_a_small_newcomer():
    random, thinning = np.random.default_rng(0), Thinning()
    assert thinning.keeps(SHAPES, 0)
    for shift in range(1, 6):
        noisy = np.roll(SHAPES, shift, axis=0) + random.normal(5, 8, SHAPES.shape)
        assert not thinning.keeps(noisy.clip(0, 255).astype(np.uint8), shift)
    visited = cv2.rectangle(SHAPES.copy(), (20, 20), (31, 31), (255, 255, 255), -1)
    assert thinning.keeps(visited, 6) and not thinning.keeps(SHAPES, 7)
    thinning = Thinning()
    assert thinning.keeps(visited, 0) and thinning.keeps(SHAPES, 1)


def test_every_saves_frames_by_number_and_options_are_checked(model):
    save_frames("a.mkv", [SHAPES] * 7, "FFV1")
    model.predict(iter(["a.mkv", "none.jpg"]), labels="coco", every=3, out="out")
    assert list(map(frame_of, names_in("out/images"))) == [0, 3, 6]
    for source, options, message in [
        (SHAPES, {"labels": "voc"}, "written for files"),
        ("none.jpg", {"labels": "voc"}, "No such file"),
        ("a.mkv", {"labels": "vocs"}, "Did you mean 'voc'"),
        (SHAPES, {"out": "drawn"}, "go with `labels`"),
    ]:
        with pytest.raises(picodet.UserError, match=message):
            model.predict(source, **options)


@pytest.mark.parametrize("more, looked_at", [([], [0, 3]), (["--json=a.json"], [0, 1, 2, 3, 4])])
def test_frames_that_are_not_saved_are_looked_at_only_for_json(more, looked_at, command):
    for name in ("a.mkv", "b.mkv"):
        save_frames(name, [VIEWS[0]] * 3 + [VIEWS[1]] * 2, "FFV1")
    _, out, err = command("predict", *MODEL, "a.mkv", "b.mkv", "--labels=voc", "--out=out", *more)
    assert [int(line.split()[2][:-1]) for line in out.splitlines()] == looked_at * 2
    assert list(map(frame_of, names_in("out/images"))) == [0, 3] * 2
    assert "Saved 4 of 10 frames." in err


@pytest.mark.parametrize("kind", KINDS)
def test_a_folder_keeps_to_one_format_and_so_stays_a_data_set(kind, model):
    save("in/a.png")
    model.predict("in", labels=kind, out="out")
    for other in {*KINDS} - {kind}:
        with pytest.raises(picodet.UserError, match=f"earlier run.*--labels {kind}"):
            model.predict("out/images", 0.01, labels=other, out="out")
    assert len(labels_in("out")["a.png"]) == len(model.predict("in/a.png"))


@given(st.text("ab1._- ", min_size=1), st.integers(0, 10**8))
def test_a_frames_name_tells_its_video_after_an_upload_too(video, number):
    for prefix in ("", "0f3a9c1e-"):
        name = f"images/{prefix}{frame_name(video, number)}"
        assert (video_of(name), frame_of(name)) == (video, number)
    assert video_of("IMG_000123.jpg") is None


def test_results_show_themselves_briefly(model):
    save("a.png", cv2.resize(SHAPES, (1800, 1500)))
    found = model.predict("a.png", 0.001)
    assert len(found) > 20 and repr(found).startswith("Detections(a.png: ")
    assert max(len(repr(each)) for each in (found, model, model.card)) < 300
    shown = cv2.imdecode(np.frombuffer(found._repr_jpeg_(), np.uint8), cv2.IMREAD_COLOR)
    assert shown.shape == (533, 640, 3)
    Path("a.png").unlink()
    assert found._repr_jpeg_() is None
