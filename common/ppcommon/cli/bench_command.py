"""`bench`."""

from ppcommon.api.calls import Calls
from ppcommon.cli.commands import BenchFiles
from ppcommon.cli.output import table
from ppcommon.files import check_outputs, write_json
from ppcommon.inference.options import BenchOptions
from ppcommon.options import Given


def run(calls: Calls, given: Given[BenchOptions], files: Given[BenchFiles]) -> None:
    json = files.options.json
    check_outputs([json], filter(None, [*given.named["models"], given.options.picture]))
    timings = calls.bench(**given.named)
    for each in timings:
        print(
            f"{each.model}: runtime {each.runtime}, precision {each.precision}, "
            f"threads {each.threads}, cpu {each.cpu}"
        )
        rows = [
            [stage, *(f"{value:.2f}" for value in times.values())]
            for stage, times in each.milliseconds.items()
        ]
        print(table([["ms", "median", "p95"], *rows]), end="\n\n")
    if json:
        write_json(json, timings)
