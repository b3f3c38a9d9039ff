import math

import paddle
import pytest

import picodet
import ppyolo
from ppcommon.training.ema import MovingAverage
from ppcommon.training.plan import make_plan

COCO = (117_266, 5000)


def test_picodets_recipe_on_eight_devices_is_the_released_one():
    plan = make_plan(picodet.FAMILY.config("picodet-l-320").paper, *COCO, devices=8)
    assert (plan.batch, plan.epochs, plan.peak_rate, plan.warmup_steps) == (56, 250, 0.3, 300)
    assert plan.rate(0) == pytest.approx(0.03)
    # The cosine is aimed at epoch 300, though the run stops at 250.
    assert plan.rate(plan.steps) == pytest.approx(
        0.15 * (1 + math.cos(math.pi * 250 / 300)), rel=0.01
    )


def test_ppyolos_drops_move_with_the_runs_length():
    plan = make_plan(
        ppyolo.FAMILY.config("ppyolo-r50vd-dcn-608").paper, *COCO, devices=8, epochs=81
    )
    rates = [plan.rate(round(epoch * plan.steps_per_epoch)) for epoch in (0, 48, 49, 64, 65)]
    assert rates == pytest.approx([0, 0.01, 0.001, 0.001, 0.0001])


def test_the_rate_follows_the_total_batch_however_it_is_made():
    config = picodet.FAMILY.config("picodet-s-320")
    assert make_plan(config.paper, *COCO).peak_rate == 0.05
    assert make_plan(config.paper, *COCO, batch=32, accumulate=16, devices=2).peak_rate == 0.4
    assert make_plan(config.finetune, *COCO, batch=32).peak_rate == 2 * config.finetune.rate


def test_a_handful_of_pictures_gets_a_run_that_fits():
    plan = make_plan(picodet.FAMILY.config("picodet-s-320").finetune, 5, 1)
    assert (plan.batch, plan.steps, plan.warmup_steps) == (5, 150, 15)


def test_the_moving_average_is_upstreams_corrected_shadow():
    average, shadow = MovingAverage(paddle.full([1], 99.0)), 0.0
    for step in range(200):
        decay, value = (1 + step) / (10 + step), math.sin(step / 30)
        shadow = decay * shadow + (1 - decay) * value
        average.update(paddle.full([1], value))
    assert average.values.item() == pytest.approx(shadow / (1 - decay**200), abs=1e-3)
    average.restart()
    average.update(paddle.full([1], 7.0))
    assert average.values.item() == pytest.approx(7)
