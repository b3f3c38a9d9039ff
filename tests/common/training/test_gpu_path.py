"""What a CPU can show of a GPU's training: the stock ops, and what Paddle is asked for."""

import os

import numpy as np
import paddle
import pytest

import picodet
import ppyolo
from ppcommon.data.loader import Batch
from ppcommon.export import staging
from ppcommon.ops.dispatch import stock_ops
from ppcommon.training.devices import Devices, select_device
from ppcommon.training.keeping import Keeping
from ppcommon.training.mixed_precision import HALF_DEPTHWISE
from ppcommon.training.objectives import Supervised
from ppcommon.training.plan import make_plan
from ppcommon.training.stepper import Stepper
from ppcommon.training.teacher import Teacher
from tests.samples import SMALL

READS = "numpy", "item", "tolist", "cpu", "data_ptr"
CONVERSIONS = "__bool__", "__float__", "__int__", "__index__", "__array__"
SHAPED_BY_VALUES = "nonzero", "masked_select", "unique"


def batch_of(seed, unlabelled=False):
    images = np.random.default_rng(seed).integers(0, 256, (2, 64, 64, 3), np.uint8)
    boxes = np.tile(np.float32([[4, 6, 35, 30 + seed]]), (2, 1, 1))
    regions = np.tile(np.float32([[0, 0, 64, 64, 0, 1]]), (2, 1, 1)) if unlabelled else None
    return Batch(images, boxes, np.zeros((2, 1), np.int64), np.ones((2, 1), np.float32), regions)


def stepper_of(family=picodet.FAMILY, name="picodet-s-320", changes=SMALL, keep=False, **options):
    config = family.config(name, changes).with_live_norm()
    paddle.seed(0)
    model, averaged = family.build(config, 2), family.build(config, 2)
    objective = Supervised(model)
    if keep:
        objective = Keeping(model, objective, Teacher(family.build(config, 2), ("a", "b")), {1: 1})
    plan = make_plan(config.finetune, 100, 1, batch=2)
    return Stepper(model, averaged, objective, plan, Devices(options.pop("gpu", False)), **options)


def spy(monkeypatch, calls, owner, *names):
    for name in names:

        def noted(*arguments, name=name, real=getattr(owner, name), **options):  # noqa: B008
            calls.append(name)
            return real(*arguments, **options)

        monkeypatch.setattr(owner, name, noted)


@pytest.mark.parametrize(
    ("family", "name", "changes", "keep"),
    [
        (picodet.FAMILY, "picodet-s-320", SMALL, False),
        (picodet.FAMILY, "picodet-s-320", SMALL, True),
        (picodet.FAMILY, "picodet-v2-xs-320", {}, False),
        (ppyolo.FAMILY, "ppyolo-r50vd-dcn-320", {}, False),
    ],
    ids=["picodet", "keep", "v2", "r50"],
)
def test_a_step_copies_only_its_batch_in_and_its_losses_out(
    family, name, changes, keep, monkeypatch
):
    stepper, batch, copies, reads = (
        stepper_of(family, name, changes, keep),
        batch_of(1, keep),
        [],
        [],
    )
    with stock_ops():
        stepper.step([batch_of(0, keep)])  # the first at a size also copies that size's constants
        spy(monkeypatch, copies, paddle.tensor.creation, "_to_tensor_non_static")
        spy(monkeypatch, copies, paddle.Tensor, "set_value")
        spy(monkeypatch, reads, paddle.Tensor, *READS, *CONVERSIONS)
        spy(monkeypatch, reads, paddle._C_ops, *SHAPED_BY_VALUES)
        assert stepper.step([batch])
    assert len(copies) == sum(array is not None for array in batch) == 4 + keep
    assert reads == ["tolist", "numpy"]  # which `tolist` calls


@pytest.mark.filterwarnings("ignore:.*amp_guard.*")  # on a CPU, Paddle only notes the list
@pytest.mark.parametrize(("setting", "expected"), [("", {1}), ("0", set())])
def test_depthwise_convolutions_are_half_at_stride_one_alone(setting, expected, monkeypatch):
    monkeypatch.setenv(HALF_DEPTHWISE, setting)
    real, strides = paddle._C_ops.depthwise_conv2d, {True: set(), False: set()}

    def depthwise(x, weight, stride, *rest):
        half, _ = paddle.base.framework._dygraph_tracer()._get_amp_op_list()
        strides["depthwise_conv2d" in half].add(stride[0])
        return real(x, weight, stride, *rest)

    monkeypatch.setattr(paddle._C_ops, "depthwise_conv2d", depthwise)
    with stock_ops():
        stepper_of(amp=True).step([batch_of(0)])
    assert strides == {True: expected, False: {1, 2} - expected}


@pytest.mark.parametrize("amp", [True, False])
def test_cudnns_fast_batch_norm_goes_with_mixed_precision(amp, monkeypatch):
    flags = {}
    monkeypatch.setattr(paddle, "set_flags", flags.update)
    stepper_of(gpu=True, amp=amp)
    assert flags == {"FLAGS_cudnn_batchnorm_spatial_persistent": amp}


def test_tf32_is_off_only_while_an_export_is_verified(stored, tmp_path, monkeypatch):
    allowed, seen, reference = {"cudnn": True, "cublas": True}, [], staging.Reference.of
    monkeypatch.delenv("NVIDIA_TF32_OVERRIDE", raising=False)
    monkeypatch.setattr(paddle, "is_compiled_with_cuda", lambda: True)
    for name in allowed:
        for verb, call in {
            "get": lambda name=name: allowed[name],
            "set": lambda value, name=name: allowed.update({name: value}),
        }.items():
            monkeypatch.setattr(paddle.base.core, f"{verb}_{name}_switch", call, raising=False)
    with monkeypatch.context() as patch:
        patch.setattr(paddle.device.cuda, "device_count", lambda: 1)
        patch.setattr(paddle, "set_device", lambda _: None)
        assert select_device(None)
    monkeypatch.setattr(
        staging.Reference, "of", lambda *given: seen.extend(allowed.values()) or reference(*given)
    )
    stored.export("onnx", tmp_path)
    assert seen == [False, False] and all(allowed.values())
    assert "NVIDIA_TF32_OVERRIDE" not in os.environ
