import numpy as np
import pytest

from picodet.family import FAMILY
from ppcommon.weights.download import download_from_hub
from ppcommon.weights.starting import start_from, starting_point
from tests.reference import (
    BROWN_BEAR,
    assert_same_rows,
    backbone_features,
    check_network,
    detection_rows,
    oracle,
    parameter_count,
)

NETWORKS = [
    ("picodet-s-320", "picodet_s", 992_715, 603_659),
    ("picodet-m-320", "picodet_m", 2_152_554, 1_338_026),
    ("picodet-l-320", "picodet_l", 3_305_009, 2_077_041),
    ("picodet-shufflenetv2-416", "picodet_shufflenetv2", 1_178_916, 776_420),
    ("picodet-mobilenetv3-416", "picodet_mobilenetv3", 3_554_662, 2_814_886),
    ("picodet-lcnet-416", "picodet_lcnet_1_5x", 3_107_664, 2_235_792),
    ("picodet-v2-xs-320", "picodet_v2_xs", 704_254, 136_810),
    ("picodet-v2-s-320", "picodet_v2_s", 1_186_492, 584_488),
    ("picodet-v2-m-320", "picodet_v2_m", 3_465_316, 2_235_792),
    ("picodet-v2-l-320", "picodet_v2_l", 5_804_500, 3_929_792),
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


@pytest.mark.parametrize(
    ("row", "parameters"),
    [
        ("1-base", 959_252),
        ("2-csp-pan", 1_120_052),
        ("3-four-levels", 1_178_916),
        ("7-esnet", 992_715),
    ],
)
def test_table_2_counts(row, parameters):
    assert parameter_count(FAMILY.build(FAMILY.config(f"picodet-table2-{row}"), 80)) == parameters


def test_timms_mobilenet_recognises_a_bear(shared):
    name = "timm/mobilenetv3_large_100.ra_in1k"
    start = starting_point(name, FAMILY, "it", FAMILY.config("picodet-mobilenetv3-416"))
    model = FAMILY.build(start.config, 1)
    start_from(model, ["a"], start, name)
    x, rest = backbone_features(model, shared), download_from_hub(name)

    def hswish(x):
        return x * np.clip(x / 6 + 0.5, 0, 1)

    mean, variance, scale, shift = (
        rest[f"blocks.6.0.bn1.{key}"] for key in ("running_mean", "running_var", "weight", "bias")
    )
    x = hswish(
        (x @ rest["blocks.6.0.conv.weight"][:, :, 0, 0].T - mean) / np.sqrt(variance + 1e-5) * scale
        + shift
    )
    x = hswish(rest["conv_head.weight"][:, :, 0, 0] @ x.mean(axis=(0, 1)) + rest["conv_head.bias"])
    assert (rest["classifier.weight"] @ x + rest["classifier.bias"]).argmax() == BROWN_BEAR


def test_lcnet_at_640_has_upstreams_wider_neck_and_head():
    assert parameter_count(FAMILY.build(FAMILY.config("picodet-lcnet-640"), 80)) == 3_499_600
