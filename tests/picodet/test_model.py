import numpy as np
import pytest

from picodet.family import FAMILY
from tests.reference import (
    assert_same_rows,
    check_network,
    detection_rows,
    oracle,
    parameter_count,
)

NETWORKS = [
    ("picodet-s-320", "picodet_s", 992_715, 603_659),
    ("picodet-m-320", "picodet_m", 2_152_554, 1_338_026),
    ("picodet-l-320", "picodet_l", 3_305_009, 2_077_041),
]


@pytest.mark.parametrize(("name", "file", "parameters", "in_backbone"), NETWORKS)
def test_network_matches_upstream(name, file, parameters, in_backbone, either_ops):
    reference, config = oracle(file), FAMILY.config(name)
    model, raw = check_network(FAMILY, config, reference)
    assert parameter_count(model) == parameters
    assert parameter_count(model.backbone) == in_backbone

    boxes, scores = (output.numpy()[0] for output in model.decode(raw))
    scale = np.tile((reference["original_size"] / reference["input_size"])[::-1], 2)
    assert_same_rows(detection_rows(boxes * scale, scores, config.nms), reference["detections"])
