"""One optimiser step, and all the state that steps change."""

import math
from collections.abc import Iterable
from typing import Any

import paddle
from paddle import Tensor

from ppcommon.arrays import Weights
from ppcommon.data.loader import Batch
from ppcommon.errors import UserError
from ppcommon.layers.conv import BatchNorm
from ppcommon.layers.model import Model, Targets
from ppcommon.ops import across_devices
from ppcommon.training.devices import Devices
from ppcommon.training.ema import MovingAverage
from ppcommon.training.flat import FlatState, overwrite
from ppcommon.training.loss_scale import LossScale
from ppcommon.training.plan import Plan

MAX_SKIPPED = 20  # steps in a row; mixed precision skips a few while it finds its scale


class Stepper:
    """Trains `model`, and keeps `averaged`, a model of the same shape, at its moving average."""

    def __init__(
        self, model: Model, averaged: Model, plan: Plan, devices: Devices, amp: bool = False
    ) -> None:
        self.model, self.averaged, self.plan, self.devices = model, averaged, plan, devices
        recipe = plan.recipe
        decays = model.decays if recipe.optimiser == "sgd" else _is_kernel
        self.flat = FlatState(model, decays)
        if devices.count > 1:
            paddle.distributed.broadcast(self.flat.values, src=0)
        self.average = MovingAverage(FlatState(averaged, decays).values)
        overwrite(self.average.values, self.flat.values)
        self.optimiser = _optimiser(plan, self.flat)
        self.amp = amp
        self.scale = LossScale() if amp else LossScale(1.0)
        self.steps = self.skipped = 0
        for layer in model.sublayers():
            if isinstance(layer, BatchNorm):
                layer.synchronised = recipe.sync_norm and devices.gpu and devices.count > 1
        model.train()
        averaged.eval()

    def step(self, batches: Iterable[Batch]) -> dict[str, float]:
        """Learn from `plan.accumulate` batches. Gives their mean losses; none if it was skipped."""
        statistics = self.flat.statistics.clone()
        self.flat.gradients.zero_()
        totals: dict[str, Tensor] = {}
        for batch in batches:
            for name, value in self.backward(batch, 1 / self.plan.accumulate).items():
                totals[name] = totals.get(name, 0) + value
        losses = across_devices.average(paddle.stack(list(totals.values())))
        if self.devices.count > 1:
            for tensor in (self.flat.gradients, self.flat.statistics):
                overwrite(tensor, across_devices.average(tensor))
        if self.amp:
            self.flat.gradients.scale_(1 / self.scale.value)
        length = self.flat.gradients.dot(self.flat.gradients).sqrt().reshape([1])
        *values, norm = paddle.concat([losses, length]).tolist()  # the one copy to the host
        terms = dict(zip(totals, values, strict=True))
        finite = math.isfinite(norm + sum(values))
        if finite:
            self._apply(norm)
        else:
            overwrite(self.flat.statistics, statistics)
        if self.amp:
            self.scale.update(finite)
        self.steps += 1
        self.skipped = 0 if finite else self.skipped + 1
        if self.skipped >= min(MAX_SKIPPED, self.plan.steps):
            _give_up(terms, self.skipped, self.plan.recipe.rate)
        return terms if finite else {}

    def backward(self, batch: Batch, share: float) -> dict[str, Tensor]:
        """Add this share of a batch's gradient, and give that share of its losses."""
        images, *targets = map(paddle.to_tensor, batch)
        with paddle.amp.auto_cast(enable=self.amp, dtype="float16"):
            raw = self.model(images)
        raw = [level.astype("float32") for level in raw] if self.amp else raw
        losses = self.model.loss(raw, Targets(*targets), self.steps / self.plan.steps)
        (paddle.add_n(list(losses.values())) * (share * self.scale.value)).backward()
        return {name: value.detach() * share for name, value in losses.items()}

    def _apply(self, norm: float) -> None:
        recipe = self.plan.recipe
        if recipe.clip_norm and norm > recipe.clip_norm:
            self.flat.gradients.scale_(recipe.clip_norm / norm)
        self.optimiser.set_lr(self.plan.rate(self.steps))
        self.optimiser.step()
        if not recipe.ema:
            self.average.restart()
        self.average.update(self.flat.values)

    def state(self) -> tuple[Weights, dict[str, Any]]:
        """Everything but the averaged weights, which are the checkpoint's own."""
        arrays = {"values": self.flat.values.numpy()}
        arrays |= {name: tensor.numpy() for name, tensor in self._optimiser_state().items()}
        numbers = {
            "steps": self.steps,
            "updates": self.average.updates,
            "weight": self.average.weight,
        }
        if self.amp:
            numbers["loss_scale"] = self.scale.value
        return arrays, numbers

    def restore(self, weights: Weights, arrays: Weights, numbers: dict[str, Any]) -> None:
        for name, tensor in self.averaged.state_dict().items():
            overwrite(tensor, weights[name])
        overwrite(self.flat.values, arrays["values"])
        for name, tensor in self._optimiser_state().items():
            tensor.set_value(arrays[name])
        self.steps, self.average.updates = numbers["steps"], numbers["updates"]
        self.average.weight = numbers["weight"]
        if self.amp and "loss_scale" in numbers:
            self.scale.value = numbers["loss_scale"]

    def _optimiser_state(self) -> dict[str, Tensor]:
        """By role: Paddle's own keys count the tensors that the process has made so far."""
        groups = {"decayed": self.flat.decayed, "undecayed": self.flat.undecayed}
        self.optimiser._create_accumulators(
            paddle.static.default_main_program().global_block(), list(groups.values())
        )
        return {
            f"{kind}/{group}": tensors[parameter.name]
            for kind, tensors in self.optimiser._accumulators.items()
            for group, parameter in groups.items()
        }


def _is_kernel(name: str) -> bool:
    return ".norm." not in name and not name.endswith(".bias")


def _optimiser(plan: Plan, flat: FlatState) -> paddle.optimizer.Optimizer:
    decay = plan.recipe.weight_decay
    parameters = [flat.decayed, flat.undecayed]
    if plan.recipe.optimiser == "sgd":
        flat.decayed.regularizer = paddle.regularizer.L2Decay(decay)
        return paddle.optimizer.Momentum(plan.peak_rate, 0.9, parameters)
    return paddle.optimizer.AdamW(
        plan.peak_rate,
        parameters=parameters,
        weight_decay=decay,
        apply_decay_param_fun=lambda name: name == flat.decayed.name,
    )


def _give_up(terms: dict[str, float], steps: int, rate: float) -> None:
    broken = [f"the {name} loss" for name, value in terms.items() if not math.isfinite(value)]
    raise UserError(
        f"Training stopped: {' and '.join(broken) or 'the gradient'} was not finite for {steps} steps "
        f"in a row. Those steps were not applied. Try a lower rate: --set RECIPE.rate={rate / 4:g}, "
        "where RECIPE is finetune or paper."
    )
