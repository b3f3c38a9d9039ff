"""Rewrites configs/costs.txt, which lets `models` list parameters and FLOPs without building each."""

from pathlib import Path

import picodet
import ppyolo
from ppcommon.graph.passes.cost import cost_of

if __name__ == "__main__":
    lines = []
    for family in (picodet.FAMILY, ppyolo.FAMILY):
        for name in family.models():
            config = family.config(name)
            lines.append("{} {} {}\n".format(name, *cost_of(family.build(config, 80), config.size)))
    (Path(__file__).resolve().parents[1] / "configs/costs.txt").write_text("".join(lines))
