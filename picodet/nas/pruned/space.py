"""The shapes that a child can have. Its widths are not among these: pruning gives it those."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.random import Generator

from picodet.backbones.esnet import STAGE_DEPTHS
from picodet.config import PicoDetConfig
from picodet.nas.child import Child
from picodet.priors import BINS
from ppcommon.arrays import Array, Size
from ppcommon.config import MAX_SIDE, Cuts

Shape = dict[str, int]  # an option of each choice
Move = dict[str, int]  # so many options up or down, in some of them

_STEP, _MOST_GROWTH = 32, 1.5  # of an input's side
_RARE = 0.02  # of the objects: no level is kept for so few
_SMALL = 1.5  # strides: an object that is no wider or no higher than this needs a finer level
_MOST_BENT = 0.2  # the logarithm of what rounding may do to an input's proportions
_MERGES = [f"neck.{path}.{index}" for path in ("top_down", "bottom_up") for index in (0, 1)]
# The likeliest to pay come first, since a search tries only so many.
_MOVES: list[Move] = [
    {"coarsest": -1},
    {"height": -1, "width": -1},
    {"height": 1, "width": 1},
    {"finest": -1},
    {"finest": 1},
    {"coarsest": 1},
    *({name: step} for step in (-1, 1) for name in ("height", "width")),
    *({name: -1} for name in ("neck_kernel", "head_kernel", "excite", "neck_depth", "head_depth")),
    *({f"blocks_{stage}": -1} for stage in (3, 2, 1)),
]


@dataclass(frozen=True)
class Space:
    base: PicoDetConfig
    choices: dict[str, tuple[int, ...]]  # each one's options, in rising order

    @classmethod
    def around(cls, base: PicoDetConfig, may_grow: bool = True) -> "Space":
        """A model that has been cut already keeps its layers and its levels."""
        growth = _MOST_GROWTH if may_grow else 1
        height, width = (
            tuple(range(_STEP, min(int(growth * side), MAX_SIDE) + 1, _STEP)) for side in base.size
        )
        choices = {"height": height, "width": width}
        if base.cuts == Cuts():
            choices |= {
                "finest": base.strides,
                "coarsest": base.strides,
                **{
                    f"blocks_{n}": tuple(range(1, most + 1))
                    for n, most in enumerate(STAGE_DEPTHS, 1)
                },
                "excite": (0, 1),
                "neck_kernel": (3, 5),
                "head_kernel": (3, 5),
                "neck_depth": (0, 1),  # the separable convolutions in each merge
                "head_depth": tuple(range(1, base.head.depth + 1)),
            }
        return cls(base, choices)

    def suited_to(self, objects: Array, size: Size) -> Shape:
        """Every layer, but only the levels that these objects need.

        `objects` are widths and heights [n, 2] at the starting model's input.
        """
        shape = {name: options[-1] for name, options in self.choices.items()}
        shape |= {"height": size[0], "width": size[1]}
        if "finest" not in shape:
            return shape
        objects, strides = objects * np.divide(size, self.base.size)[::-1], self.base.strides
        least, most = np.quantile(objects.min(axis=1), _RARE), objects.max()
        # A box's side lies at most BINS − 1 strides from its prior, which is not always central.
        coarsest = next((each for each in strides if most <= 1.5 * (BINS - 1) * each), strides[-1])
        finest = max(
            (each for each in strides if least > _SMALL * each and each < coarsest),
            default=strides[0],
        )
        return shape | {"finest": finest, "coarsest": coarsest}

    def sizes(self) -> list[Size]:
        """Those of about the starting model's proportions, the largest first."""
        height, width = self.base.size
        sizes = product(self.choices["height"], self.choices["width"])
        bent = {(h, w): abs(math.log(h / w * width / height)) for h, w in sizes}
        # Small ones come no nearer than their nearest.
        kept = [size for size, by in bent.items() if by <= max(_MOST_BENT, _STEP / 2 / min(size))]
        return sorted(kept, key=lambda size: (-math.prod(size), bent[size]))

    def moves(self) -> Iterator[Move]:
        return (move for move in _MOVES if move.keys() <= self.choices.keys())

    def moved(self, shape: Shape, move: Move) -> Shape | None:
        """None if that leaves the space."""
        places = {name: self.choices[name].index(shape[name]) + by for name, by in move.items()}
        if not all(0 <= place < len(self.choices[name]) for name, place in places.items()):
            return None
        shape = shape | {name: self.choices[name][place] for name, place in places.items()}
        return shape if shape.get("finest", 0) <= shape.get("coarsest", 0) else None

    def draw(self, random: Generator) -> Shape:
        """With at least half of the starting model's height and width."""
        shape = {name: int(random.choice(options)) for name, options in self.choices.items()}
        for name, side in zip(("height", "width"), self.base.size, strict=True):
            shape[name] = int(random.choice([n for n in self.choices[name] if 2 * n >= side]))
        if "finest" in shape:
            shape["finest"], shape["coarsest"] = sorted([shape["finest"], shape["coarsest"]])
        return shape

    def child(self, shape: Shape) -> Child:
        """Before it is narrowed."""
        child = replace(Child.of(self.base), size=(shape["height"], shape["width"]))
        if "finest" not in shape:
            return child
        strides = tuple(n for n in self.base.strides if shape["finest"] <= n <= shape["coarsest"])
        towers = [
            (f"head.towers.{level}.{unit}", unit < shape["head_depth"])
            for level in range(len(strides))
            for unit in range(self.base.head.depth)
        ]
        blocks = [
            (f"backbone.stages.{stage}.{block}", block < shape[f"blocks_{stage + 1}"])
            for stage, depth in enumerate(STAGE_DEPTHS)
            for block in range(depth)
        ]
        skipped = [name for name, kept in blocks + towers if not kept]
        skipped += [f"{name}.excite" for name, kept in blocks if kept and not shape["excite"]]
        skipped += [f"{name}.spatial" for name in _MERGES if not shape["neck_depth"]]
        smaller = [part for part in ("neck", "head") if shape[f"{part}_kernel"] == 3]
        cuts = Cuts(tuple(skipped), kernels=dict.fromkeys(smaller, 3))
        return replace(child, strides=strides, cuts=cuts)


def name_of(shape: Shape) -> str:
    return " ".join(f"{name}={option}" for name, option in shape.items())
