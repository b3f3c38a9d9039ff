import numpy as np

from ppcommon.config import Nms
from ppcommon.export.options import ExportOptions
from ppcommon.export.verify import Reference
from ppcommon.runtime.card import Card
from ppcommon.runtime.pipeline import Pipeline


def scoring(score):
    boxes = np.tile(np.float32([1, 1, 9, 9]), (3, 2, 1))
    return lambda _: (boxes, np.full((3, 2, 1), score, np.float32))


def test_with_nms_inside_an_export_may_not_find_what_its_checkpoint_does_not():
    card = Card("picodet", "blind", ("a",), (32, 32), Nms())
    reference = Reference.of(Pipeline(card, scoring(0.001)), ExportOptions(nms=True))
    assert not any(test.expected for test in reference.self_tests)
    assert reference.fault(scoring(0)) is None
    assert "a score of 0.900" in reference.fault(scoring(0.9))
