import numpy as np
import pytest

import ppyolo
from ppcommon.runtime.card import Card
from ppcommon.runtime.pipeline import Pipeline, Selection
from ppcommon.weights.checkpoint import Checkpoint, save_checkpoint
from ppyolo.family import FAMILY
from tests.reference import assert_same_rows, check_network, oracle, parameter_count

NETWORKS = [
    ("ppyolo-r50vd-dcn-608", "ppyolo_r50vd_dcn", 47_045_559, 23_900_593),
    ("ppyolo-r18vd-512", "ppyolo_r18vd", 13_135_838, 11_199_968),
    ("ppyolo-tiny-320", "ppyolo_tiny", 1_086_147, 738_662),
    ("yolov3-darknet53-608", "yolov3_darknet53", 61_949_149, 40_584_928),
]
TABLE_1 = {"a": 59.13, "b": 43.89, "c": 43.89, "d": 43.89, "e": 43.9, "f": 43.9, "g": 43.9}
TABLE_1 |= {"h": 43.93, "i": 44.93, "j": 44.93}


@pytest.mark.parametrize(("name", "file", "parameters", "in_backbone"), NETWORKS)
def test_network_matches_upstream(name, file, parameters, in_backbone, either_ops):
    reference, config = oracle(file), FAMILY.config(name)
    model, raw = check_network(FAMILY, config, reference)
    assert parameter_count(model) == parameters
    assert parameter_count(model.backbone) == in_backbone

    boxes, scores = (output.numpy()[0] for output in model.decode(raw))
    pipeline = Pipeline(Card("ppyolo", name, (), tuple(reference["input_size"]), config.nms), None)
    found = pipeline.postprocess(
        boxes, scores, tuple(reference["original_size"]), Selection(config.nms.score)
    )
    assert_same_rows(
        np.column_stack([found.class_ids, found.scores, found.boxes]), reference["detections"]
    )


@pytest.mark.parametrize(("size", "parameters"), [("large", 4_759_524), ("small", 2_719_628)])
def test_the_mobilenets_have_upstreams_parameters(size, parameters):
    config = FAMILY.config(f"ppyolo-mobilenetv3-{size}-320")
    assert parameter_count(FAMILY.build(config, 80)) == parameters


@pytest.mark.parametrize(("row", "millions"), TABLE_1.items())
def test_table_1_counts_in_the_papers_way(row, millions):
    """Its million is 2²⁰, and it counts BatchNorm's running statistics."""
    state = FAMILY.build(FAMILY.config(f"ppyolo-table1-{row}"), 80).state_dict()
    assert round(sum(np.prod(tensor.shape) for tensor in state.values()) / 2**20, 2) == millions


def test_a_wild_size_gives_a_finite_box_and_an_export(either_ops, tmp_path):
    config = FAMILY.config("ppyolo-tiny-320", {"size": 64})
    model = FAMILY.build(config, 1)
    weights = model.arrays()
    for level in range(3):  # random ones can give wild sizes of their own
        weights[f"head.outputs.{level}.weight"][:] = 0
    weights["head.outputs.0.bias"][2:4] = 200
    path = tmp_path / "wild.safetensors"
    save_checkpoint(Checkpoint(Card.of("ppyolo", "wild", ["a"], config), config, weights), path)
    detector = ppyolo.load(path)
    boxes, _ = detector.pipeline.network(np.zeros((1, 64, 64, 3), np.uint8))
    assert (boxes[0, :, 2] - boxes[0, :, 0]).max() == pytest.approx(220 * np.exp(5))
    assert detector.export("onnx", tmp_path / "export").exists()
