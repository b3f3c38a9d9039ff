"""One optimiser step, and all the state that steps change."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import paddle
from paddle import Tensor

from ppcommon.arrays import Weights
from ppcommon.config import Recipe
from ppcommon.data.loader import Batch
from ppcommon.errors import UserError
from ppcommon.layers.conv import BatchNorm
from ppcommon.layers.model import Model, Outputs
from ppcommon.ops import across_devices
from ppcommon.ops.cpu.precision import rough_products
from ppcommon.training.devices import Devices
from ppcommon.training.ema import MovingAverage
from ppcommon.training.flat import FlatState, other_buffers, overwrite
from ppcommon.training.loss_scale import LossScale
from ppcommon.training.mixed_precision import choose_gpu_batch_norm, mixed_precision
from ppcommon.training.muon import Muon, matrices_of
from ppcommon.training.objectives import Objective, Step, copying_once
from ppcommon.training.plan import Plan

MAX_SKIPPED = 20  # bad steps in a row
_OBJECTIVE = "objective/"


class Stepper:
    """Trains `model`, and keeps `averaged`, a model of the same shape, at its moving average."""

    def __init__(
        self,
        model: Model,
        averaged: Model,
        objective: Objective,
        plan: Plan,
        devices: Devices,
        amp: bool = False,
    ) -> None:
        self.model, self.averaged, self.objective = model, averaged, objective
        self.plan, self.devices = plan, devices
        recipe = plan.recipe
        decays = model.decays if recipe.optimiser == "sgd" else _is_kernel
        self.flat = FlatState(model, decays)
        # By the prefix of their names in a saved run.
        self._flats = {"": self.flat}
        if objective.parameters():
            self._flats[_OBJECTIVE] = FlatState(objective, _is_kernel)
        self._buffers = {
            prefix + name: tensor
            for prefix, layer in (("model/", model), (_OBJECTIVE, objective))
            for name, tensor in other_buffers(layer).items()
        }
        self._averaged_buffers = other_buffers(averaged)
        self._statistics = [f.statistics for f in self._flats.values() if f.statistics is not None]
        self._gradients = [flat.gradients for flat in self._flats.values()]
        if devices.count > 1:
            for flat in self._flats.values():
                paddle.distributed.broadcast(flat.values, src=0)
        self.average = MovingAverage(FlatState(averaged, decays).values)
        overwrite(self.average.values, self.flat.values)
        self._groups = {
            prefix + name: group
            for prefix, flat in self._flats.items()
            for name, group in flat.groups.items()
        }
        self.optimiser = _optimiser(plan, self._groups)
        matrices = matrices_of(model) if recipe.optimiser == "muon" else {}
        self._muon = Muon(self.flat, matrices) if matrices else None
        self._held_back = _held_back(model, self.flat, recipe)
        self.amp = amp
        self.scale = LossScale() if amp else LossScale(1.0)
        if devices.gpu:
            choose_gpu_batch_norm(amp)
        self.steps = 0
        # Steps that were not finite, through no fault of the loss scale: in all, and in a row.
        self.bad_steps = self.skipped = 0
        self.position = (
            0.0  # in the plan's steps, which a run that is short of time goes through faster
        )
        self.rate = 0.0  # of the latest step
        model.train()
        for layer in model.sublayers():
            if isinstance(layer, BatchNorm):
                layer.training = not recipe.frozen_norm
                layer.synchronised = recipe.sync_norm and devices.gpu and devices.count > 1
        averaged.eval()

    def step(self, batches: Iterable[Batch], pace: float = 1.0) -> dict[str, float]:
        """Learn from `plan.accumulate` batches, and go `pace` of the plan's steps on.

        Gives their mean losses; none if it was skipped.
        """
        self.rate = self.plan.rate(self.position)
        roll_back = _snapshot([*self._statistics, *self._buffers.values()])
        totals = self._find_gradients(batches)
        losses = across_devices.average(paddle.stack(list(totals.values())))
        if self.devices.count > 1:
            for tensor in (*self._gradients, *self._statistics):
                overwrite(tensor, across_devices.average(tensor))
        if self.amp:
            self._scale_gradients(1 / self.scale.value)
        length = paddle.add_n([each.dot(each) for each in self._gradients]).sqrt().reshape([1])
        *values, norm = paddle.concat([losses, length]).tolist()  # the one copy to the host
        terms = dict(zip(totals, values, strict=True))
        finite = math.isfinite(norm + sum(values))
        if finite:
            self._apply(norm)
            self.skipped = 0
        else:
            roll_back()
            if self.scale.at_floor:
                self.bad_steps += 1
                self.skipped += 1
        if self.amp:
            self.scale.update(finite)
        self.steps += 1
        self.position += pace
        if self.skipped >= min(MAX_SKIPPED, self.plan.steps):
            _give_up(terms, self.skipped, self.plan.recipe.rate)
        return terms if finite else {}

    def _find_gradients(self, batches: Iterable[Batch]) -> dict[str, Tensor]:
        """Gives the losses, weighted as their gradients are."""
        for gradients in self._gradients:
            gradients.zero_()
        progress = self.position / self.plan.steps
        step = Step(self.steps, progress, self._forward, self._keeping_statistics, copying_once())
        totals: dict[str, Tensor] = {}
        for batch in batches:
            for losses, share in self.objective.passes(batch, step):
                share /= self.plan.accumulate
                with rough_products():
                    (paddle.add_n(list(losses.values())) * (share * self.scale.value)).backward()
                for name, value in losses.items():
                    totals[name] = totals.get(name, 0) + value.detach() * share
        return totals

    def _forward(self, images: Tensor) -> Outputs:
        with mixed_precision(self.amp):
            outputs = self.model.at_once(images)
        if not self.amp:
            return outputs
        return [level._replace(raw=level.raw.astype("float32")) for level in outputs]

    @contextmanager
    def _keeping_statistics(self) -> Iterator[None]:
        roll_back = _snapshot(self._statistics)
        yield
        roll_back()

    def _scale_gradients(self, factor: float) -> None:
        for gradients in self._gradients:
            gradients.scale_(factor)

    def _apply(self, norm: float) -> None:
        recipe = self.plan.recipe
        limit = recipe.clip_norm or self.objective.clip_norm
        if limit and norm > limit:
            self._scale_gradients(limit / norm)
        self._descend(self.rate)
        if not recipe.ema:
            self.average.restart()
        self.average.update(self.flat.values)
        for name, tensor in self._averaged_buffers.items():  # a count or a grid has no average
            overwrite(tensor, self._buffers[f"model/{name}"])

    def _descend(self, rate: float) -> None:
        trained = self.flat.trained
        before = None if self._held_back is None else trained.clone()
        if self._muon:
            with rough_products():
                self._muon.step(rate)
        self.optimiser.set_lr(rate)
        self.optimiser.step()
        if before is not None:
            trained.add_(before.subtract_(trained).multiply_(self._held_back))

    def state(self) -> tuple[Weights, dict[str, Any]]:
        """Everything but the averaged weights, which are the checkpoint's own."""
        arrays = {name: tensor.clone().numpy() for name, tensor in self._saved().items()}
        numbers = {
            "steps": self.steps,
            "position": self.position,
            "updates": self.average.updates,
            "weight": self.average.weight,
        }
        if self.amp:
            numbers |= {"loss_scale": self.scale.value, "good_steps": self.scale.good_steps}
        return arrays, numbers

    def restore(self, weights: Weights, arrays: Weights, numbers: dict[str, Any]) -> None:
        for name, tensor in self.averaged.state_dict().items():
            overwrite(tensor, weights[name])
        for name, tensor in self._saved().items():
            overwrite(tensor, arrays[name])
        self.steps, self.average.updates = numbers["steps"], numbers["updates"]
        self.average.weight, self.position = numbers["weight"], numbers["position"]
        if self.amp and "loss_scale" in numbers:
            self.scale = LossScale(numbers["loss_scale"], numbers["good_steps"])

    def _saved(self) -> dict[str, Tensor]:
        """The optimiser's tensors go by role: Paddle's keys count the tensors made so far."""
        self.optimiser._create_accumulators(
            paddle.static.default_main_program().global_block(), list(self._groups.values())
        )
        moments = {
            f"{kind}/{name}": tensors[group.name]
            for kind, tensors in self.optimiser._accumulators.items()
            for name, group in self._groups.items()
        }
        own = {_OBJECTIVE + name: t.detach() for name, t in self.objective.state_dict().items()}
        if self._muon:
            moments["muon"] = self._muon.momentum
        return {"values": self.flat.values, **moments, **own, **self._buffers}


