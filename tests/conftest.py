import contextlib
from pathlib import Path

import pytest
from hypothesis import settings

from ppcommon.ops.cpu import jit
from ppcommon.ops.dispatch import stock_ops

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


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


@pytest.fixture(autouse=True, scope="session")
def kernel_threads():
    with jit.threads(2):
        yield
