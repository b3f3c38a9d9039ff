"""scripts/launch.py, with a `picodet` that only notes how it was started. All is on loopback."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from ppcommon.errors import UserError
from scripts.launch import launch_line

pytestmark = pytest.mark.linux
SCRIPTS = Path(__file__).parents[2] / "scripts"
NOTING = f"""#!{sys.executable} -S
import glob, json, os, sys, time
with open("rank" + os.environ.get("PADDLE_GLOBAL_RANK", "0"), "w") as file:
    json.dump([sys.argv[1:], dict(os.environ)], file)
while len(glob.glob("rank*")) < int(os.environ.get("PADDLE_GLOBAL_SIZE", 1)):
    time.sleep(0.1)
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "picodet").write_text(NOTING)
    (tmp_path / "picodet").chmod(0o755)
    return {"PATH": f"{tmp_path}:{Path(sys.executable).parent}:{os.defpath}"}


@pytest.mark.parametrize(
    ("visible", "devices", "expected"),
    [
        (None, "2", "2"),
        (None, "3,1", "3,1"),
        ("4,5,7", "", "4"),
        ("4,5,7", "2", "7"),
        ("4,5,7", "2,0", "7,4"),
        ("GPU-a1,GPU-b2", "0,1", "GPU-a1,GPU-b2"),
    ],
)
def test_devices_count_among_the_visible_gpus(visible, devices, expected, path):
    given = path | {"DEVICES": devices, "FLAGS_selected_gpus": "5"}
    given |= {"CUDA_VISIBLE_DEVICES": visible} if visible else {}
    line, environment = launch_line("picodet", ["train"], given)
    assert environment["CUDA_VISIBLE_DEVICES"] == expected and line[-2:] == ["--device", "gpu"]
    assert "FLAGS_selected_gpus" not in environment
    assert ("--nproc_per_node 2" in " ".join(line)) == ("," in expected)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"NODES": "2"}, "need MASTER=IP:PORT"),
        ({"NODES": "2", "MASTER": "localhost:8090"}, "not its name"),
        ({"NODES": "2", "MASTER": "127.0.0.1"}, "a free port"),
        ({"NODES": "two"}, "NODES is a number"),
        ({"DEVICES": "cpu:0"}, "a number from 1"),
        ({"DEVICES": "0,0"}, "once each"),
        ({"DEVICES": "gpu"}, "once each"),
        ({"DEVICES": "4,5", "CUDA_VISIBLE_DEVICES": "4,5"}, "there is no GPU 5"),
        ({"CUDA_VISIBLE_DEVICES": ""}, "there is no GPU 0"),
        ({"PATH": "nowhere"}, "no picodet command"),
    ],
)
def test_what_would_hang_or_take_another_gpu_is_refused(given, message, path):
    with pytest.raises(UserError, match=message):
        launch_line("picodet", ["train"], path | given)


def test_two_nodes_meet_past_a_proxy_and_share_the_papers_batch(path, tmp_path):
    with socket.socket() as dead_proxy:
        dead_proxy.bind(("127.0.0.1", 0))
        with socket.create_server(("127.0.0.1", 0)) as free:
            master = f"127.0.0.1:{free.getsockname()[1]}"
        proxy = f"http://127.0.0.1:{dead_proxy.getsockname()[1]}"
        given = {"NODES": "2", "MASTER": master, "DEVICES": "cpu:1", "BATCH": "32"}
        given |= path | {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "intranet"}
        (tmp_path / "best.yml").write_text("base: picodet-s-320")
        line = [SCRIPTS / "train_paper.sh", "best.yml", "coco"]
        nodes = [subprocess.Popen(line, cwd=tmp_path, env=given) for _ in range(2)]
        try:
            assert [node.wait(timeout=240) for node in nodes] == [0, 0]
        finally:
            for node in nodes:
                node.kill()
    for rank in range(2):
        words, environment = json.loads((tmp_path / f"rank{rank}").read_text())
        assert words[:6] == ["train", "--batch", "32", "--accumulate", "16", "coco"]
        assert environment["PADDLE_CURRENT_ENDPOINT"].startswith("127.0.0.1:")
        assert environment["HTTPS_PROXY"] == proxy
        assert environment["no_proxy"] == "intranet,127.0.0.1"
