import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import picodet
from picodet.model import PicoDet
from picodet.nas.pruned.climbing import explore
from picodet.nas.pruned.space import Space, name_of
from ppcommon.graph.passes.cost import cost_of

BASE = picodet.FAMILY.config("picodet-s-320", {"backbone.scale": 0.25, "neck.width": 32})
SPACE = Space.around(BASE)
WHOLE = {name: options[-1] for name, options in SPACE.choices.items()}
WHOLE |= {"height": 320, "width": 320, "finest": 8}


@pytest.mark.parametrize(
    ("sides", "strides"),
    [((4, 60), (8,)), ((6, 150), (8, 16)), ((40, 250), (16, 32)), ((90, 340), (32, 64))],
)
def test_the_objects_sizes_leave_out_levels(sides, strides):
    objects = np.linspace(sides[0], sides[1], 200).repeat(2).reshape(-1, 2)
    assert SPACE.child(SPACE.suited_to(objects, (320, 320))).strides == strides


def test_every_move_from_the_whole_model_changes_its_cost():
    def flops(shape):
        child = SPACE.child(shape)
        return cost_of(PicoDet(child.config(BASE), 2), child.size).flops

    moved = [(move, SPACE.moved(WHOLE, move)) for move in SPACE.moves()]
    assert {name for move, shape in moved if shape for name in move} == SPACE.choices.keys()
    whole = flops(WHOLE)
    for move, shape in (pair for pair in moved if pair[1]):
        assert (flops(shape) > whole) == (move.get("height", move.get("width")) == 1), move
        assert flops(shape) != whole


def asked(count, seed=None, fits=lambda shape: True):
    scored = []

    def score(shape):
        if not fits(shape):
            return None
        scored.append(shape)
        return (
            1
            - (abs(shape["height"] - 224) + abs(shape["width"] - 256)) / 1000
            - 1 / shape["finest"]
        )

    explore(SPACE, WHOLE, score, count, lambda: True, seed)
    return scored


@settings(max_examples=10)
@given(count=st.integers(1, 20), seed=st.none() | st.integers(0, 99))
def test_as_many_different_shapes_are_scored_as_were_asked_for(count, seed):
    scored = asked(count, seed, lambda shape: shape["width"] <= 320)
    assert len(set(map(name_of, scored))) == len(scored) == count
    assert scored[0] == WHOLE and scored == asked(count, seed, lambda shape: shape["width"] <= 320)


def test_climbing_finds_the_top_and_stops():
    scored = asked(1000)
    assert WHOLE | {"height": 224, "width": 256, "finest": 64} in scored and len(scored) < 100
