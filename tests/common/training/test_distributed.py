import os
import subprocess
import sys

import numpy as np
import pytest

import picodet
from tests.samples import PLAIN

PROGRAM = """
import sys, numpy, paddle, picodet
from ppcommon.training.trainer import Trainer

run = Trainer.run

def run_and_keep(self, *limits):
    run(self, *limits)
    numpy.save(f"rank{{self.stepper.devices.rank}}", self.stepper.flat.values.numpy())

Trainer.run = run_and_keep
picodet.train(sys.argv[1], weights="none", size="96x128", epochs=32, batch=4, set={changes}, device="cpu")
"""


@pytest.mark.linux
def test_two_processes_agree_and_reach_one_processes_ap(shapes, trained, tmp_path):
    (tmp_path / "job.py").write_text(PROGRAM.format(changes=PLAIN))
    launch = [
        sys.executable,
        "-m",
        "paddle.distributed.launch",
        "--nproc_per_node=2",
        "--host=127.0.0.1",
    ]
    environment = os.environ | {"PADDLE_DISTRI_BACKEND": "gloo", "GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(
        [*launch, "job.py", shapes],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout[-3000:]
    np.testing.assert_array_equal(np.load(tmp_path / "rank0.npy"), np.load(tmp_path / "rank1.npy"))
    assert [path.name for path in (tmp_path / "runs").iterdir()] == ["train"]
    ap = picodet.load(tmp_path / "runs/train").evaluate(shapes).ap
    assert ap > trained.ap - 0.1  # twelve pictures: seeds differ by as much
    assert f"AP {100 * ap:.1f}" in (tmp_path / "log/workerlog.0").read_text()
