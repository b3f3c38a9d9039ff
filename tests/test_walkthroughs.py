"""The commands of docs/walkthroughs, as they are typed, on tiny data and a tiny model."""

import os
import pickle
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import picodet
from scripts.make_shapes import write_shapes
from tests.oracle.weights import make_weights
from tests.samples import SMALL

ROOT = Path(__file__).parents[1]
# Its coarser levels learned next to nothing, and their boxes are too unsteady for fp16.
START = ["--weights", ROOT / "tests/stored/version-1.safetensors", "--set=head.strides=[8,16]"]
QUICKER = {"train": ["--epochs=1"], "search": ["--epochs=1", "--candidates=1"]}


@pytest.fixture
def follow(command):
    def follow(page):
        text = (ROOT / "docs/walkthroughs" / page).read_text(encoding="utf-8")
        for line in re.findall(r"^\$ (.*)", text, re.MULTILINE):
            match shlex.split(line):
                case ["python", "scripts/make_shapes.py", folder, *seed]:
                    write_shapes(Path(folder), train=8, val=8, seed=len(seed))
                case ["picodet", verb, *words]:
                    if verb in QUICKER and "--weights" not in words:
                        words += START
                    status, _, errors = command(verb, *words, *QUICKER.get(verb, ()))
                    assert status == 0, errors
                case _:
                    in_a_shell(line)

    return follow


def in_a_shell(line):
    Path("scripts").symlink_to(ROOT / "scripts")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    small = "".join(f" --set={key}={value}" for key, value in SMALL.items())
    environment = os.environ | {"PATH": path, "GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run(["bash", "-c", line + small], env=environment, check=True, timeout=300)


def test_to_a_phone_and_the_second_round(follow):
    follow("phone.md")
    assert Path("drawn/val-0001.jpg").is_file() and len(list(Path("phone").glob("model.*"))) == 3
    follow("second-round.md")
    assert set(picodet.load("run2").classes) == {"triangle", "square", "disc"}


def test_a_cheaper_model_for_a_board(follow):
    write_shapes(Path("cards"), train=10, val=3)
    follow("board.md")
    assert Path("runs/search/export/model.nb").is_file() and Path("board/model.param").is_file()


def test_coming_from_paddledetection(follow):
    weights = make_weights(ROOT / "tests/oracle/keys/picodet_s_320_coco.tsv")
    Path("picodet_s_320_coco.pdparams").write_bytes(pickle.dumps(weights, protocol=2))
    labels = write_shapes(Path("coco"), train=1, val=2) / "annotations"
    for path in labels.iterdir():
        path.write_bytes(path.read_bytes().replace(b"disc", b"frisbee"))
    follow("paddledetection.md")
    assert len(picodet.load("exported").classes) == 80


@pytest.mark.linux
def test_the_papers_training(follow):
    write_shapes(Path("coco"), train=8, val=2)
    follow("gpus.md")
    assert picodet.load("runs/train").card.size == (96, 96)
