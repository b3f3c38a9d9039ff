import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import picodet
from ppcommon.data.dataset import OBJECT, Sample
from ppcommon.data.sizing import shaped
from ppcommon.errors import UserError
from ppcommon.runtime.card import Card
from ppcommon.runtime.origin import Origin
from ppcommon.training.input_choice import with_input_for
from ppcommon.training.job import config_for
from ppcommon.training.settings import TrainSettings
from ppcommon.weights.checkpoint import Checkpoint
from tests.samples import save_text

WIDE, MIXED = [(200, 800)], [(600, 600), (300, 700), (700, 300)]


def pictures(sizes, side=100):
    objects = np.array([((0, 0, side, side), 0, 1, False, False)], OBJECT)
    return [Sample("", size, objects, 0) for size in sizes]


def chosen(samples, start=None, **options):
    settings = TrainSettings(**options)
    config = with_input_for(samples, config_for(picodet.FAMILY, settings)[1], settings, start)
    return config.size, config.fit, config.tile


@pytest.mark.parametrize(
    ("samples", "options", "expected"),
    [
        (pictures(WIDE), {}, ((160, 640), "stretch", None)),
        (pictures([(640, 480)]), {}, ((352, 288), "stretch", None)),
        (pictures(MIXED), {}, ((320, 320), "letterbox", None)),
        (pictures(MIXED, side=12), {}, ((320, 320), "stretch", None)),
        (pictures(MIXED), {"set": {"fit": "stretch"}}, ((320, 320), "stretch", None)),
        (pictures(MIXED), {"size": 256}, ((256, 256), "stretch", None)),
        (pictures(WIDE), {"set": {"size": 320}}, ((320, 320), "stretch", None)),
        (pictures(WIDE), {"recipe": "paper"}, ((320, 320), "stretch", None)),
        (pictures(WIDE), {"size": "auto"}, ((160, 640), "stretch", None)),
        (pictures([(960, 960)], side=12), {"size": "auto"}, ((640, 640), "stretch", None)),
        (pictures([(3200, 3200)], side=16), {"size": "auto"}, ((320, 320), "stretch", 640)),
        (pictures([(320, 320)], side=4), {"size": "auto"}, ((320, 320), "stretch", None)),
        (pictures(WIDE), {"tile": 500}, ((512, 512), "stretch", 500)),
        (pictures(WIDE), {"tile": 640, "size": 320}, ((320, 320), "stretch", 640)),
    ],
)
def test_the_input_follows_the_data_unless_it_is_stated(samples, options, expected):
    assert chosen(samples, **options) == expected


def test_a_config_file_or_a_trained_model_keeps_its_geometry(tmp_path):
    own = save_text(tmp_path / "own.yml", "base: picodet-s-320\nsize: 320")
    assert chosen(pictures(WIDE), model=str(own))[0] == (320, 320)
    config = picodet.FAMILY.config("picodet-s-320")
    imported = Checkpoint(Card.of("picodet", "m", ["a"], config), config, {})
    trained = replace(imported, card=replace(imported.card, origin=Origin(trained_on="0" * 10)))
    assert chosen(pictures(WIDE), imported)[0] == (160, 640)
    assert chosen(pictures(WIDE), trained)[0] == (320, 320)


def test_small_objects_get_advice_with_its_cost(capfd):
    assert chosen(pictures([(960, 960)], side=12))[0] == (320, 320)
    advice = "--size 640, at 4.0 times the cost, or --size 320 --tile 480, at 10 times"
    assert advice in capfd.readouterr().err
    with pytest.raises(UserError, match="needs a --size"):
        chosen(pictures(WIDE), tile=5000)


@given(st.tuples(st.integers(1, 9000), st.integers(1, 9000)), st.integers(1, 40))
def test_a_chosen_shape_never_costs_more_than_the_models(picture, cells):
    size = shaped(pictures([picture]), (32 * cells, 32 * cells))
    assert 0.88 <= math.prod(size) / (32 * cells) ** 2 <= 1
    assert all(side % 32 == 0 and side <= 4096 for side in size)
