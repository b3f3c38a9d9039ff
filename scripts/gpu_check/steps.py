"""A whole training step on both sides, and the speed of training."""

from typing import NamedTuple

import numpy as np
import paddle

import picodet
import ppyolo
from ppcommon.arrays import Array, Weights
from ppcommon.config import Config
from ppcommon.data.loader import Batch
from ppcommon.family import Family
from ppcommon.layers.conv import statistics_of
from ppcommon.ops.norm import MOMENTUM
from ppcommon.training.devices import Devices
from ppcommon.training.flat import overwrite
from ppcommon.training.objectives import Supervised
from ppcommon.training.plan import make_plan
from ppcommon.training.stepper import Stepper
from scripts.gpu_check.sides import difference, on, seconds_of

_CLASSES, _OBJECTS = 3, 4
# Of the losses, the gradient and the weights' change, by whether precision is mixed. What float16 does
# to the last two has not been measured, so there they need only be finite.
LIMITS = {False: (1e-2, 0.1, 0.2), True: (0.2, np.inf, np.inf)}


class Training(NamedTuple):
    family: Family
    model: str
    recipe: str
    batch: int  # for timing on a GPU

    def config(self) -> Config:
        # DropBlock draws other numbers on each device.
        changes = {"neck.drop_block": False} if self.family is ppyolo.FAMILY else {}
        return self.family.config(self.model, changes)

    def stepper(self, device: str, batch: int, amp: bool = False) -> Stepper:
        config = self.config()
        model, averaged = (self.family.build(config, _CLASSES) for _ in range(2))
        plan = make_plan(getattr(config, self.recipe), 10**6, 1, batch=batch)
        return Stepper(model, averaged, Supervised(model), plan, Devices(device == "gpu"), amp)


PICODET = Training(picodet.FAMILY, "picodet-s-320", "paper", 32)
R50 = Training(ppyolo.FAMILY, "ppyolo-r50vd-dcn-320", "paper", 8)
TRAININGS = [
    PICODET,
    PICODET._replace(recipe="finetune"),
    PICODET._replace(model="picodet-v2-xs-320"),
    R50,
]


def differences(training: Training, device: str, amp: bool, size: int) -> tuple[float, ...]:
    batch = _batch(4, size)
    weights = _steady_weights(training, batch)
    expected = _one_step(training.stepper("cpu", 4), weights, batch)
    with on(device):
        found = _one_step(training.stepper(device, 4, amp), weights, batch)
    return tuple(difference([ours], [theirs]) for ours, theirs in zip(found, expected, strict=True))


def pictures_a_second(
    training: Training, device: str, amp: bool, count: int, size: int, budget: float
) -> float:
    batch = _batch(count, size)
    with on(device):
        stepper = training.stepper(device, count, amp)
        return count / seconds_of(lambda: _finite_step(stepper, batch), budget)


def _steady_weights(training: Training, batch: Batch) -> Weights:
    """Random ones that do not magnify roundings, with BatchNorm's statistics those of `batch`.

    With the statistics of a new model, every prior would give the same box, and tie for each object.
    """
    paddle.seed(0)
    model = training.family.build(training.config(), _CLASSES)
    for name, tensor in model.named_parameters():
        if name.endswith(("norm.bias", "offsets.bias")):  # off the activations' kinks, and the grid
            overwrite(tensor, paddle.uniform(tensor.shape, min=1.1, max=1.9))
    for tensor in statistics_of(model):
        tensor.zero_()
    with paddle.no_grad():
        model(paddle.to_tensor(batch.images))
    for tensor in statistics_of(model):
        tensor.scale_(1 / (1 - MOMENTUM))
    return model.arrays()


def _one_step(stepper: Stepper, weights: Weights, batch: Batch) -> list[Array]:
    for name, tensor in stepper.model.state_dict().items():
        overwrite(tensor, weights[name])
    stepper.position = stepper.plan.warmup_steps  # where the rate is not 0
    before = stepper.flat.trained.clone()
    losses = np.array(list(_finite_step(stepper, batch).values()))
    return [losses, stepper.flat.gradients.numpy(), (stepper.flat.trained - before).numpy()]


def _finite_step(stepper: Stepper, batch: Batch) -> dict[str, float]:
    """The stepper itself gives up if none comes."""
    while not (losses := stepper.step([batch], pace=0)):
        pass
    return losses


def _batch(count: int, size: int) -> Batch:
    random = np.random.default_rng(0)
    near, extent = random.uniform(0.1, 0.5, (2, count, _OBJECTS, 2)) * size
    return Batch(
        random.integers(0, 256, (count, size, size, 3), np.uint8),
        np.concatenate([near, near + extent], axis=2).astype(np.float32),
        random.integers(0, _CLASSES, (count, _OBJECTS)),
        np.ones((count, _OBJECTS), np.float32),
    )
