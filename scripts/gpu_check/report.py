"""The checks in turn, each printed as it ends."""

import importlib.util
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from unittest.mock import patch

import paddle

from ppcommon.runtime.timing import cpu_name
from ppcommon.threads import cores
from ppcommon.training.devices import compute_threads, exact_float32, select_device
from ppcommon.training.mixed_precision import HALF_DEPTHWISE
from scripts.gpu_check import ops, steps
from scripts.gpu_check.cases import ON_MAPS, ON_ROWS

_PRECISIONS = {False: "float32", True: "mixed"}


def report(device: str, quick: bool) -> bool:
    """Says whether every comparison passed."""
    name = paddle.device.cuda.get_device_name() if select_device(device) else "the same CPU"
    paddle.set_device("cpu")
    print(f"Paddle {paddle.__version__}: its own ops on {name}, against ours on {cpu_name()}.")
    print("Differences are shares of the CPU's result. Its kernels may take a minute to compile.")
    if device == "cpu":
        print("A CPU has no float16, so 'mixed' only scales the loss.")
        warnings.filterwarnings("ignore", "amp_guard can only")
    with compute_threads(cores()):
        with exact_float32():
            passed = [*_ops(device), *_steps(device, quick)]
        if all(passed):
            _speeds(device, quick)
    print(f"\n{sum(passed)} of {len(passed)} comparisons passed.")
    return all(passed)


def _ops(device: str) -> Iterator[bool]:
    _heading("Op", "value", "gradient")
    for amp, cases in ((False, ON_MAPS | ON_ROWS), (True, ON_MAPS)):
        for name, case in cases.items():
            if name == "rounded" and not importlib.util.find_spec("paddleslim"):
                print("rounded is left out: it needs PaddleSlim, and only int8 exports use it.")
                continue
            work = partial(ops.differences, case, device, amp)
            yield compared(f"{name}, {_PRECISIONS[amp]}", work, ops.LIMITS[amp])


def _steps(device: str, quick: bool) -> Iterator[bool]:
    _heading("Training step", "losses", "gradient", "change")
    for training in [steps.PICODET] if quick else steps.TRAININGS:
        for amp, precision in _PRECISIONS.items():
            work = partial(steps.differences, training, device, amp, 64 if quick else 128)
            name = f"{training.model}, {training.recipe}, {precision}"
            yield compared(name, work, steps.LIMITS[amp])


def _speeds(device: str, quick: bool) -> None:
    full = device == "gpu" and not quick
    size, budget = (64 if quick else 320), (5.0 if full else 0.0)
    _heading(f"Training at {size}, pictures/s", "batch", "float32", "mixed", "mixed *")
    for training in [steps.PICODET] if quick else [steps.PICODET, steps.R50]:
        count, speeds = training.batch if full else 2, []
        ways = [(False, "1"), (True, "1"), (True, "0")]
        for amp, half in ways[:2] if training is steps.R50 else ways:  # it has no depthwise
            with patch.dict(os.environ, {HALF_DEPTHWISE: half}):
                speeds.append(steps.pictures_a_second(training, device, amp, count, size, budget))
        _row(training.model, count, *(f"{each:.1f}" for each in speeds))
    print(f"* Depthwise convolutions in float32. If that is faster, set {HALF_DEPTHWISE}=0.")

    _heading("A depthwise 5x5 and its gradient, ms", "float32", "float16")
    for stride in (1, 2):
        timed = partial(ops.depthwise_seconds, device, 32 if full else 2, stride)
        _row(
            f"stride {stride}", *(f"{1000 * timed(half, budget / 5):.2f}" for half in (False, True))
        )


def compared(name: str, work: Callable[[], Sequence[float]], limits: Sequence[float]) -> bool:
    """Prints a row, and says whether it passed. One broken kernel must not hide the others."""
    try:
        found = work()
    except Exception as error:  # Paddle's share no base class
        _row(name, f"FAILED: {type(error).__name__}: {str(error).strip()[-600:]}")
        return False
    passed = all(each < limit for each, limit in zip(found, limits, strict=True))
    _row(name, *(f"{each:.1e}" for each in found), *([] if passed else ["FAILED"]))
    return passed


def _heading(*cells: str) -> None:
    print()
    _row(*cells)


def _row(name: str, *cells: object) -> None:
    print(f"{name:<42}{''.join(f'{cell!s:>10}' for cell in cells)}", flush=True)
