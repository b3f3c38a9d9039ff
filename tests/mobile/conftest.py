"""Builds of the library. docs/mobile.md lists the variables that choose among them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import picodet
from scripts.bench.arm_tools import emulator
from scripts.bench.arm_tools.boards import BOARDS
from scripts.mobile_tools import building
from scripts.mobile_tools.device import Device
from tests.mobile.models import BOARD, STORED, TOOLCHAIN


def need(present, what):
    if not present:
        stop = pytest.fail if os.environ.get("PPDETECTORS_MOBILE_REQUIRED") else pytest.skip
        stop(f"needs {what}")


def has_jdk():
    return shutil.which("javac") and not BOARD


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    need(
        shutil.which("cmake") and shutil.which("make") and shutil.which("c++"),
        "cmake, make and g++",
    )
    headers = "#include <nlohmann/json_fwd.hpp>\n#include <stb/stb_image.h>\n#include <gnu/libc-version.h>"
    found = subprocess.run(["c++", "-E", "-xc++", "-"], input=headers.encode(), capture_output=True)
    need(found.returncode == 0, "glibc, nlohmann-json3-dev and libstb-dev")
    root = Path(os.environ.get("PPDETECTORS_MOBILE_BUILD") or tmp_path_factory.mktemp("mobile"))

    def built(name, *options):
        folder = root / f"{'aarch64' if BOARD else 'host'}-{name}"
        return building.build(folder, *TOOLCHAIN, *options)

    return built


@pytest.fixture(scope="session")
def launcher():
    return emulator.qemu(BOARDS[BOARD]) if BOARD else []


@pytest.fixture(scope="session")
def piped(build):
    return build("piped", building.PIPED, f"-DPPDETECTORS_JAVA={'ON' if has_jdk() else 'OFF'}")


@pytest.fixture(scope="session")
def device(piped, launcher):
    """The whole library, with a network that the test supplies."""
    with Device([*launcher, piped / "driver"]) as device:
        yield device


@pytest.fixture(scope="session")
def java_command(request):
    if BOARD:
        pytest.skip("Java is not run on an emulated board")
    need(has_jdk(), "a JDK")
    return building.java_command(request.getfixturevalue("piped"))


@pytest.fixture(scope="session")
def export(tmp_path_factory):
    """The stored checkpoint's export with some options, made once."""
    made = {}

    def exported(kind, **options):
        key = kind, *sorted(options.items())
        if key not in made:
            detector = picodet.load(STORED / "version-1.safetensors", threads=1)
            made[key] = detector.export(kind, tmp_path_factory.mktemp(kind) / "out", **options)
        return made[key]

    return exported