def _snapshot(tensors: list[Tensor]) -> Callable[[], None]:
    """Gives the call that puts their present values back."""
    copies = [tensor.clone() for tensor in tensors]

    def roll_back() -> None:
        for tensor, copy in zip(tensors, copies, strict=True):
            overwrite(tensor, copy)

    return roll_back


def _held_back(model: Model, flat: FlatState, recipe: Recipe) -> Tensor | None:
    """For each parameter's value, the share of its step that is undone."""
    slower = {} if recipe.optimiser == "sgd" else model.rate_shares()
    if recipe.backbone_rate == 1 and not slower:
        return None
    undone = np.zeros(flat.trained.shape, np.float32)
    for name, (start, end) in flat.spans.items():
        part = recipe.backbone_rate if name.startswith("backbone.") else 1
        rows = np.reshape(slower.get(name, 1), (-1, 1))
        undone[start:end].reshape(len(rows), -1)[:] = 1 - part * rows
    return paddle.to_tensor(undone)


def _is_kernel(name: str) -> bool:
    return "norm." not in name and name.rpartition(".")[2] != "bias"


def _optimiser(plan: Plan, groups: dict[str, Tensor]) -> paddle.optimizer.Optimizer:
    decay, parameters = plan.recipe.weight_decay, list(groups.values())
    decayed = [group for name, group in groups.items() if not name.endswith("undecayed")]
    if plan.recipe.optimiser == "sgd":
        for group in decayed:
            group.regularizer = paddle.regularizer.L2Decay(decay)
        return paddle.optimizer.Momentum(plan.peak_rate, 0.9, parameters)
    return paddle.optimizer.AdamW(
        plan.peak_rate,
        parameters=parameters,
        weight_decay=decay,
        apply_decay_param_fun={group.name for group in decayed}.__contains__,
    )


def _give_up(terms: dict[str, float], steps: int, rate: float) -> None:
    broken = [f"the {name} loss" for name, value in terms.items() if not math.isfinite(value)]
    raise UserError(
        f"Training stopped: {' and '.join(broken) or 'the gradient'} was not finite for {steps} steps "
        f"in a row. Those steps were not applied. Try a lower rate: --set RECIPE.rate={rate / 4:g}, "
        "where RECIPE is finetune or paper."
    )
