"""The exception that means "the user can fix this"."""

import difflib
import importlib.util
from collections.abc import Iterable

from ppcommon import paddle_builds
from ppcommon.urls import without_secrets


class UserError(Exception):
    """A mistake in the input. The commands print its message and exit with status 2."""

    def __init__(self, message: object = "") -> None:
        # Any message may quote an argument, and any argument may be a misplaced URL.
        super().__init__(without_secrets(str(message)))


class CannotWrite(UserError, OSError):
    """A file's place is read-only, full, or taken by a user's file."""


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest of `known`, or lists them all."""
    names = list(known)
    nearest = difflib.get_close_matches(wrong, names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."


def require(extra: str, *modules: str) -> None:
    """Name the install line when a module of an extra is missing, or Paddle is of another version."""
    if "paddle" in modules and (fault := paddle_builds.wrong_version()):
        raise UserError(fault)
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise UserError(
                f"This needs '{module}', which is not installed. {_remedy(extra, module)}"
            )


def _remedy(extra: str, module: str) -> str:
    """`cpu` would overwrite a GPU's Paddle, and `gpu` is all the rest of it."""
    line, beside_gpu = (f'pip install ".[{each}]"' for each in (extra, extra.replace("cpu", "gpu")))
    if module != "paddle":
        has_gpu_build = paddle_builds.GPU in paddle_builds.installed()
        return f"In the project's folder, run: {beside_gpu if has_gpu_build else line}"
    if paddle_builds.is_intel_mac():
        return "Paddle has no build for Intel Macs, which can only run ONNX and ncnn exports."
    for_cpu = line.replace("gpu", "cpu")
    return (
        f"For a CPU, run in the project's folder: {for_cpu}\n"
        f"For a GPU, run: {paddle_builds.GPU_LINE}, and then: {beside_gpu}"
    )
