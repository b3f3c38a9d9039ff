import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

from tests.samples import QUICK_WORDS, save_picture, save_text, voc_text


def read(name):
    return json.loads(Path(name).read_text())


@pytest.mark.parametrize("family", ["picodet", "ppyolo"])
def test_help_imports_nothing_heavy(family):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", family, "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "predict" in done.stdout and not imported & {"numpy", "cv2", "paddle"}


def test_one_class_keeps_its_name_from_training_to_an_export(command):
    name = "<b>fire</b> 火"
    for index in range(4):
        save_picture(Path(f"data/{index}.jpg"))
        save_text(
            Path(f"data/{index}.xml"), voc_text([(name.replace("<", "&lt;"), [10, 20, 50, 60])])
        )
    status, output, errors = command("train", "data", *QUICK_WORDS, "--epochs=1")
    assert (
        status == 0
        and "picodet export runs/train/best.safetensors" in output
        and "at rate" in errors
    )
    assert command("eval", "runs/train", "data")[0] == 0
    page = Path("runs/eval/report.html").read_text()
    assert "&lt;b&gt;fire" in page and "<b>fire" not in page and "http:" not in page
    Path("data").rename("moved")
    assert (
        command("export", "runs/train/best.safetensors", "--format=onnx")[1].strip()
        == "runs/export/model.onnx"
    )
    assert (
        command("predict", "runs/export", "moved/0.jpg", "--threshold=0", "--json=found.json")[0]
        == 0
    )
    assert {row["label"] for row in read("found.json")[0]["detections"]} == {name}


def test_eval_writes_figures_and_results_in_the_datas_ids(command, onnx_export, shapes, trained):
    status, output, _ = command("eval", onnx_export, shapes, "--json=e.json", "--detections=d.json")
    assert status == 0 and "triangle" in output and not Path("runs").exists()
    assert read("e.json")["AP"] == pytest.approx(trained.ap, abs=1e-3)
    assert {row["category_id"] for row in read("d.json")} == {1, 2, 3}
    assert {row["image_id"] for row in read("d.json")} == set(range(1, 13))


def test_unlabelled_pictures_give_a_results_file_alone(command, onnx_export, shapes):
    content = read(shapes / "annotations/val.json")
    del content["annotations"]
    Path("test-dev.json").write_text(json.dumps(content))
    status, output, _ = command(
        "eval", onnx_export, "test-dev.json", "--images", shapes / "val", "--detections=d.json"
    )
    assert status == 0 and "no labels" in output and len(read("d.json")) > 12


def test_one_unreadable_file_loses_nothing_else(command, onnx_export, picture):
    for name in ("in/a/x.jpg", "in/b/x.jpg", "in/b/x.png"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(picture, name)
    Path("in/a/broken.jpg").write_bytes(picture.read_bytes()[:900])
    status, _, errors = command("predict", onnx_export, "in", "--json=found.json", "--out=in")
    assert status == 2 and "broken.jpg" in errors and len(read("found.json")) == 3
    assert sorted(path.name for path in Path("in/b").glob("x*")) == [
        "x-2.jpg",
        "x-2.png",
        "x.jpg",
        "x.png",
    ]
    assert Path("in/a/x.jpg").read_bytes() == picture.read_bytes()


def test_a_video_gives_a_drawn_video_and_numbered_frames(command, onnx_export, picture):
    writer = cv2.VideoWriter("clip.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 7, (360, 300))
    for _ in range(4):
        writer.write(cv2.imread(str(picture)))
    writer.release()
    assert command("predict", onnx_export, "*.mp4", "--json=found.json", "--out=out")[0] == 0
    assert [row["frame"] for row in read("found.json")] == [0, 1, 2, 3]
    drawn = cv2.VideoCapture("out/clip.mp4")
    assert (drawn.get(cv2.CAP_PROP_FRAME_COUNT), drawn.get(cv2.CAP_PROP_FPS)) == (4, 7)


def test_check_bench_and_models(command, shapes, onnx_export):
    assert command("check", shapes, "--json=c.json", "--out=out")[0] == 0
    assert (read("c.json")["images"], read("c.json")["problems"]) == (76, []) and Path(
        "out/sheet.jpg"
    ).exists()
    assert command("bench", onnx_export, "--runs=3", "--threads=1", "--json=b.json")[0] == 0
    [timing] = read("b.json")
    assert timing["threads"] == 1 and timing["milliseconds"]["network"].keys() == {"median", "p95"}
    assert "ppyolo-tiny-320" in command("models", family="ppyolo")[1]


def test_a_mistake_gives_one_message_and_status_2(command, onnx_export, trained, shapes, picture):
    for words, message in [
        (["train", "nowhere"], "no such file"),
        (["train", shapes, "--model=picodet-s-32"], "Did you mean 'picodet-s-320'"),
        (["train", shapes, "--model=ppyolo-tiny-320"], "Use the `ppyolo` command"),
        (["train", shapes, "--epochs=0"], "epochs"),
        (["train", shapes, "--set=paper.rate=1"], "no effect"),
        (["train", shapes, "--device=gpu"], "no GPU"),
        (["eval", onnx_export, shapes, "--split=test"], "no split 'test'"),
        (["eval", onnx_export, shapes, "--json", shapes / "annotations/val.json"], "is an input"),
        (["predict", onnx_export, picture, "--json", picture], "is an input"),
        (["predict", onnx_export, picture, "--threshold=40"], "from 0 to 1"),
        (["predict", onnx_export, picture, "--device=gpu"], "onnxruntime-gpu"),
        (["predict", "model.onnx", picture], "no such file"),
        (["export", onnx_export, "--format=lite"], "already an export"),
        (["export", trained.best, "--format=onxx"], "Did you mean 'onnx'"),
        (["export", trained.best, "--format=ncnn", "--nms"], "--nms"),
    ]:
        status, output, errors = command(*words)
        assert (status, output) == (2, "") and message in errors.splitlines()[-1], words


def test_a_name_that_the_terminal_cannot_show_is_escaped(tmp_path):
    save_picture(tmp_path / "a.jpg")
    save_text(tmp_path / "a.xml", voc_text([("猫", (9, 9, 50, 50))]))
    line = [sys.executable, "-m", "picodet", "check", ".", "--json=check.json"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert b"\\u732b" in subprocess.check_output(line, cwd=tmp_path, env=environment)


def test_an_empty_config_is_no_model(command, few_shapes):
    save_text(Path("empty.yml"), "")
    status, _, errors = command("train", few_shapes, "--model=empty.yml")
    assert status == 2 and "empty.yml: a config is" in errors
