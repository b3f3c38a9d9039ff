from dataclasses import replace

import numpy as np
import paddle
import psutil
import pytest

import picodet
import ppyolo
from ppcommon.data.loader import Batch
from ppcommon.errors import UserError
from ppcommon.ops.cpu import recomputing
from ppcommon.ops.dispatch import stock_ops
from ppcommon.training.devices import Devices
from ppcommon.training.loss_scale import LossScale
from ppcommon.training.objectives import Objective, Pass, Supervised
from ppcommon.training.plan import make_plan
from ppcommon.training.stepper import MAX_SKIPPED, Stepper
from tests.samples import SMALL

MODELS = [
    (picodet.FAMILY, "picodet-s-320", SMALL),
    (ppyolo.FAMILY, "ppyolo-tiny-320", {"neck.drop_block": False}),
]


class Overflowing(Objective):
    """A finite loss, whose gradient is not."""

    def __init__(self, model):
        super().__init__()
        self.weight = self.create_parameter([1], is_bias=True)

    def passes(self, batch, step):
        yield Pass({"root": self.weight.sqrt().sum()})


def batch_of(seed=0):
    images = np.random.default_rng(seed).integers(0, 256, (4, 128, 128, 3), np.uint8)
    boxes = np.tile(np.float32([[9, 12, 70, 60], [50, 70, 120, 110]]), (4, 1, 1))
    return Batch(images, boxes, np.tile([0, 1], (4, 1)), np.ones((4, 2), np.float32))


def stepper_of(
    family=picodet.FAMILY,
    name="picodet-s-320",
    changes=SMALL,
    amp=False,
    objective=Supervised,
    **options,
):
    config = family.config(name, changes)
    paddle.seed(0)
    plan = make_plan(config.paper, 10_000, 1, batch=4, **options)
    model, averaged = family.build(config, 2), family.build(config, 2)
    return Stepper(model, averaged, objective(model), plan, Devices(gpu=False), amp)


@pytest.mark.parametrize(
    "model",
    [*MODELS, (picodet.FAMILY, "picodet-v2-xs-320", {"paper.frozen_norm": True})],
    ids=["picodet", "ppyolo", "frozen"],
)
def test_a_whole_models_gradient_equals_paddles(model, monkeypatch):
    monkeypatch.setattr(recomputing, "_LARGE_MAP", 10_000)  # so that inputs are recomputed too
    fused, stock = stepper_of(*model), stepper_of(*model)
    losses = fused.step([batch_of()])
    with stock_ops():
        assert stock.step([batch_of()]) == pytest.approx(losses, rel=1e-3)
    ours, theirs = fused.flat.gradients.numpy(), stock.flat.gradients.numpy()
    assert np.linalg.norm(ours - theirs) < 0.05 * np.linalg.norm(theirs)


def test_sgd_decays_only_what_the_paper_does():
    stepper = stepper_of(changes=SMALL | {"paper.weight_decay": 0.5, "paper.rate": 25.6})
    before = stepper.model.arrays()
    stepper.step([batch_of()])
    after, parameters = stepper.model.arrays(), dict(stepper.model.named_parameters())
    for name, decay in {
        "backbone.stem.weight": 0.5,
        "backbone.stem.norm.weight": 0,
        "neck.laterals.0.norm.weight": 0.5,
    }.items():
        change = stepper.plan.rate(0) * (
            parameters[name].grad.clone().numpy() + decay * before[name]
        )
        np.testing.assert_allclose(after[name], before[name] - change, atol=1e-6)


@pytest.mark.parametrize("ema", [True, False])
def test_the_saved_model_trails_the_trained_one_if_the_recipe_averages(ema):
    stepper, seen = stepper_of(changes=SMALL | {"paper.ema": ema}), []
    for seed in range(2):
        stepper.step([batch_of(seed)])
        seen.append(stepper.flat.values.numpy())
    share = 5 / 6 if ema else 1  # decays of 1/10 and 2/11, corrected for the start at zero
    expected = share * seen[1] + (1 - share) * seen[0]
    np.testing.assert_allclose(stepper.average.values.numpy(), expected, rtol=1e-5, atol=1e-6)


def test_a_long_gradient_is_clipped_to_the_recipes_norm():
    stepper = stepper_of(changes=SMALL | {"paper.clip_norm": 0.01})
    stepper.step([batch_of()])
    assert np.linalg.norm(stepper.flat.gradients.numpy()) == pytest.approx(0.01, rel=1e-3)


def test_accumulation_averages_the_gradients():
    singles = [stepper_of(), stepper_of()]
    for seed, stepper in enumerate(singles):
        stepper.step([batch_of(seed)])
    both = stepper_of(accumulate=2)
    both.step([batch_of(0), batch_of(1)])
    mean = (singles[0].flat.gradients + singles[1].flat.gradients).numpy() / 2
    np.testing.assert_allclose(both.flat.gradients.numpy(), mean, atol=1e-4 * np.abs(mean).max())


def test_a_step_that_is_not_finite_changes_nothing_and_a_lasting_one_stops_the_run():
    stepper = stepper_of()
    before = stepper.flat.values.numpy()
    poisoned = batch_of()._replace(images=np.full((4, 128, 128, 3), np.nan, np.float32))
    for _ in range(MAX_SKIPPED - 1):
        assert stepper.step([poisoned]) == {}
    np.testing.assert_array_equal(stepper.flat.values.numpy(), before)
    with pytest.raises(UserError, match="the class loss"):
        stepper.step([poisoned])


@pytest.mark.filterwarnings("ignore:.*amp_guard.*")  # on a CPU, only the scaling is real
def test_an_overflow_lowers_the_loss_scale_until_the_gradient_is_the_plain_one():
    plain, scaled = stepper_of(), stepper_of(amp=True)
    plain.step([batch_of()])
    scaled.scale.value = 2.0**127
    assert scaled.step([batch_of()]) == {} and scaled.scale.value == 2.0**126
    scaled.scale.value = 2.0**15
    assert scaled.step([batch_of()]) and scaled.scale.value == 2.0**15
    np.testing.assert_allclose(scaled.flat.gradients, plain.flat.gradients, atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*amp_guard.*")
def test_an_overflow_is_a_bad_step_only_once_the_scale_is_one():
    stepper = stepper_of(amp=True, objective=Overflowing)
    stepper.plan = replace(stepper.plan, epochs=1, steps_per_epoch=3)  # so three stop the run
    for _ in range(15):
        assert stepper.step([None]) == {}
    assert (stepper.scale.value, stepper.bad_steps) == (1, 0)
    stepper.step([None])
    stepper.step([None])
    with pytest.raises(UserError, match="for 3 steps"):
        stepper.step([None])


def test_a_resumed_scale_grows_when_an_unbroken_one_would():
    stopped, resumed = stepper_of(amp=True), stepper_of(amp=True)
    stopped.scale = LossScale(256.0, good_steps=999)
    resumed.restore(stopped.averaged.arrays(), *stopped.state())
    resumed.scale.update(finite=True)
    assert resumed.scale.value == 512


def test_reading_the_weights_copies_each_one_alone():
    model, process = stepper_of(changes={"neck.width": 256}).averaged, psutil.Process()
    before = process.memory_info().rss
    arrays = model.arrays()
    assert process.memory_info().rss - before < 10 * sum(array.nbytes for array in arrays.values())
