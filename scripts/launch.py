"""Runs a command on one device, several, or several machines, in the environment that is active.

    python scripts/launch.py [--paper-batch MODEL] picodet|ppyolo COMMAND [ARGUMENT]...

DEVICES=0,1,2,3          this machine's GPUs, counted among those that are visible (default: 0);
                         or `cpu:N` for N processes
NODES=2 MASTER=IP:PORT   several machines: run the same line on each
BATCH=32                 with --paper-batch, the pictures on each device (default: the paper's)
"""

import argparse
import importlib
import ipaddress
import os
import re
import shutil
import socket
import sys
from collections.abc import Mapping

from ppcommon.errors import UserError

Environment = dict[str, str]


def launch_line(
    family: str, words: list[str], given: Mapping[str, str], paper_model: str | None = None
) -> tuple[list[str], Environment]:
    """The program's words, and the environment to run it in."""
    program = shutil.which(family, path=given.get("PATH"))
    if program is None:
        raise UserError(
            f"There is no {family} command. Activate the environment that it is installed in."
        )
    environment, nodes = dict(given), _count(given.get("NODES") or "1", "NODES")
    device, count = _choose_devices(environment)
    if paper_model:
        words = [words[0], *_paper_batch(family, paper_model, count * nodes, given), *words[1:]]
    line = [program, *words, "--device", device]
    if count * nodes == 1:
        return line, environment
    _keep_proxies(environment)
    meeting = _meeting(environment) if nodes > 1 else ["--host", "127.0.0.1"]
    launcher = [sys.executable, "-m", "paddle.distributed.launch", *meeting]
    return [*launcher, "--nnodes", str(nodes), "--nproc_per_node", str(count), *line], environment


def _count(text: str, name: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]*", text):
        raise UserError(f"{name} is a number from 1 up, unlike '{text}'.")
    return int(text)


def _choose_devices(environment: Environment) -> tuple[str, int]:
    """Hides every other GPU. Paddle counts the visible ones, but its launcher takes their labels."""
    devices = environment.get("DEVICES") or "0"
    visible = environment.pop("CUDA_VISIBLE_DEVICES", "all")
    environment.pop("FLAGS_selected_gpus", None)
    if devices.startswith("cpu:"):
        environment["PADDLE_DISTRI_BACKEND"] = "gloo"
        return "cpu", _count(devices.removeprefix("cpu:"), "The N of DEVICES=cpu:N")
    places = [int(each) for each in re.findall(r"[0-9]+", devices)]
    if not re.fullmatch(r"[0-9]+(, ?[0-9]+)*", devices) or len(set(places)) < len(places):
        raise UserError(
            f"DEVICES lists GPUs once each, as in 0,1, or is cpu:N, unlike '{devices}'."
        )
    chosen = list(map(str, places))
    if visible != "all":
        labels = visible.replace(",", " ").split()
        if max(places) >= len(labels):
            raise UserError(
                f"DEVICES counts from 0 among the visible GPUs, and CUDA_VISIBLE_DEVICES='{visible}' "
                f"shows {len(labels)}. So there is no GPU {max(places)}."
            )
        chosen = [labels[place] for place in places]
    environment["CUDA_VISIBLE_DEVICES"] = ",".join(chosen)
    return "gpu", len(chosen)


def _keep_proxies(environment: Environment) -> None:
    """The launcher deletes the lower-case ones, which a download of weights may need."""
    for name in ("http_proxy", "https_proxy"):
        if name in environment:
            environment[name.upper()] = environment[name]


def _meeting(environment: Environment) -> list[str]:
    """A machine takes itself for the master only if its --host is MASTER's address, as text."""
    address, _, port = environment.get("MASTER", "").partition(":")
    try:
        if ipaddress.IPv4Address(address).is_unspecified or not 0 < int(port) < 2**16:
            raise ValueError
    except ValueError:
        raise UserError(
            "Several NODES need MASTER=IP:PORT, the same on each: one machine's own IPv4 address, "
            "not its name, and a free port."
        ) from None
    spared = environment.get("no_proxy") or environment.get("NO_PROXY")
    if spared != "*":
        spared = f"{spared},{address}" if spared else address
    environment["no_proxy"] = environment["NO_PROXY"] = spared or address
    return ["--master", f"{address}:{int(port)}", "--host", _own_address(address, int(port))]


def _own_address(master: str, port: int) -> str:
    """On the way to the master. The launcher would look up this machine's name, which is often loopback."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.connect((master, port))  # chooses a route, and sends nothing
        except OSError as error:
            raise UserError(f"MASTER {master} cannot be reached: {error.strerror}.") from None
        return probe.getsockname()[0]


def _paper_batch(family: str, model: str, devices: int, given: Mapping[str, str]) -> list[str]:
    """Batches are accumulated until their total is the paper's, so that its rate and schedule hold."""
    recipe = importlib.import_module(family).FAMILY.config(model).paper
    each = _count(given.get("BATCH") or str(recipe.total_batch // recipe.devices), "BATCH")
    return [
        "--batch",
        str(each),
        "--accumulate",
        str(max(1, recipe.total_batch // (each * devices))),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--paper-batch", metavar="MODEL")
    parser.add_argument("family", choices=["picodet", "ppyolo"])
    parser.add_argument("command")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    asked = parser.parse_args()
    try:
        line, environment = launch_line(
            asked.family, [asked.command, *asked.arguments], os.environ, asked.paper_batch
        )
    except UserError as error:
        parser.exit(2, f"{error}\n")
    os.execve(line[0], line, environment)


if __name__ == "__main__":
    main()
