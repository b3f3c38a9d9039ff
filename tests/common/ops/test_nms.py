from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppcommon.config import Nms
from ppcommon.ops.nms import overlaps, suppress
from tests.reference import assert_same_rows, detection_rows, oracle

CASES = {
    "greedy_picodet": Nms(),
    "greedy_top20": Nms(candidates_per_class=20),
    "greedy_yolo": Nms(score=0.01, iou=0.45),
    "matrix_linear": Nms("matrix", 0.01),
    "matrix_gaussian": Nms("matrix-gaussian", 0.01),
}


@pytest.mark.parametrize("image", [0, 1])
@pytest.mark.parametrize("case", CASES)
def test_matches_upstream(case, image):
    reference = oracle("nms")
    ours = detection_rows(reference["boxes"][image], reference["scores"][image], CASES[case])
    assert_same_rows(ours, reference[f"{case}_{image}"], score=1e-5, box=1e-2)


def obvious_nms(boxes, scores, settings):
    rows = []
    for label, column in enumerate(scores.T):
        order = [i for i in np.argsort(-column) if column[i] > settings.score]
        iou = np.triu(overlaps(boxes[order], boxes[order], float(settings.method != "greedy")), 1)
        kept = []
        for j, prior in enumerate(order):
            if settings.method == "greedy":
                factor = (iou[kept, j] <= settings.iou).all()
                kept += [j] if factor else []
            else:
                factor = ((1 - iou[:j, j]) / (1 - iou[:, :j].max(axis=0))).min(initial=1)
            rows.append([label, column[prior] * factor, *boxes[prior]])
    rows = sorted((row for row in rows if row[1] > settings.score), key=lambda row: -row[1])
    return np.reshape(rows[: settings.max_detections], (-1, 6))


@given(
    st.integers(0, 2**32 - 1),
    st.sampled_from([0, 7, 420]),
    st.sampled_from(["greedy_picodet", "matrix_linear"]),
    st.sampled_from([5, 300]),
)
def test_stopping_early_changes_nothing(seed, count, case, cap):
    random = np.random.default_rng(seed)
    corners = random.uniform(0, 60, (count, 2))
    boxes = np.concatenate([corners, corners + random.uniform(20, 50, (count, 2))], axis=1)
    scores, settings = random.random((count, 2)), replace(CASES[case], max_detections=cap)
    ours = detection_rows(boxes, scores, settings)
    np.testing.assert_allclose(ours, obvious_nms(boxes, scores, settings), atol=1e-6)


@given(st.integers(0, 2**32 - 1), st.sampled_from(["greedy", "matrix"]), st.floats(0.1, 0.99))
def test_the_caps_cut_only_what_is_not_exempt(seed, method, exempt):
    random = np.random.default_rng(seed)
    corners = random.uniform(0, 200, (150, 2))
    boxes = np.concatenate([corners, corners + random.uniform(20, 50, (150, 2))], axis=1)
    scores, settings = random.random((150, 2)), Nms(method, max_detections=20)
    every = suppress(boxes, scores, replace(settings, max_detections=300))
    count = max(20, (every[2] > exempt).sum())
    for ours, expected in zip(suppress(boxes, scores, settings, exempt=exempt), every, strict=True):
        np.testing.assert_array_equal(ours, expected[:count])
