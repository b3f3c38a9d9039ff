"""Paddle Lite on a desktop, through the x86 twin that is exported beside the ARM file."""

from pathlib import Path

from ppcommon.progress import log
from ppcommon.runtime.backends import Session
from ppcommon.runtime.backends.lite_process import LiteProcess
from ppcommon.runtime.manifest import Manifest


def twin_of(path: Path) -> Path:
    return path.with_suffix(".x86.nb")


def open_session(path: Path, manifest: Manifest, threads: int | None, gpu: bool) -> Session:
    unrun = (
        ""
        if manifest.precision == "fp32"
        else f" ARM's {manifest.precision} arithmetic is not run here, and is left to the self-test on the device."
    )
    log.info(
        "%s is for ARM, so its x86 twin, %s, is run instead.%s",
        path.name,
        twin_of(path).name,
        unrun,
    )
    worker = LiteProcess()
    worker.ask("load", path=str(twin_of(path).absolute()))
    return lambda pixels: worker.ask("run", pixels)
