"""Kills a training run twenty times at random, and checks that it ends as an unbroken one does."""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from make_shapes import write_shapes
from safetensors.numpy import load_file

KILLS = 20
SMALL = [
    "--weights=none",
    "--size=64",
    "--batch=4",
    "--epochs=40",
    "--threads=1",
    "--set=backbone.scale=0.25",
]


def main(scratch: Path) -> None:
    data = write_shapes(scratch / "data", train=8, val=3)
    train = [sys.executable, "-m", "picodet", "train", str(data), *SMALL, "--out"]
    whole, killed = scratch / "whole", scratch / "killed"
    for kill in range(KILLS):
        line = [*train, str(killed), *["--resume"] * (kill > 0)]
        with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
            assert process.stderr is not None
            # An epoch is reported just before it is saved, so many kills land in the saving.
            next(row for row in process.stderr if row.startswith("epoch"))
            time.sleep(random.uniform(0, 0.5) ** 2)
            process.kill()
        for file in killed.glob("*.safetensors"):
            load_file(file)
    for ending in ([str(killed), "--resume"], [str(whole)]):
        subprocess.run([*train, *ending], check=True, capture_output=True)
    for name in ("best.safetensors", "last.safetensors"):
        np.testing.assert_equal(load_file(killed / name), load_file(whole / name))
    assert not list(killed.glob(".*.partial"))
    print(f"After {KILLS} kills, both checkpoints equal those of an unbroken run.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
