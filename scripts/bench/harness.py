"""Runs one measurement in a process of its own, on our side or the peer's."""

import argparse
import ctypes.util
import json
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
Result = dict[str, float]


def arguments(description: str | None, cases: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help=f"of {', '.join(cases)}; default: all"
    )
    parser.add_argument("--coco", type=Path, required=True, help="a COCO folder with val2017")
    parser.add_argument("--weights", type=Path, help="a folder with PicoDet-S 320's official files")
    parser.add_argument("--peer", type=Path, default=HERE.parents[1] / ".venv-peer")
    parser.add_argument("--ultralytics", type=Path, default=HERE.parents[1] / ".venv-ultralytics")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    options.cases = options.cases or cases
    return options


def measure(script: str, peer: Path | None, case: str, threads: int, **settings: Any) -> Result:
    """Call `case` of `script`, confined to `threads` cores."""
    environment = os.environ | {"OMP_NUM_THREADS": str(threads), "ORT_DISABLE_TELEMETRY": "1"}
    if peer:
        environment.pop("GOMP_SPINCOUNT", None)  # ours, set on import
        # Its Paddle crashes in a zlib of its own unless the system's is loaded first.
        environment["LD_PRELOAD"] = ctypes.util.find_library("z") or ""
        if (
            case != "memory"
        ):  # its best setting for speed: glibc keeps freed memory, as it does for us
            environment |= {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1)}
    python = peer / "bin/python" if peer else sys.executable
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[-threads:]))
    request = json.dumps({"threads": threads, **settings}, default=str)
    command = ["taskset", "-c", cores, str(python), str(HERE / script), case, request]
    if script == "ultralytics_peer.py":  # it would report its use, and fetch fonts
        command = ["unshare", "--net", "--map-root-user", *command]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{script} {case} failed:\n{done.stderr[-3000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def serve(cases: dict[str, Any]) -> None:
    """The other end of `measure`."""
    result = cases[sys.argv[1]](**json.loads(sys.argv[2]))
    print(
        json.dumps(
            {**result, "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}
        )
    )


def first_pictures(coco: str, count: int) -> dict[str, Any]:
    """The annotation file's content, cut to so many pictures."""
    content = json.loads(Path(coco, "annotations/instances_val2017.json").read_bytes())
    content["images"] = content["images"][:count]
    ids = {image["id"] for image in content["images"]}
    content["annotations"] = [row for row in content["annotations"] if row["image_id"] in ids]
    return content


def milliseconds(work: Callable[[], object], seconds: float = 2.0, warm_up: int = 1) -> float:
    """The median time of `work`."""
    for _ in range(warm_up):
        work()
    times: list[float] = []
    while len(times) < 2 or sum(times) < seconds:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)


def differentiate(loss: Callable[..., dict[str, Any]], *inputs: Any) -> None:
    total: Any = sum(loss(*inputs).values())
    total.backward()


def compare(
    title: str, unit: str, rounds: int, ours: Callable[[], float], theirs: Callable[[], float]
) -> None:
    """The sides take turns, since the machine's speed drifts. Lower is better, except for rates."""
    pairs = [(ours(), theirs()) for _ in range(rounds)]
    ratios = sorted(a / b if unit.endswith("/s") else b / a for a, b in pairs)
    a, b = (statistics.median(side) for side in zip(*pairs, strict=True))
    spread = f"({ratios[0]:.2f} to {ratios[-1]:.2f})" if rounds > 1 else ""
    print(
        f"{title:58} ours {a:8.2f}  peer {b:8.2f} {unit:11} {statistics.median(ratios):5.2f}× {spread}",
        flush=True,
    )
