import numpy as np
import paddle
import pytest

from ppcommon.layers.model import Targets
from ppyolo.family import FAMILY
from ppyolo.loss import yolo_loss
from ppyolo.targets import positives
from tests.reference import check_losses, loss_inputs, oracle

CASES = [("ppyolo-r50vd-dcn-608", "loss_ppyolo"), ("yolov3-darknet53-608", "loss_yolov3")]
NAMES = {
    "xy": "xy",
    "wh": "wh",
    "objectness": "obj",
    "class": "cls",
    "iou": "iou",
    "iou_aware": "iou_aware",
}


def grids(height, width):
    return tuple((height // stride, width // stride, stride) for stride in (32, 16, 8))


@pytest.mark.parametrize(("name", "file"), CASES)
def test_loss_and_gradients_match_upstream(name, file, either_ops):
    reference, config = oracle(file), FAMILY.config(name)
    raw, targets = loss_inputs(reference, config.strides)
    losses = yolo_loss(raw, targets, config.head, config.loss)
    check_losses(losses, raw, reference, {ours: NAMES[ours] for ours in losses})


def test_targets_match_upstream():
    reference = oracle("loss_ppyolo")
    levels = [
        reference[f"target_{level}"].transpose(0, 3, 4, 1, 2).reshape(3, -1, 11)
        for level in range(3)
    ]
    anchors = FAMILY.config("ppyolo-r50vd-dcn-608").head.anchors
    wanted = positives(loss_inputs(reference)[1], grids(160, 224), anchors, 5)
    fields = [
        wanted.centre,
        wanted.log_size,
        wanted.size_weight[..., None],
        wanted.weight[..., None],
    ]
    fields = paddle.concat([*fields, wanted.class_bits], axis=2).numpy()
    dense = np.zeros_like(np.concatenate(levels, axis=1))
    image, slot = np.nonzero(wanted.weight.numpy())
    dense[image, wanted.rows.numpy()[image, slot]] = fields[image, slot]
    np.testing.assert_allclose(dense, np.concatenate(levels, axis=1), atol=1e-5)


def test_none_of_400_objects_is_dropped():
    corners = np.mgrid[:20, :20].reshape(2, -1).T.astype(np.float32) * 16
    boxes = paddle.to_tensor(np.concatenate([corners, corners + 12], axis=1)[None])
    targets = Targets(boxes, paddle.zeros([1, 400], "int64"), paddle.ones([1, 400]))
    wanted = positives(targets, grids(320, 320), FAMILY.config("ppyolo-tiny-320").head.anchors, 1)
    assert wanted.weight.sum().item() == len(set(wanted.rows[0].tolist())) == 400


def test_a_batch_of_background_has_only_an_objectness_loss(either_ops):
    config = FAMILY.config("ppyolo-r50vd-dcn-608")
    raw, _ = loss_inputs(oracle("loss_ppyolo"), config.strides)
    nothing = Targets(paddle.zeros([3, 1, 4]), paddle.zeros([3, 1], "int64"), paddle.zeros([3, 1]))
    losses = yolo_loss(raw, nothing, config.head, config.loss)
    assert [name for name, value in losses.items() if value.item() != 0] == ["objectness"]
    sum(losses.values()).backward()
    assert all(np.isfinite(level.raw.grad.numpy()).all() for level in raw)
