"""The built wheel and the editable install, each in an environment of its own."""

import json
import os
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from uv import find_uv_bin

from scripts.environment import index_options

ROOT = Path(__file__).parents[1]
SOURCES = ("common", "configs", "picodet", "ppyolo")
PYTHON = Path(sys.executable).name if os.name == "nt" else "python"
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
    return folder / "source", folder / "venv" / ("Scripts" if os.name == "nt" else "bin")


def test_the_light_install_runs_an_export_beside_a_users_own_modules(tmp_path):
    run, (source, scripts) = partial(run_in, tmp_path), source_and_environment(tmp_path)
    run(*PIP, "wheel", "--no-deps", source)
    shutil.rmtree(source)
    pip = (*PIP, "--python", scripts / PYTHON)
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
    run(scripts / PYTHON, "-m", "picodet", *predict)
    found, expected = (
        json.loads(path.read_text()) for path in (tmp_path / "found.json", stored / "shapes.json")
    )
    assert len(found[0]["detections"]) == len(expected["detections"])
    assert "ppyolo-tiny-320" in run(scripts / "ppyolo", "models")
    assert "pip install" in run(scripts / "picodet", "train", ".", status=2)


@pytest.mark.posix
def test_a_users_mypy_finds_the_types_of_an_editable_install(tmp_path):
    run, (source, scripts) = partial(run_in, tmp_path), source_and_environment(tmp_path)
    python = scripts / PYTHON
    run(*PIP, "--python", python, "install", "--no-deps", "--editable", source)
    (tmp_path / "program.py").write_text("import picodet\nreveal_type(picodet.load('m').classes)\n")
    checked = run(sys.executable, "-m", "mypy", "--python-executable", python, "program.py")
    assert re.search(r'Revealed type is "(builtins\.)?tuple\[(builtins\.)?str, \.\.\.\]"', checked)
    (source / "configs/added.py").write_text("print('edited')")
    assert run(python, "-c", "import ppconfigs.added") == "edited\n"
    assert "No module named" in run(python, "-c", "import configs", status=1)


@pytest.fixture(scope="module")
def index():
    return index_options(*PIP)


@pytest.mark.parametrize("python", ["3.10", "3.13"])
@pytest.mark.parametrize(
    ("system", "extras"),
    [
        ("x86_64-manylinux_2_28", "all openvino dev"),
        ("aarch64-manylinux_2_28", "all"),
        ("x86_64-pc-windows-msvc", "all openvino dev"),
        ("aarch64-apple-darwin", "all openvino dev"),
        ("x86_64-apple-darwin", "all openvino dev"),
    ],
)
def test_every_system_has_wheels_of_the_dependencies(system, extras, python, index, monkeypatch):
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "14.0")
    where = (
        f"--python-platform={system}",
        f"--python-version={python}",
        f"--python={sys.executable}",
    )
    wanted = "pyproject.toml", "--only-binary=:all:", *(f"--extra={e}" for e in extras.split())
    pins = run_in(ROOT, find_uv_bin(), "pip", "compile", *wanted, *where, *index)
    assert ("paddlepaddle==3.2.2" in pins) == (system != "x86_64-apple-darwin")
    assert "ncnn==" in pins and "opencv-python==" not in pins
