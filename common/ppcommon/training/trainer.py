"""The epochs of a run: learn, evaluate, keep the best, save."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
import paddle

from ppcommon.arrays import Weights
from ppcommon.config import Config
from ppcommon.data.dataset import Split
from ppcommon.data.loader import Batch, Loader
from ppcommon.evaluation.coco_metrics import coco_metrics
from ppcommon.evaluation.detecting import detect_all, for_scoring
from ppcommon.evaluation.matching import Matches, match
from ppcommon.layers.network import PaddleNetwork
from ppcommon.progress import bar, log
from ppcommon.runtime.card import Card
from ppcommon.runtime.pipeline import Pipeline
from ppcommon.training.budget import Budget
from ppcommon.training.history import Callback, Epoch, History
from ppcommon.training.journal import Journal
from ppcommon.training.run_folder import RunFolder
from ppcommon.training.settings import TrainSettings
from ppcommon.training.stepper import Stepper
from ppcommon.weights.checkpoint import Checkpoint, save_checkpoint

_AGREE_EVERY = 5  # steps, between which several devices do not compare their clocks


@dataclass(frozen=True)
class TrainerState:
    """What `last.safetensors` says of its run. A change here needs a migration."""

    settings: TrainSettings
    shape: dict[str, Any]  # what must be the same for it to go on
    stepper: dict[str, Any]
    history: list[Epoch]
    seconds: float  # that it has spent of an unfinished --minutes


@dataclass
class Trainer:
    stepper: Stepper
    loader: Loader
    validation: Split
    card: Card
    config: Config
    folder: RunFolder
    threads: int
    notes: dict[str, Any]  # stored with the run, for whoever resumes it
    budget: Budget
    threshold: Callable[[Matches], float | None]  # chooses it, at each evaluation
    history: History = field(default_factory=History)
    _waited: float = 0.0
    _last_step: float = math.inf  # that there is time for

    def resume(self, last: Checkpoint) -> None:
        self.stepper.restore(last.weights, last.trainer_arrays, last.trainer_state["stepper"])
        self.history = History.from_rows(last.trainer_state["history"])
        self.card = replace(self.card, threshold=last.card.threshold)
        self.budget.began -= last.trainer_state["seconds"]
        if self.stepper.devices.writes:
            self._keep_if_best(last.weights)

    def run(
        self,
        patience: int | None = None,
        callbacks: Sequence[Callback] = (),
    ) -> None:
        plan, devices = self.stepper.plan, self.stepper.devices
        journal = Journal(self.folder.path)
        for number in range(len(self.history.epochs) + 1, plan.epochs + 1):
            if patience and self.history.epochs_since_best() >= patience:
                log.info("Stopping early: no better AP in %d epochs.", patience)
                break
            epoch = self._learn(number)
            with self.budget.ending():
                self._end(epoch)
            try:
                stopped = self._stopped_by(callbacks)
            finally:
                if devices.writes:
                    journal.record(self.history)
            if stopped and number < plan.epochs:
                log.info("Stopping: a callback asked for it. --resume goes on.")
                break
            if self._out_of_time and number < plan.epochs:
                log.info("The schedule was fitted to the time limit. --resume trains the rest.")
                break
        if devices.writes:
            journal.record(self.history, final=True)

    @property
    def _out_of_time(self) -> bool:
        return self.stepper.steps >= self._last_step

    def _end(self, epoch: Epoch) -> None:
        stepper, plan, number = self.stepper, self.stepper.plan, epoch.number
        if number % plan.evaluate_every == 0 or number == plan.epochs or self._out_of_time:
            epoch = self._evaluate(epoch)
        self.history.epochs.append(epoch)
        left = min(plan.epochs - number, (self._last_step - stepper.steps) / plan.steps_per_epoch)
        log.info("%s", self.history.describe_last(number + math.ceil(left)))
        if plan.recipe.ema_cycle and number % plan.recipe.ema_cycle == 0:
            stepper.average.restart()
        if self._out_of_time:  # a resumed run takes the whole schedule up from this epoch
            stepper.position = number * plan.steps_per_epoch
        if stepper.devices.writes:
            self._save()

    def _pace(self, planned: int) -> float:
        """The plan's steps that the next step stands for, if `planned` are to come, time allowing."""
        stepper, plan = self.stepper, self.stepper.plan
        if self.budget.limited and (stepper.devices.count == 1 or planned % _AGREE_EVERY == 0):
            left = self.budget.steps_left(plan.steps_per_epoch, plan.evaluation_steps)
            left = min(stepper.devices.gather(int(min(left, planned + 1))))
            self._last_step = stepper.steps + max(1, left)
        return plan.pace(stepper.position, min(planned, self._last_step - stepper.steps))

    def _stopped_by(self, callbacks: Sequence[Callback]) -> bool:
        """Every process calls them all, and one True stops them all, after an evaluation."""
        epoch, devices = self.history.epochs[-1], self.stepper.devices
        answers = [callback(epoch) for callback in callbacks]
        # Only True: a callback that ends in `file.write(...)` gives a number.
        stop = any(devices.gather(any(each is True or each is np.True_ for each in answers)))
        if stop and epoch.ap is None:
            self.history.epochs[-1] = self._evaluate(epoch)
            log.info("%s", self.history.describe_last(self.stepper.plan.epochs))
            if devices.writes:
                self._save()
        return stop

    def _learn(self, number: int) -> Epoch:
        stepper, plan = self.stepper, self.stepper.plan
        # Seeded anew each epoch, so that a resumed run needs no generator's state.
        seeds = np.random.SeedSequence([self.loader.seed, number, stepper.devices.rank])
        paddle.seed(int(seeds.generate_state(1)[0]))
        began, self._waited = time.perf_counter(), 0.0
        batches = self._timed(self.loader.epoch(number, stepper.position / plan.steps))
        sums: dict[str, float] = defaultdict(float)
        applied, first, bad_before = 0, stepper.steps, stepper.bad_steps
        with bar(f"epoch {number}/{plan.epochs}", plan.steps_per_epoch, unit="step") as progress:
            for step in range(plan.steps_per_epoch):
                pace = self._pace((plan.epochs - number + 1) * plan.steps_per_epoch - step)
                with self.budget.step():
                    losses = stepper.step(islice(batches, plan.accumulate), pace)
                applied += bool(losses)
                for name, value in losses.items():
                    sums[name] += value
                progress.set_postfix(
                    loss=f"{sum(sums.values()) / max(applied, 1):.3f}", refresh=False
                )
                progress.update()
                if self._out_of_time:
                    break
        taken = stepper.steps - first
        if stepper.bad_steps > bad_before or not applied:  # a few overflows are normal
            log.warning("Skipped %d steps that were not finite.", taken - applied)
        seconds = time.perf_counter() - began
        means = {name: total / applied for name, total in sums.items()}
        return Epoch(number, means, stepper.rate, taken * plan.total_batch, seconds, self._waited)

    def _timed(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        asked = time.perf_counter()
        for batch in batches:
            self._waited += time.perf_counter() - asked
            if self.stepper.steps == 0 and self.stepper.devices.writes:
                self.folder.show_batch(batch, self.card.classes)
            yield batch
            asked = time.perf_counter()

    def _evaluate(self, epoch: Epoch) -> Epoch:
        devices, samples = self.stepper.devices, self.validation.samples
        card = for_scoring(self.card, self.validation)
        pipeline = Pipeline(card, PaddleNetwork(self.stepper.averaged, self.threads))
        mine = samples[devices.rank :: devices.count]
        found = detect_all(pipeline, mine, self.loader.workers, min(self.loader.batch, 32))
        if devices.count > 1:
            shares = devices.gather([rows.tolist() for rows in found])
            places = (divmod(index, devices.count) for index in range(len(samples)))
            found = [np.reshape(shares[rank][place], (-1, 6)) for place, rank in places]
        figures, _ = coco_metrics(self.validation, found, card.nms.max_detections)
        threshold = self.threshold(match(self.validation, found))
        self.card = replace(self.card, threshold=threshold or self.card.threshold)
        return replace(epoch, ap=figures["AP"] or 0.0, ap50=figures["AP50"] or 0.0)

    def _save(self) -> None:
        """`last` goes first: if a kill comes in between, resuming writes `best` from it."""
        arrays, numbers = self.stepper.state()
        seconds = self.budget.spent if self.budget.limited and not self._out_of_time else 0.0
        state = self.notes | {
            "stepper": numbers,
            "history": self.history.epochs,
            "seconds": seconds,
        }
        weights = self.stepper.averaged.arrays()
        last = Checkpoint(
            self.card, self.config, weights, trainer_arrays=arrays, trainer_state=state
        )
        save_checkpoint(last, self.folder.last)
        self._keep_if_best(weights)

    def _keep_if_best(self, weights: Weights) -> None:
        if self.history.best() is self.history.epochs[-1]:
            save_checkpoint(Checkpoint(self.card, self.config, weights), self.folder.best)
