import re
import shutil
from pathlib import Path

import numba
import pytest

from ppcommon.ops.cpu import kernel_cache


@pytest.fixture
def sources(tmp_path, monkeypatch):
    """A copy of `ops`, which the cache takes for the real one."""
    ops = Path(kernel_cache.__file__).parents[1]
    shutil.copytree(ops, tmp_path / "ops", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(kernel_cache, "__file__", str(tmp_path / "ops/cpu/kernel_cache.py"))
    monkeypatch.setattr(kernel_cache, "_folder", kernel_cache._folder.__wrapped__)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    return tmp_path / "ops"


def doubled(x):
    return 2 * x


def was_cached():
    kernel = kernel_cache.cached_njit(doubled)
    assert kernel(2) == 4
    return bool(kernel.stats.cache_hits)


@pytest.mark.parametrize("changed", ["cpu/simd.py", "norm.py"])
def test_a_change_to_a_helper_or_a_constant_compiles_kernels_again(changed, sources):
    assert [was_cached(), was_cached()] == [False, True]
    with (sources / changed).open("a") as file:
        file.write("\n")
    assert not was_cached()


def test_kernels_run_where_the_install_and_then_the_home_cannot_be_written(
    sources, tmp_path, monkeypatch
):
    (sources / "cpu/__pycache__").touch()  # a file in the way stops root too
    monkeypatch.setenv("PPDETECTORS_CACHE", str(tmp_path / "cache"))
    assert [was_cached(), was_cached()] == [False, True]
    monkeypatch.setenv("PPDETECTORS_CACHE", str(sources / "norm.py/cache"))
    assert [was_cached(), was_cached()] == [False, False]


def test_every_module_that_lends_kernels_a_constant_is_watched():
    root = Path(__file__).parents[3]
    kernels = [*Path(kernel_cache.__file__).parent.glob("*.py"), *root.glob("pico*/*/*_cpu.py")]
    lenders = re.compile(r"from ppcommon\.ops\.(\w+) import .*\b[A-Z_]{2,}\b")
    found = {f"{name}.py" for file in kernels for name in lenders.findall(file.read_text("utf-8"))}
    assert found == set(kernel_cache._CONSTANTS)
