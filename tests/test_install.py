"""The built wheel and the editable install, each in an environment of its own."""

import json
import os
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = ("common", "configs", "picodet", "ppyolo")
PIP = (sys.executable, "-m", "pip")


def run_in(folder, *words, status=0):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def source_and_environment(folder):
    """A copy of the project, and the commands of an empty environment."""
    for name in SOURCES:
        unwanted = shutil.ignore_patterns("__*cache__")
        shutil.copytree(ROOT / name, folder / "source" / name, ignore=unwanted)
    for file in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, folder / "source")
    run_in(folder, sys.executable, "-m", "venv", "--without-pip", "venv")
    return folder / "source", folder / "venv/bin"


def test_the_light_install_runs_an_export_beside_a_users_own_modules(tmp_path):
    run, (source, scripts) = partial(run_in, tmp_path), source_and_environment(tmp_path)
    run(*PIP, "wheel", "--no-deps", source)
    shutil.rmtree(source)
    pip = (*PIP, "--python", scripts / "python")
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


def test_a_users_mypy_finds_the_types_of_an_editable_install(tmp_path):
    run, (source, scripts) = partial(run_in, tmp_path), source_and_environment(tmp_path)
    python = scripts / "python"
    run(*PIP, "--python", python, "install", "--no-deps", "--editable", source)
    (tmp_path / "program.py").write_text("import picodet\nreveal_type(picodet.load('m').classes)\n")
    checked = run(sys.executable, "-m", "mypy", "--python-executable", python, "program.py")
    assert re.search(r'Revealed type is "(builtins\.)?tuple\[(builtins\.)?str, \.\.\.\]"', checked)
    (source / "configs/added.py").write_text("print('edited')")
    assert run(python, "-c", "import ppconfigs.added") == "edited\n"
    assert "No module named" in run(python, "-c", "import configs", status=1)
