"""An objective's own parameters and buffers are trained, saved and resumed."""

from dataclasses import replace

import numpy as np
import paddle
import pytest

import picodet
from ppcommon.training.job import detection_job
from ppcommon.training.objectives import Objective, Pass, Supervised
from ppcommon.training.run import train
from ppcommon.weights.checkpoint import read_checkpoint
from tests.samples import QUICK


class Pulled(Objective):
    """Wraps the plain objective, pulls a weight of its own towards 3, and counts its batches."""

    def __init__(self, model):
        super().__init__()
        self.plain = Supervised(model)
        self.weight = self.create_parameter([2], is_bias=True)
        self.register_buffer("batches", paddle.zeros([1], "int64"))

    def passes(self, batch, step):
        self.batches.add_(paddle.ones([1], "int64"))
        for losses, share in self.plain.passes(batch, step):
            yield Pass(losses | {"pull": (self.weight - 3).square().sum()}, share)


def run_with_it(data, out, **options):
    """The objective as the run left it, and the run."""
    made = []

    def job(settings, last):
        plain = detection_job(picodet.FAMILY, data, settings, last)
        return replace(plain, objective=lambda model: made.append(Pulled(model)) or made[0])

    callbacks = options.pop("callbacks", ())
    run = train(picodet.FAMILY, job, QUICK | {"out": out} | options, callbacks=callbacks)
    return made[0], run


def test_its_state_is_trained_and_resumed_and_is_no_part_of_the_model(few_shapes, tmp_path):
    unbroken, run = run_with_it(few_shapes, tmp_path / "unbroken")
    stopped, _ = run_with_it(few_shapes, tmp_path / "broken", callbacks=[lambda epoch: True])
    resumed, _ = run_with_it(few_shapes, tmp_path / "broken", resume=True)

    assert 0 < stopped.weight[0].item() < unbroken.weight[0].item()
    np.testing.assert_allclose(resumed.weight.clone(), unbroken.weight.clone(), rtol=1e-6)
    assert resumed.batches.item() == unbroken.batches.item() == 2 * stopped.batches.item() > 0
    assert run.history[0].losses["pull"] == pytest.approx(18, rel=0.1)
    model = picodet.load(run.best).model
    assert read_checkpoint(run.best, picodet.FAMILY).weights.keys() == model.state_dict().keys()
