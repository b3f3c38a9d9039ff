"""A detector in a forked child. Each case is a process of its own, so that a hang ends."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import picodet
from ppcommon.runtime.backends import ncnn as ncnn_backend

STORED = Path(__file__).parents[2] / "stored"
PROGRAM = """
import os, signal, sys
import numpy as np
import picodet

picture, runtime, model = sys.argv[1:]

def load():
    return picodet.load(model, threads=2, runtime=runtime or None)

detector = load()
expected = detector.predict(picture)
assert len(expected)
if not os.fork():
    signal.alarm(300)
    for each in (detector, load()):
        np.testing.assert_allclose(each.predict(picture).boxes, expected.boxes, atol=0.01)
    del detector, each
    sys.exit()
assert os.wait()[1] == 0
assert len(detector.predict(picture)) == len(expected)
"""

# Windows cannot fork, and macOS' libraries do not survive it.
pytestmark = [pytest.mark.linux, pytest.mark.usefixtures("two_threads")]


def exported_as(format_name, folder):
    return picodet.load(STORED / "version-1.safetensors").export(format_name, folder)


@pytest.mark.parametrize("runtime", ["", "onnxruntime", "openvino", "ncnn", "lite"])
def test_a_forked_child_finds_what_its_parent_does_and_leaves_it_working(runtime, tmp_path):
    model = STORED / ("version-1.onnx" if runtime else "version-1.safetensors")
    if runtime in ("ncnn", "lite"):
        model = exported_as(runtime, tmp_path)
    words = [sys.executable, "-c", PROGRAM, STORED / "shapes.png", runtime, model]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_child_never_runs_another_model_that_has_taken_the_files_place(tmp_path, monkeypatch):
    detector = picodet.load(exported_as("ncnn", tmp_path))
    picodet.load(STORED / "version-1.safetensors").export("ncnn", tmp_path, precision="fp16")
    monkeypatch.setattr(os, "getpid", lambda: -1)
    monkeypatch.setattr("ppcommon.runtime.forks._openers", set())
    with pytest.raises(picodet.UserError, match="replaced since it was loaded"):
        detector.predict(STORED / "shapes.png")


def test_ncnn_chooses_its_own_cores_unless_the_user_does(tmp_path, monkeypatch):
    model, asked, real = exported_as("ncnn", tmp_path), [], ncnn_backend.open_session
    monkeypatch.setattr(ncnn_backend, "open_session", lambda *a: asked.append(a[2]) or real(*a))
    picodet.load(model)
    picodet.load(model, threads=1)
    assert asked == [None, 1]
