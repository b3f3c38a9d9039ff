"""The commands that only PicoDet has."""

from dataclasses import dataclass
from typing import Annotated

from picodet.nas.signatures import LatencyCall, PretrainCall, ProbesCall, SearchCall
from ppcommon.cli.parser import Command
from ppcommon.options import Option, PathOption


@dataclass(frozen=True)
class LatencyFiles:
    out: Annotated[PathOption | None, Option("default: latency.json in DIR", "FILE.json")] = None


def _command(name: str, summary: str, *kinds: type) -> Command:
    return Command(name, summary, f"picodet.nas.commands:{name}", kinds)


SEARCH_COMMANDS = (
    _command("search", "find and train the best model within a budget", SearchCall),
    _command("probes", "export models for `latency` to time on a device", ProbesCall),
    _command(
        "latency",
        "measure a latency table for `search`; needs no Paddle",
        LatencyCall,
        LatencyFiles,
    ),
    _command("pretrain", "train a backbone as a classifier, as on ImageNet", PretrainCall),
)
