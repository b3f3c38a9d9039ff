from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from ppcommon.config import Nms
from ppcommon.data.dataset import OBJECT, Sample, Split
from ppcommon.evaluation.marks import Mark, with_captions
from ppcommon.evaluation.report import write_report
from ppcommon.evaluation.scoring import Evaluation
from ppcommon.runtime.card import Card
from tests.samples import save_picture


def test_each_box_says_in_words_what_it_is(tmp_path):
    boxes = [[x, 100, x + 40, 200] for x in range(10, 400, 80)]
    crowds = [True, False, False, False]
    objects = np.array(
        [(b, 0, 4000, c, False) for b, c in zip(boxes, crowds, strict=False)], OBJECT
    )
    sample = Sample(str(save_picture(tmp_path / "a.png", (320, 460))), (320, 460), objects, 1)
    found = np.array(
        [[*boxes[4], 0.9, 1], [*boxes[0], 0.85, 0], [*boxes[2], 0.8, 0], [*boxes[4], 0.01, 0]]
    )
    classes = ("cat", "<dog>")
    card = Card("picodet", "m", classes, (32, 32), Nms())
    write_report(
        Evaluation(Split("val", classes, [sample], {}), card, [found]), tmp_path / "a.html"
    )
    [figure] = html.parse(tmp_path / "a.html").iter("figure")
    marks = {
        (mark.get("class"), mark.findtext("title"), float(mark.find("rect").get("x")) / 2)
        for mark in figure.iterfind(".//g[title]")
    }
    assert marks == {
        ("ignored", "ignored cat", 10),
        ("missed", "missed cat", 90),
        ("hit", "hit cat 0.80", 170),
        ("missed", "missed cat", 250),
        ("false", "false <dog> 0.90", 330),
    }
    assert {text.text for text in figure.iter("text")} == {caption for _, caption, _ in marks}
    words = " ".join(figure.find("figcaption").text_content().split())
    assert words == "a.png: 2 missed (2 cat), 1 false (1 <dog>), 1 hit (1 cat)"


@given(st.integers(0, 2**32 - 1), st.integers(1, 60))
def test_captions_stay_in_the_picture_and_never_overlap(seed, count):
    random = np.random.default_rng(seed)
    corners = np.sort(random.uniform(0, (320, 200), (count, 2, 2)), axis=1).reshape(-1, 4)
    marks = [
        Mark("false", "火a" * random.integers(1, 30), tuple(box), 0.5) for box in corners.tolist()
    ]
    places = [mark.place for mark in with_captions(marks, 200, 320)]
    assert places[0]
    places = list(filter(None, places))
    assert all(0 <= x1 < x2 <= 320 and 0 <= y1 < y2 <= 200 for x1, y1, x2, y2 in places)
    for a, b in combinations(places, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
