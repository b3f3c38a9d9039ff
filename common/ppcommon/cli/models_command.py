"""`models`."""

from ppcommon.api.calls import Calls
from ppcommon.cli.output import table
from ppcommon.config_files import shipped_costs


def run(calls: Calls) -> None:
    rows: list[list[object]] = [
        ["model", "M parameters", "GFLOPs", "COCO AP (published)", "official weights"]
    ]
    costs = shipped_costs()
    for name in sorted(calls.models(), key=lambda name: "-table" in name):
        (parameters, flops), official = costs[name], calls.family.config(name).official
        weights = "detector" if official.weights else "backbone" if official.backbone else "-"
        rows.append(
            [name, f"{parameters / 1e6:.2f}", f"{flops / 1e9:.2f}", official.ap or "-", weights]
        )
    print(table(rows))
