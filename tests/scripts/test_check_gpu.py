import importlib
import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ppcommon.ops import dispatch, maps
from scripts.gpu_check import ops
from scripts.gpu_check.cases import ON_MAPS, ON_ROWS, Case
from scripts.gpu_check.report import compared


def test_every_op_has_a_case():
    packages = map(importlib.import_module, ("ppcommon.ops", "picodet.assigners"))
    modules = [
        importlib.import_module(each.name)
        for package in packages
        for each in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    ]
    names = {
        value.__name__
        for module in modules
        for value in vars(module).values()
        if getattr(value, "__code__", None) is maps.conv.__code__
    }
    names.remove("at_once")  # which runs a whole network, as the training steps do
    assert names == {name.split()[0] for name in ON_MAPS | ON_ROWS}


@pytest.mark.parametrize(
    "on_the_device",
    [lambda x: 1.01 * x, lambda x: 2 * x - x.detach(), lambda x: x * np.nan, lambda x: 1 / 0],
    ids=["value", "gradient", "nan", "error"],
)
def test_a_wrong_kernel_fails(on_the_device, capsys):
    case = Case(dispatch.op(lambda x: 1 * x)(on_the_device), [(9,)])
    assert not compared("op", lambda: ops.differences(case, "cpu", False), ops.LIMITS[False])
    assert "FAILED" in capsys.readouterr().out


@pytest.mark.posix
def test_the_cpu_passes_on_both_sides(tmp_path):
    line = [Path(__file__).parents[2] / "scripts/check_gpu.sh", "--device", "cpu", "--quick"]
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(line, cwd=tmp_path, env=os.environ | path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    count = 2 * len(ON_MAPS) + len(ON_ROWS) + 2
    assert f"{count} of {count} comparisons passed" in done.stdout and "stride 2" in done.stdout
