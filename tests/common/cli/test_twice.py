"""Each command, run twice into one place, with the user's edits in between."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest

import picodet
from ppcommon.data.reading import read_dataset
from ppcommon.inference import eval_job
from ppcommon.ledger import LEDGER
from ppcommon.runtime.pipeline import Pipeline
from tests.samples import QUICK, QUICK_WORDS, objects_in, save_frames, save_text

STORED = Path(__file__).parents[2] / "stored"
MODEL = [STORED / "version-1.onnx", "--threads=1", "--runtime=onnxruntime"]
TRAIN = [*QUICK_WORDS, "--threads=1"]


def visible(folder="."):
    files = (file for file in Path(folder).rglob("[!.]*") if file.is_file())
    return {file.as_posix(): file.read_bytes() for file in files}


def edit(name):
    with Path(name).open("ab") as file:
        file.write(b"\n")


def pictures(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(name, cv2.imread(str(STORED / "shapes.png")))


def save_video(name, frames, codec="mp4v"):
    save_frames(
        name, np.random.default_rng(0).integers(0, 256, (frames, 64, 96, 3), np.uint8), codec
    )


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("eval MODEL DATA --json=a.json", "a.json"),
        ("eval MODEL DATA --detections=a.json", "a.json"),
        ("eval MODEL DATA --out=out", "out/report.html"),
        ("check DATA --json=a.json", "a.json"),
        ("check DATA --out=out", "out/sheet.jpg"),
        ("bench MODEL --runs=1 --json=a.json", "a.json"),
        ("predict MODEL a.jpg --json=a.json", "a.json"),
        ("predict MODEL a.jpg --labels=coco --out=out", "out/labels.json"),
    ],
)
def test_an_edited_output_is_refused_before_any_work(
    line, output, command, few_shapes, monkeypatch
):
    pictures("a.jpg")
    meanings = {"MODEL": MODEL, "DATA": [few_shapes]}
    words = [each for word in line.split() for each in meanings.get(word, [word])]
    assert command(*words)[0] == 0
    first = visible()
    assert command(*words)[0] == 0 and visible().keys() == first.keys()
    edit(output)
    before = visible()
    for owner, work in (
        (Pipeline, "preprocess"),
        (eval_job, "evaluate"),
        (type(picodet.CALLS), "check"),
    ):
        monkeypatch.setattr(owner, work, lambda *_, **__: pytest.fail("the work began"))
    status, _, errors = command(*words)
    assert status == 2 and f"{output} has been changed" in errors and visible() == before


def test_import_replaces_neither_a_users_file_nor_a_runs(command):
    save_text(Path("mine.safetensors"), "mine")
    save_text(Path("run/config.yml"), "")
    for out, message in (("mine", "is already there"), ("run/best", "belongs to a training run")):
        words = ["import", "w.pdparams", "--model=picodet-s-320", f"--out={out}.safetensors"]
        assert message in command(*words)[2]


def test_a_corrected_prelabel_stays_the_one_that_training_reads(command):
    pictures(*(f"data/images/{name}.jpg" for name in "abcd"))
    save_text(Path("data/labels/d.txt"), "")  # the user's own, of a background
    words = ["predict", *MODEL, "data/images", "--labels=yolo", "--out=data"]
    assert command(*words)[0] == 0
    names = Path("data/labels/classes.txt").read_text()
    save_text(Path("data/labels/classes.txt"), f"{names}star\n")
    save_text(Path("data/labels/a.txt"), "3 0.5 0.5 0.5 0.5\n")
    save_text(Path("data/labels/b.txt"), "")
    before = visible()
    status, _, errors = command(*words, "--threshold=0.03")
    after = visible()
    assert status == 0 and "Kept data/labels/classes.txt, data/labels/a.txt" in errors
    changed = {name for name in after if after[name] != before[name]}
    assert changed == {"data/labels/c.txt", "data/least-sure.csv"}
    a, b, _, d = objects_in(read_dataset("data").split())
    assert ([name for name, _ in a], b, d) == (["star"], [], [])
    assert "YOLO labels of your own" in command(*words, "--labels=coco")[2]

    save_text(Path("data/labels/classes.txt"), f"star\n{names}")
    assert "lists other classes" in command(*words)[2]


def test_two_pictures_never_share_a_label(command):
    pictures("in/images/a.jpg", "in/images/a.png")
    status, _, errors = command("predict", *MODEL, "in", "--labels=yolo", "--out=in")
    assert status == 2 and "would share" in errors and len(visible()) == 2


@pytest.mark.parametrize("out", ["out", "in"])
def test_drawings_keep_edits_and_do_not_pile_up(out, command):
    pictures("in/a.jpg")
    save_video("in/clip.mp4", 2)
    sources, words = visible(), ["predict", *MODEL, "in", "--out", out]
    assert command(*words)[0] == command(*words)[0] == 0
    drawn = visible().keys() - sources.keys()
    assert len(drawn) == 2
    for name in drawn:
        edit(name)
    before = visible()
    assert "Kept" in command(*words)[2] and command(*words)[0] == 0
    assert before.items() <= visible().items() and len(visible()) == len(before) + 2


@contextmanager
def room_for(size):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(("source", "short"), [("a.jpg", 99), ("a.mp4", 300), ("a.mp4", 20_000)])
@pytest.mark.posix
def test_a_full_disk_is_an_error_and_keeps_the_earlier_output(source, short, command):
    pictures("a.jpg")
    save_video("a.mp4", 20)
    words = ["predict", *MODEL, source, "--out=out"]
    assert command(*words)[0] == 0
    before = visible()
    with room_for(Path("out", source).stat().st_size - short):
        status, _, errors = command(*words)
    assert status == 2 and f"out/{source}" in errors.splitlines()[-1] and visible() == before
    assert not list(Path("out").glob(".*partial*"))


def test_skipped_sources_are_reported(command):
    pictures("in/a.jpg")
    save_text(Path("in/b.heic"), "")
    save_text(Path("in/c.flv"), "")
    for source in ("in", "in/*"):
        status, _, errors = command("predict", *MODEL, source, "--json=found.json")
        assert status == 0 and "in/b.heic: HEIC" in errors and "in/c.flv: '.flv'" in errors


def test_a_video_that_ends_early_is_an_error_after_its_frames(command):
    save_video("a.avi", 20, "MJPG")
    words = ["predict", *MODEL, "a.avi", "--json=found.json"]
    assert command(*words)[::2] == (0, "")
    whole = Path("a.avi").read_bytes()
    Path("a.avi").write_bytes(whole[: len(whole) // 2])
    status, _, errors = command(*words)
    read = len(json.loads(Path("found.json").read_text()))
    assert status == 2 and 0 < read < 20 and f"after {read} of its 20 frames" in errors


@pytest.mark.linux
def test_names_need_not_be_utf8(command):
    pictures("a.jpg")
    save_video("a.mp4", 2)
    Path("in").mkdir()
    for suffix in ("jpg", "mp4"):
        Path(f"a.{suffix}").rename(f"in/caf\udce9.{suffix}")
    status, output, _ = command("predict", *MODEL, "in", "--json=found.json", "--out=out")
    assert status == 0 and "in/caf%E9.mp4 frame 1" in output
    assert visible("out").keys() == {"out/caf\udce9.jpg", "out/caf\udce9.mp4"}


def test_a_users_config_stays(command, few_shapes):
    save_text(Path("out/config.yml"), "base: picodet-s-320")
    for extra, message in (([], "is already there"), (["--resume"], "no run to resume")):
        status, _, errors = command("train", few_shapes, *TRAIN, "--out=out", *extra)
        assert status == 2 and message in errors
        assert [file.name for file in Path("out").iterdir()] == ["config.yml"]


@pytest.mark.parametrize("name", ["train", "search", "pretrain"])
def test_resuming_where_there_is_no_run_creates_nothing(name, command, few_shapes):
    Path("empty").mkdir()
    for out in (["--out=runs/trian"], ["--out=empty"], []):
        status, _, errors = command(name, few_shapes, "--resume", *out)
        assert status == 2 and "no run to resume" in errors
    assert list(Path().rglob("*")) == [Path("empty")]


@pytest.mark.parametrize("recorded", [True, False], ids=["recorded", "as 0.1.0 left it"])
def test_a_run_killed_in_its_first_epoch_starts_again_and_a_copy_resumes(
    recorded, command, few_shapes
):
    def kill(epoch):
        raise KeyboardInterrupt

    def forget():
        if not recorded:
            Path("run", LEDGER).unlink()

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("ppcommon.training.trainer.Trainer._save", kill)
        picodet.train(few_shapes, out="run", threads=1, **QUICK)
    forget()
    words = ["train", few_shapes, *TRAIN, "--epochs=2", "--resume"]
    status, _, errors = command(*words, "--out=run", "--minutes=0.00001")
    assert status == 0 and "starts again" in errors
    forget()
    shutil.copytree("run", "copy")
    edit("copy/config.yml")  # which a resumed run does not write
    status, _, errors = command(*words, "--out=copy")
    assert status == 0 and "Resuming after epoch 1" in errors
    edit("copy/history.csv")
    assert "history.csv has been changed" in command(*words, "--out=copy")[2]


def test_an_edit_during_a_run_stays_and_the_run_goes_on(few_shapes, tmp_path):
    def note(epoch):
        if epoch.number == 2:
            save_text(tmp_path / "history.csv", "mine")

    options = QUICK | {"epochs": 3, "threads": 1}
    run = picodet.train(few_shapes, out=tmp_path, callbacks=[note], **options)
    assert len(run.history) == 3 and (tmp_path / "history.csv").read_text() == "mine"


def test_a_read_only_working_folder_gets_one_message(command, few_shapes, monkeypatch):
    monkeypatch.setattr("os.access", lambda *_: False)  # permissions do not bind root
    for words in (["train"], ["check"], ["eval", *MODEL], ["predict", *MODEL]):
        status, output, errors = command(*words, few_shapes / ("val" * (words[0] == "predict")))
        assert (status, output) == (2, "") and "it is read-only" in errors
        assert len(errors.splitlines()) == 1
