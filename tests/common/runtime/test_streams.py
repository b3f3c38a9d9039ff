import json
import os
import select
import signal
import socket
import subprocess
import sys
import time
import traceback
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import picodet
from ppcommon.interruptions import interruptions
from ppcommon.runtime.media import streams
from ppcommon.urls import shown, without_secrets
from tests.samples import save_frames
from tests.servers import TOKEN, camera

STORED = Path(__file__).parents[2] / "stored"
MODEL = [STORED / "version-1.onnx", "--threads=1", "--runtime=onnxruntime"]
SHAPES = cv2.imread(str(STORED / "shapes.png"))
LONG = 1500  # frames: half a minute, which no test waits for


@pytest.fixture(scope="module")
def model():
    return picodet.load(MODEL[0], threads=2, runtime="onnxruntime")


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


def assert_no_secret(*texts):
    assert not [text for text in texts if "hunter" in str(text) or TOKEN in str(text)]


def readers():
    return [p for p in psutil.Process().children() if "stream_worker" in " ".join(p.cmdline())]


def whole(content, **headers):
    return content, {"Content-Length": len(content), **headers}


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("rtsp://me:secret@cam:554/one", "rtsp://cam:554/one"),
        ("http://secret@[::1]:80/a.jpg?key=secret#secret", "http://[::1]:80/a.jpg?***"),
        ("rtsp://cam/user=me_password=secret_channel=1.sdp", "rtsp://cam/user=***"),
        ("http://cam/logo@2x.png", "http://cam/logo@2x.png"),
        ("http://cam/a?mail=a@b&key=secret", "http://cam/a?***"),
        ("rtsp://me:12/secret@cam/one", "rtsp://***"),
        ("rtsp://me:secret.cam/one", "rtsp://***"),
        ("rtsp:/me:secret@cam/one", "rtsp:/cam/one"),
    ],
)
def test_a_url_is_shown_without_its_secrets(url, expected):
    assert shown(url) == shown(expected) == expected
    assert without_secrets(f"no '{url}'. {url}: no.") == f"no '{expected}'. {expected}: no."


def test_a_url_that_lacks_its_scheme_is_shown_without_its_password():
    assert without_secrets("me:se@cret@cam/one: no such file.") == "***@cam/one: no such file."
    for path in ("C:\\logo@2x.png", "C:/logo@2x.png", "set::a@b", "shots/12:30@home.jpg"):
        assert without_secrets(path) == path


@given(*[st.text("a1:@/?#=;&%[] ", max_size=5)] * 3)
def test_no_password_or_token_is_shown_whatever_is_around_it(before, after, query):
    assert_no_secret(shown(f"rtsp://me:{before}hunter{after}@cam:554/one?{query}{TOKEN}"))


def test_a_redirect_to_ftp_is_not_followed(model):
    with socket.create_server(("127.0.0.1", 0)) as ftp:
        moved = whole(b"", Location=f"ftp://127.0.0.1:{ftp.getsockname()[1]}/a.jpg")
        with (
            camera(files={"/a.jpg": moved}) as url,
            pytest.raises(picodet.UserError, match="not understood"),
        ):
            model.predict(url("/a.jpg"))
        assert not select.select([ftp], [], [], 0)[0]


def test_a_stream_that_is_cut_comes_back_and_keeps_its_secrets(command, monkeypatch):
    # At this level FFmpeg prints all that it sends. It would stay set in this process.
    talkative = os.environ | {"OPENCV_FFMPEG_LOGLEVEL": "56"}
    monkeypatch.setattr(subprocess, "Popen", partial(subprocess.Popen, env=talkative))
    visits = {1: repeat(SHAPES, 8), 2: repeat(SHAPES[:100], 8)}
    with camera(visits.get) as url:
        words = [url("/live"), "--json=found.json", "--out=out", "--reconnect=0.1"]
        status, output, errors = command("predict", *MODEL, *words)
    assert status == 2 and "did not come back in 0.1 s" in errors
    assert errors.count("Reconnecting") == 2 and errors.count("is back after") == 1
    rows = json.loads(Path("found.json").read_text())
    numbers = [row["frame"] for row in rows]
    assert numbers[0] == 0 and numbers == sorted(set(numbers)) and rows[0]["detections"]
    assert time.time() - 60 < rows[0]["time"] < rows[-1]["time"]
    [video] = Path("out").glob("127-0-0-1-*-live-????????-??????.mp4")
    assert cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FRAME_COUNT) == len(rows)
    files = [file for file in Path().rglob("*") if file.is_file()]
    assert_no_secret(output, errors, *files, *map(Path.read_bytes, files))
    assert not readers()


