"""Models such as a search makes, drawn at random."""

import re
from random import Random

import picodet
from ppcommon.layers.model import Model
from ppcommon.pruning.allotting import Pricing
from ppcommon.pruning.wiring import wiring_of

_STRIDES = ((8, 16, 32, 64), (8, 16, 32), (16, 32, 64), (8, 16), (16, 32), (32, 64), (16,))
# Whole blocks, squeeze-excites, and the second layers of the head's towers.
_SKIPPABLE = re.compile(r"backbone\.stages\.\d\.([1-9]|\d\.excite)|head\.towers\.\d\.1")


def child(seed: int, parent: str = "picodet-s-320") -> Model:
    """With random weights, 1 to 80 classes, and an input from 96×96 to 480×640."""
    random = Random(seed)
    classes = round(80 ** random.random())
    size = [32 * random.randint(3, most) for most in (15, 20)]
    changes: dict[str, object] = {"size": size, "head.strides": random.choice(_STRIDES)}

    def built() -> Model:
        return picodet.FAMILY.build(picodet.FAMILY.config(parent, changes), classes)

    skipped: list[str] = []
    for name, _ in built().named_sublayers():
        is_left = name.rpartition(".")[0] not in skipped
        skipped += [name] * bool(is_left and _SKIPPABLE.fullmatch(name) and random.random() < 0.2)
    changes["cuts.skipped"] = skipped
    wiring = wiring_of(built(), (64, 64))
    pricing, least = Pricing(wiring, lambda *_: 0), random.uniform(0, 0.5)
    widths = {}
    for group, full in pricing.full.items():
        step = random.choice([4, 8, 8]) * min(2, len(wiring.groups[group]))
        widths[group] = max(8, step, round(full * random.uniform(least, 1) / step) * step)
    for group in random.sample(sorted(widths), random.randint(0, 4)):
        widths = pricing.without(group, widths) or widths
    wide = [name for name, each in wiring.convolutions.items() if each.kernel == 5]
    changes["cuts.widths"] = widths
    changes["cuts.kernels"] = {name: 3 for name in wide if random.random() < 0.3}
    return built()
