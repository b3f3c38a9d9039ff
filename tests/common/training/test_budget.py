from types import SimpleNamespace

import pytest

import picodet
from ppcommon.training import budget
from ppcommon.training.stepper import Stepper
from tests.common.training.test_training import assert_same_weights, interrupt_after
from tests.samples import QUICK

LONG = QUICK | {"epochs": 500, "batch": 2}  # of four steps each


@pytest.fixture
def rates(monkeypatch):
    """Of every step. On the budget's clock, each takes a second and nothing else takes any time."""
    seen, step = [], Stepper.step

    def timed(self, *arguments):
        losses = step(self, *arguments)
        seen.append(self.rate / self.plan.peak_rate)
        return losses

    monkeypatch.setattr(Stepper, "step", timed)
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: len(seen)))
    return seen


def test_a_run_warms_up_and_anneals_within_its_minutes_and_can_go_on(rates, few_shapes, tmp_path):
    run = picodet.train(few_shapes, out=tmp_path, minutes=0.5, **LONG)
    assert 27 <= len(rates) <= 30 and run.history[-1].ap is not None
    assert rates[0] < 0.2 and max(rates) > 0.95 and rates[-1] < 0.02
    first = len(rates)
    picodet.train(few_shapes, out=tmp_path, minutes=0.25, resume=True)
    assert 12 <= len(rates) - first <= 15 and max(rates[first:]) > 0.9 and rates[-1] < 0.1


def test_a_broken_run_gets_only_the_rest_of_its_minutes(rates, few_shapes, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_after(patch, 4)
        picodet.train(few_shapes, out=tmp_path, minutes=0.5, **LONG)
    picodet.train(few_shapes, out=tmp_path, minutes=0.5, resume=True)
    assert 27 <= len(rates) <= 30 and rates[-1] < 0.02
    assert rates[12:] == sorted(rates[12:], reverse=True)


def test_ample_minutes_change_nothing(few_shapes, tmp_path):
    timed = picodet.train(few_shapes, out=tmp_path / "a", minutes=600, **QUICK)
    assert_same_weights(timed.last, picodet.train(few_shapes, out=tmp_path / "b", **QUICK).last)
