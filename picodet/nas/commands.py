"""`search`, `probes`, `latency` and `pretrain`."""

from collections.abc import Iterable
from pathlib import Path

from picodet.nas.arguments import LatencyFiles
from picodet.nas.calls import PicoDetCalls
from picodet.nas.latency.table import INDEX, TABLE
from picodet.nas.signatures import LatencyCall, PretrainCall, ProbesCall, SearchCall
from ppcommon.cli.output import percent, table
from ppcommon.cli.train_command import print_next_steps
from ppcommon.files import check_outputs
from ppcommon.options import Given
from ppcommon.systems import as_typed


def search(calls: PicoDetCalls, given: Given[SearchCall]) -> None:
    found = calls.search(**given.named)
    if not found.run.writer:
        return
    print(table(found.report.rows()))
    print("These APs are on the training pictures that were set aside for choosing.\n")
    if found.start_ap is not None:
        aps = percent(found.start_ap), percent(found.run.ap)
        print(
            "On the validation pictures the starting model has {} AP, and the winner {}.".format(
                *aps
            )
        )
    print(f"Picture: {found.run.folder / 'candidates.png'}\nConfig: {found.config}")
    if found.export:
        print(f"Export: {found.export}")
    print_next_steps(calls, found.run, given.options.data)


def probes(calls: PicoDetCalls, given: Given[ProbesCall]) -> None:
    folder = calls.probes(**given.named)
    print(f"Copy {folder} to the device, and run there:")
    print(" ", as_typed("picodet", "latency", folder.name))


def latency(calls: PicoDetCalls, given: Given[LatencyCall], files: Given[LatencyFiles]) -> None:
    folder, out = given.options.folder, files.options.out
    path = Path(out or Path(folder, "latency.json"))
    check_outputs([path], [Path(folder, INDEX)])
    measured = calls.latency(**given.named)
    TABLE.write(path, measured)
    rows = [[probe.child, *_numbers([probe.predicted_ms, probe.ms])] for probe in measured.probes]
    print(measured, table([["model", "predicted ms", "measured"], *rows]), sep="\n")
    if measured.probes[0].predicted_ms is None:  # finalists are no table
        print(f"\nFor a search: --latency {path}")


def pretrain(calls: PicoDetCalls, given: Given[PretrainCall]) -> None:
    result = calls.pretrain(**given.named)
    if result.run.writer:
        print(f"Top-1 accuracy {percent(result.accuracy)}: {result.backbone}\nNext:")
        print(" ", as_typed("picodet", "train", "DATA", "--weights", str(result.backbone)))


def _numbers(values: Iterable[float | None]) -> list[str]:
    return ["-" if value is None else f"{value:.3f}" for value in values]
