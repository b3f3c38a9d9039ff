"""`search`, `probes`, `latency` and `pretrain`."""

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from picodet.nas import calls
from picodet.nas.latency.table import INDEX
from ppcommon.api.calls import Calls
from ppcommon.cli.output import percent, refuse_overwriting, table
from ppcommon.cli.train_command import print_next_steps, with_parsed_settings
from ppcommon.files import write_json


def search(shared: Calls, data: str, **options: Any) -> None:
    found = calls.search(data, **with_parsed_settings(options))
    if not found.run.writer:
        return
    best = sorted(found.candidates, key=lambda each: (not each.chosen, -each.AP))[:4]
    rows = [
        [
            f"{'*' if each.chosen else ' '} {each.child}",
            percent(each.AP),
            *_numbers([each.flops / 1e9, each.parameters / 1e6, each.ms, each.measured_ms]),
        ]
        for each in best
    ]
    print(
        table(
            [["finalist", "inherited AP", "GFLOPs", "Mparams", "predicted ms", "measured"], *rows]
        )
    )
    print(f"\nConfig: {found.config}")
    print_next_steps(shared, found.run, options["val"] or data, options["images"])


def probes(_: Calls, data: str, **options: Any) -> None:
    folder = calls.probes(data, **with_parsed_settings(options))
    print(f"Copy {folder} to the device, and run there:")
    print(" ", shlex.join(["picodet", "latency", folder.name]))


def latency(_: Calls, folder: str, out: str | None, **options: Any) -> None:
    path = Path(out or Path(folder, "latency.json"))
    refuse_overwriting([path], [Path(folder, INDEX)])
    measured = calls.latency(folder, **options)
    write_json(path, measured)
    rows = [[probe.child, *_numbers([probe.predicted_ms, probe.ms])] for probe in measured.probes]
    print(measured, table([["model", "predicted ms", "measured"], *rows]), sep="\n")
    if measured.probes[0].predicted_ms is None:  # finalists are no table
        print(f"\nFor a search: --latency {path}")


def pretrain(_: Calls, data: str, **options: Any) -> None:
    result = calls.pretrain(data, **with_parsed_settings(options))
    if result.run.writer:
        print(f"Top-1 accuracy {percent(result.accuracy)}: {result.backbone}\nNext:")
        print(" ", shlex.join(["picodet", "train", "DATA", "--weights", str(result.backbone)]))


def _numbers(values: Iterable[float | None]) -> list[str]:
    return ["-" if value is None else f"{value:.3f}" for value in values]
