"""The built wheel, with no extras, in an environment of its own."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = ("common", "configs", "picodet", "ppyolo")


def test_the_light_install_runs_an_export_beside_a_users_own_modules(tmp_path):
    def run(*words, status=0):
        environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        done = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    source, scripts = tmp_path / "source", tmp_path / "venv/bin"
    for folder in SOURCES:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__*cache__"))
    for file in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    pip = (sys.executable, "-m", "pip")
    run(*pip, "wheel", "--no-deps", source)
    shutil.rmtree(source)
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    pip += ("--python", scripts / "python")
    run(*pip, "install", "--no-compile", *tmp_path.glob("*.whl"))

    installed = {
        row["name"].lower()
        for row in json.loads(run(*pip, "list", "--format=json").splitlines()[0])
    }
    assert {"ncnn", "onnxruntime"} <= installed
    assert not installed & {"paddlepaddle", "numba", "paddleslim"}
    assert [name for name in installed if "opencv" in name] == ["opencv-python-headless"]

    for name in ("common", "configs"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('shadowed')")
    stored = ROOT / "tests/stored"
    predict = ("predict", stored / "version-1.onnx", stored / "shapes.png", "--json=found.json")
    run(scripts / "python", "-m", "picodet", *predict)
    found, expected = (
        json.loads(path.read_text()) for path in (tmp_path / "found.json", stored / "shapes.json")
    )
    assert len(found[0]["detections"]) == len(expected["detections"])
    assert "ppyolo-tiny-320" in run(scripts / "ppyolo", "models")
    assert "pip install" in run(scripts / "picodet", "train", ".", status=2)
