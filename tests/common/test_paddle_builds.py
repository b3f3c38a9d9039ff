"""An install hint must suit the Paddle that is there, and never overwrite a GPU's."""

import re
import sys
from pathlib import Path

import pytest

from ppcommon import paddle_builds
from ppcommon.errors import UserError, require
from ppcommon.paddle_builds import CPU, GPU, VERSION
from ppcommon.training.devices import select_device


def hint(monkeypatch, builds, missing="numba", extra="cpu"):
    monkeypatch.setattr(paddle_builds, "installed", lambda: builds)
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(UserError) as raised:
        require(extra, "paddle", "numba")
    return str(raised.value)


def test_the_version_is_the_pinned_and_installed_one():
    pins = (Path(__file__).parents[2] / "pyproject.toml").read_text()
    assert re.findall(r"paddlepaddle==([\d.]+)", pins) == [VERSION]
    assert paddle_builds.installed() and not paddle_builds.wrong_version()


@pytest.mark.parametrize("version", [VERSION, f"{VERSION}.post126", f"{VERSION}+cu126"])
def test_a_gpus_user_is_never_told_to_install_the_cpus_paddle(version, monkeypatch):
    assert hint(monkeypatch, {GPU: version}, extra="cpu,nas").endswith('pip install ".[gpu,nas]"')
    assert hint(monkeypatch, {CPU: version}).endswith('pip install ".[cpu]"')


@pytest.mark.parametrize(("name", "version"), [(GPU, "2.6.2"), (CPU, "3.3.1"), (CPU, "3.2.20")])
def test_another_version_is_named_with_the_right_line(name, version, monkeypatch):
    said = hint(monkeypatch, {name: version})
    assert said.startswith(f"{name} {version} is installed") and ".[cpu]" not in said
    assert f"pip install {name}=={VERSION}" in said


def test_without_paddle_both_lines_are_given_unless_it_has_no_build(monkeypatch):
    said = hint(monkeypatch, {}, "paddle")
    assert re.search(r'CPU.*"\.\[cpu\]"\n.*GPU.*paddlepaddle-gpu==.*"\.\[gpu\]"', said)
    monkeypatch.setattr(paddle_builds, "is_intel_mac", lambda: True)
    assert "no build for Intel Macs" in hint(monkeypatch, {}, "paddle")


@pytest.mark.parametrize(
    ("builds", "reason"),
    [([CPU], "build for a CPU"), ([CPU, GPU], "overwritten"), ([GPU], "driver")],
)
def test_a_missing_gpu_is_explained(builds, reason, monkeypatch):
    monkeypatch.setattr(paddle_builds, "installed", lambda: dict.fromkeys(builds, VERSION))
    monkeypatch.setattr("paddle.is_compiled_with_cuda", lambda: False)
    with pytest.raises(UserError, match=reason):
        select_device("gpu")
