"""Paddle's builds for a CPU and for a GPU. They are two packages that write one folder."""

import platform
import sys
from functools import cache

VERSION = "3.2.2"
CPU, GPU = "paddlepaddle", "paddlepaddle-gpu"
GPU_LINE = (
    f"pip install {GPU}=={VERSION} --index-url INDEX, with the INDEX that Paddle's install page gives "
    "for your CUDA (https://www.paddlepaddle.org.cn/en/install/quick)"
)
REMOVE_LINE = f"pip uninstall {CPU} {GPU}"


@cache
def installed() -> dict[str, str]:
    """Each one's version, by its name."""
    from importlib import metadata  # slow to import

    return {name: each.version for name in (CPU, GPU) for each in metadata.distributions(name=name)}


def wrong_version() -> str | None:
    """What to do about it, if no build is of the version that this is written for."""
    builds = installed()
    if not builds or any(
        f"{each}.".replace("+", ".").startswith(f"{VERSION}.") for each in builds.values()
    ):
        return None
    if GPU in builds:
        return (
            f"{GPU} {builds[GPU]} is installed, and this needs {VERSION}. By default pip finds none "
            f"newer than 2.6.2. Run: {GPU_LINE}."
        )
    return f"{CPU} {builds[CPU]} is installed, and this needs {VERSION}. Run: pip install {CPU}=={VERSION}"


def why_no_gpu() -> str:
    builds = installed()
    if GPU not in builds:
        return (
            f"This is its build for a CPU. For the other, run: {REMOVE_LINE}, and then: {GPU_LINE}."
        )
    if CPU in builds:
        return f"{CPU} may have overwritten {GPU}. Run: {REMOVE_LINE}, and then: {GPU_LINE}."
    return "Check NVIDIA's driver with nvidia-smi, and CUDA_VISIBLE_DEVICES."


def is_intel_mac() -> bool:
    """Or Intel's Python on Apple silicon. Paddle has no build for either."""
    return sys.platform == "darwin" and platform.machine() == "x86_64"