def test_a_slow_reader_gets_the_newest_frame_and_a_stall_is_a_cut(model, monkeypatch):
    monkeypatch.setattr(streams, "TIMEOUT", 1.5)
    frames = [np.full((48, 64, 3), 8 * number, np.uint8) for number in range(30)]
    sent = []

    def live(visit):
        yield from frames if visit == 1 else repeat(SHAPES, LONG)
        sent.append(True)
        yield from repeat(None, LONG)

    with camera(live) as url:
        results = model.stream(url("/live"))
        first = next(results)
        assert_no_secret(first, *(reader.cmdline() for reader in readers()))
        while not sent:
            time.sleep(0.05)
        seen = [first]
        for found in results:
            if found.size == SHAPES.shape[:2]:
                break
            seen.append(found)
        results.close()
    assert len(seen) < 10 and seen[-1].picture.mean() > 8 * 27 and not readers()
    assert seen[-1].frame == round((seen[-1].picture.mean() - first.picture.mean()) / 8)


@pytest.mark.parametrize(
    ("number", "words", "after"),
    [(signal.SIGINT, ["--out=out"], 3), (signal.SIGTERM, ["--out=out", "--labels=coco"], 1)],
)
@pytest.mark.posix
def test_stopping_leaves_whole_files(number, words, after, tmp_path):
    """The second is stopped while it waits for a frame."""
    program = "import signal as s, picodet.__main__ as m; s.signal(2, s.default_int_handler); exit(m.main())"
    frames = repeat(SHAPES, LONG) if after > 1 else chain(repeat(SHAPES, 8), repeat(None, LONG))
    with camera(lambda _: frames) as url:
        line = [sys.executable, "-c", program, "predict", *MODEL, url("/live"), "--json=a.json"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([*line, *words], cwd=tmp_path, text=True, **pipes) as process:
            assert all("frame" in process.stdout.readline() for _ in range(after))
            [reader] = psutil.Process(process.pid).children()
            process.send_signal(number)
            errors = process.communicate(timeout=8)[1]
    assert process.returncode == 130 and "Traceback" not in errors and not reader.is_running()
    rows, out = json.loads((tmp_path / "a.json").read_text()), tmp_path / "out"
    assert len(rows) >= after and not list(tmp_path.rglob(".*partial*"))
    if after > 1:
        video = cv2.VideoCapture(str(next(out.glob("*.mp4"))))
        assert video.get(cv2.CAP_PROP_FRAME_COUNT) == len(rows)
    else:
        [picture] = json.loads((out / "labels.json").read_text())["images"]
        assert (out / "images" / picture["file_name"]).exists()
        assert_no_secret(picture, errors)


def test_an_interruption_waits_for_what_is_being_written():
    steps = []
    with pytest.raises(KeyboardInterrupt), interruptions() as interruption:
        with interruption.ending_the_work():
            with interruption.held():
                signal.raise_signal(signal.SIGTERM)
                steps.append("written")
            steps.append("the next frame")
        signal.raise_signal(signal.SIGTERM)
        steps.append("closed")
    assert steps == ["written", "closed"] and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_file_behind_a_url_ends_and_loses_no_frame(model, tmp_path, monkeypatch):
    video = save_frames(tmp_path / "a.avi", [SHAPES] * 12, "MJPG").read_bytes()
    indexed_last = save_frames(tmp_path / "a.mp4", [SHAPES] * 12).read_bytes()
    files = {"/p": whole((STORED / "shapes.png").read_bytes()), "/v": whole(video)}
    files |= {"/unmeasured.avi": (video, {}), "/unmeasured.mp4": (indexed_last, {})}
    files["/half"] = video[: len(video) // 2], {}
    with camera(files=files) as url:
        found = model.predict(url("/p"))
        assert found.to_dict()["detections"] == model.predict(SHAPES).to_dict()["detections"]
        assert found.frame is None and found.draw().size == (160, 120)
        for path in ("/v", "/unmeasured.avi", "/unmeasured.mp4"):
            rows = [(found.frame, found.time) for found in islice(model.stream(url(path)), 99)]
            assert rows == [(number, None) for number in range(12)]
        with pytest.raises(picodet.UserError, match="ends early"):
            list(islice(model.stream(url("/half")), 99))
        with pytest.raises(picodet.UserError, match="is a video"):
            model.predict(url("/v"))


def test_a_list_of_results_takes_no_live_source(model):
    visits = {1: repeat(SHAPES, 50)}
    with camera(visits.get) as url, pytest.raises(picodet.UserError, match="is live"):
        model.predict([SHAPES, url("/live")], reconnect=0)
    assert not readers()


def test_a_stream_that_states_a_length_gets_a_dated_video_too(command, tmp_path):
    video = save_frames(tmp_path / "a.avi", [SHAPES] * 3, "MJPG").read_bytes()
    with camera(files={"/piece": (video, {})}) as url:
        assert command("predict", *MODEL, url("/piece"), "--out=out")[0] == 0
    assert list(Path("out").glob("*-piece-????????-??????.mp4"))


def test_each_failure_is_named_and_keeps_the_secrets(model):
    picture = (STORED / "shapes.png").read_bytes()
    files = {"/page": whole(b"<html>"), "/junk": whole(b"junk" * 99), "/half": whole(picture[:999])}
    files["/cut"] = picture[:999], {"Content-Length": len(picture)}
    with camera(files=files) as url, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        closed = f"me:hunter2@127.0.0.1:{deaf.getsockname()[1]}/a?token={TOKEN}"
        for source, message in [
            (url("/page", "hunter3"), "401 Unauthorized"),
            (url("/none"), "404 Not Found"),
            (url("/page"), "a page of text"),
            (url("/junk"), r"/junk\?\*\*\*: not a readable video"),
            (url("/half"), r"/half\?\*\*\*: the picture is cut short"),
            (url("/cut"), "download was cut short"),
            (f"http://{closed}", "refused"),
            (f"RTSP://{closed}", "refused"),
            (f"gopher://{closed}", "begins with one of rtsp"),
            (f" rtsp://{closed}", "no pictures or videos there"),
            ("rtsp://me:hunter#2@127.0.0.1/a", "%23"),
        ]:
            with pytest.raises(picodet.UserError, match=message) as caught:
                list(model.stream(source))
            assert_no_secret(repr(caught.value), *traceback.format_exception(caught.value))


def test_a_misplaced_url_keeps_its_secrets(command, capfd):
    url = f"rtsp://me:hunter2@127.0.0.1/a?token={TOKEN}"
    for words in (
        [url, "a.jpg"],
        [*MODEL, "a.jpg", "--classes", "disc", url],
        [*MODEL, "a.jpg", "--out", url],
    ):
        status, *texts = command("predict", *words)
        assert status == 2
        assert_no_secret(*texts, *Path().rglob("*"))
    for words in (["a.jpg", "--agnostic", url], ["a.jpg", "--threshold", url]):
        with pytest.raises(SystemExit):
            command("predict", *MODEL, *words)
        errors = capfd.readouterr().err
        assert "rtsp://127.0.0.1/a?***" in errors
        assert_no_secret(errors)


def test_stream_takes_any_iterable_and_asks_for_no_more_than_it_needs(model, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), SHAPES)
    (tmp_path / "empty").mkdir()
    given, errors = [], []

    def sources():
        others = Image.open(tmp_path / "a.png"), tmp_path / "empty", tmp_path, None
        for source in chain([SHAPES], others, repeat(SHAPES)):
            given.append(source)
            yield source

    results = model.stream(sources(), on_error=errors.append)
    assert not given
    counts = [len(found) for found in islice(results, 4)]
    assert counts == [len(model.predict(SHAPES))] * 4 and (len(given), len(errors)) == (6, 2)
    for several, count in [
        (SHAPES, 1),
        (np.stack([SHAPES] * 2), 2),
        ([SHAPES, tmp_path], 2),
        (tmp_path.glob("*.png"), 1),
    ]:
        assert len(list(model.stream(several))) == count


def test_the_example_counts_each_object_once(tmp_path, capsys):
    pytest.importorskip("norfair", reason="the example's tracker is in the `dev` extra")
    from examples.count_objects import main

    blank, expected = (
        np.full_like(SHAPES, 70),
        picodet.load(MODEL[0]).predict(SHAPES, agnostic=True),
    )
    moving = [np.roll(SHAPES, shift, axis=1) for shift in range(10)]
    frames = [*moving[:6], blank, *moving[6:], *[blank] * 30, SHAPES, *[blank] * 5, *moving]
    main(str(MODEL[0]), str(save_frames(tmp_path / "a.mkv", frames, "FFV1")), "disc")
    discs = expected.labels.tolist().count("disc")
    assert discs and capsys.readouterr().out.endswith(f"In all: {{'disc': {2 * discs}}}\n")
