"""The README's two commands, with the programs that they call replaced by a record of the calls."""

import importlib
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.fixture
def environment(tmp_path, monkeypatch):
    """The module, with `calls`, and with `failing`: a word that makes a call end with status 3."""
    monkeypatch.syspath_prepend(SCRIPTS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONUTF8", "0")
    monkeypatch.delenv("PYTHON", raising=False)
    module = importlib.reload(importlib.import_module("environment"))
    module.VENV, module.COMMANDS, module.calls, module.failing = tmp_path, tmp_path, [], None

    def call(words, **_):
        module.calls.append([Path(words[0]).stem, *words[1:]])
        return 3 * (module.failing in module.calls[-1])

    monkeypatch.setattr(subprocess, "call", call)
    monkeypatch.setattr(subprocess, "check_output", lambda _: b'["a b.jpg"]')
    module.output_of = lambda *words: "3.13" if "version_info" in words[-1] else ""
    return module


def run_script(name, *words):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", [name, *words])
        runpy.run_path(str(SCRIPTS / name), run_name="__main__")


def test_an_install_is_repeated_only_if_it_failed(environment):
    environment.failing = "--no-deps"
    with pytest.raises(SystemExit, match="3"):
        environment.set_up("all")
    environment.failing = None
    for _ in range(2):
        environment.set_up("all")
    assert sum("--editable" in call for call in environment.calls) == 2


def test_a_python_without_paddles_wheels_is_refused(environment, capsys):
    environment.output_of = lambda *_: "3.9"
    with pytest.raises(SystemExit, match="2"):
        environment.set_up("all")
    assert "3.10 to 3.13" in capsys.readouterr().err and not environment.calls


def test_the_quickstart_takes_a_new_folder_and_outlives_a_missing_lite(environment, capsys):
    Path("runs/quickstart").mkdir(parents=True)
    environment.failing = "lite"
    run_script("quickstart.py", "my data", "--epochs", "1")
    steps = [call[1:] for call in environment.calls if call[0] == "picodet"]
    assert [step[0] for step in steps] == ["train", "eval", "export", "predict", "export"]
    assert steps[0][1:] == [
        "my data",
        "--epochs",
        "1",
        "--out",
        str(Path("runs/quickstart-2/train")),
    ]
    assert "a b.jpg" in steps[3] and "no Paddle Lite export" in capsys.readouterr().err


def test_the_quickstart_scores_the_data_as_training_read_it(environment):
    read = ["--images", "pics", "--classes", "a=b", "c"]
    run_script("quickstart.py", "a.csv", *read, "--epochs", "1", "--val=b.csv")
    _, scoring, export, *_ = [call[1:] for call in environment.calls if call[0] == "picodet"]
    assert scoring[2:-2] == export[5:-2] == ["b.csv", *read]


def test_the_tests_end_with_the_first_failure(environment):
    run_script("test.py", "-k", "one")
    assert environment.calls[-1][0] == "pytest" and environment.calls[-1][-2:] == ["-k", "one"]
    environment.failing = "mypy"
    with pytest.raises(SystemExit, match="3"):
        run_script("test.py")
    assert environment.calls[-1] == ["mypy"]
