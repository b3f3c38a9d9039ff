"""`models`."""

from ppcommon.api.calls import Calls
from ppcommon.cli.output import table


def run(calls: Calls) -> None:
    configs = {name: calls.family.config(name) for name in calls.models()}
    rows = [
        [name, "{}x{}".format(*c.size), c.official.ap or "-", "yes" if c.official.weights else "no"]
        for name, c in configs.items()
    ]
    print(table([["model", "input", "published COCO AP", "official weights"], *rows]))
