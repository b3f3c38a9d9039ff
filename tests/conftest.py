import contextlib
import importlib
import os
import platform
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import picodet
from ppcommon.ops.cpu import jit
from ppcommon.ops.dispatch import stock_ops
from ppcommon.runtime.backends import lite_process
from scripts.make_shapes import write_shapes
from tests.samples import PLAIN

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")
CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def pytest_runtest_setup(item):
    for mark, here in (("posix", os.name == "posix"), ("linux", sys.platform == "linux")):
        if item.get_closest_marker(mark) and not here:
            pytest.skip(f"needs {mark}")


@pytest.fixture(autouse=True, scope="session")
def lite_where_it_exists():
    with pytest.MonkeyPatch.context() as patch:
        if platform.machine().lower() not in ("x86_64", "amd64"):
            patch.setattr(lite_process, "lite_python", lambda: pytest.skip("Lite needs x86-64"))
        yield


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "weights").is_dir():
        pytest.skip("needs the real data and weights in ../shared")
    return SHARED


@pytest.fixture(params=["fused", "stock"])
def either_ops(request):
    """Runs a test on the CPU's fused ops, and on Paddle's own as a GPU would."""
    with stock_ops() if request.param == "stock" else contextlib.nullcontext():
        yield


@contextlib.contextmanager
def on_cores(cores, threads):
    if not cores:  # this system cannot choose them
        with jit.threads(threads):
            yield
        return
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    with jit.threads(threads):
        yield
    os.sched_setaffinity(0, before)


@pytest.fixture(autouse=True, scope="session")
def one_core():
    """Each worker has its own, since their threads would spend the time waiting for each other."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    with on_cores(CORES and [CORES[worker % len(CORES)]], 1):
        yield


@pytest.fixture(scope="module")
def two_threads():
    with on_cores(CORES, 2):
        yield


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """The quickstart's kind of data, in COCO's format."""
    return write_shapes(tmp_path_factory.mktemp("shapes"), train=64, val=12)


@pytest.fixture(scope="session")
def few_shapes(tmp_path_factory):
    return write_shapes(tmp_path_factory.mktemp("few"), train=8, val=3)


@pytest.fixture(scope="session")
def trained(shapes, tmp_path_factory):
    """A small PicoDet that has learned the shapes from scratch, at a size that is not square."""
    out = tmp_path_factory.mktemp("trained")
    return picodet.train(shapes, weights="none", size="96x128", epochs=32, set=PLAIN, out=out)


@pytest.fixture(scope="session")
def detector(trained):
    return picodet.load(trained.best)


@pytest.fixture(scope="session")
def stored():
    """For tests of what a model finds. `trained` learns other weights on every kind of CPU."""
    return picodet.load(Path(__file__).parent / "stored/version-1.safetensors")


@pytest.fixture(scope="session")
def onnx_export(detector, tmp_path_factory):
    return detector.export("onnx", tmp_path_factory.mktemp("export") / "onnx")


@pytest.fixture(scope="session")
def exported(onnx_export):
    return picodet.load(onnx_export, runtime="onnxruntime")


@pytest.fixture
def picture(shapes):
    return shapes / "val/val-0001.jpg"


@pytest.fixture
def command(capfd, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*words, family="picodet"):
        capfd.readouterr()
        status = importlib.import_module(f"{family}.__main__").main([str(word) for word in words])
        return (status, *capfd.readouterr())

    return run
