from contextlib import nullcontext
from dataclasses import replace
from itertools import islice

import numpy as np
import paddle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import picodet
from picodet.nas.budget import Budget
from picodet.nas.child import Child
from picodet.nas.costs import Costs
from picodet.nas.supernet.evolution import Affordable, explore
from picodet.nas.supernet.layout import Layout
from picodet.nas.supernet.method import affordable
from picodet.nas.supernet.network import Supernet
from picodet.nas.supernet.sandwich import Sandwich
from picodet.nas.supernet.space import Space
from picodet.nas.supernet.widening import widened
from ppcommon.data.loader import Loader
from ppcommon.data.reading import read_dataset
from ppcommon.export.prices import Prices
from ppcommon.graph.passes.cost import cost_of
from ppcommon.training.devices import Devices
from ppcommon.training.objectives import Step, Supervised, on_device
from ppcommon.training.plan import make_plan
from ppcommon.training.stepper import Stepper

SETTINGS = {"backbone.scale": 0.5, "neck.width": 48, "size": "96x128"}
seeds = st.integers(0, 2**32)


def layout_of(model, classes, changes=None):
    return Layout(Space.around(picodet.FAMILY.config(model, changes)), classes)


@pytest.fixture(scope="module")
def layout():
    return layout_of("picodet-s-320", 3, SETTINGS)


@pytest.fixture(scope="module")
def batches(few_shapes, layout):
    base = layout.space.base
    samples = read_dataset(few_shapes).training().samples
    return list(Loader(samples, base.finetune.augment, base.size, 4).epoch(0))


def unsettled(model):
    """No two channels alike, so that taking a wrong one shows."""
    random = np.random.default_rng(0)
    weights = model.arrays()
    for name, array in weights.items():
        if array.ndim == 1:
            weights[name] = array + random.uniform(-0.3, 0.3, array.shape).astype(np.float32)
    model.assign(weights, "test")
    return model


@pytest.fixture(scope="module")
def supernet(layout):
    return Supernet(unsettled(layout.build(layout.space.largest)), layout)


def extracted(supernet, child):
    supernet.select(child)
    model = supernet.layout.build(child)
    model.assign(supernet.weights(), "the supernet")
    return model


def outputs(model, images):
    model.eval()
    return np.concatenate([level.raw.numpy().ravel() for level in model(paddle.to_tensor(images))])


@settings(max_examples=6)
@given(seed=seeds)
def test_an_extracted_child_equals_its_path(supernet, batches, seed):
    child = supernet.layout.space.draw(np.random.default_rng(seed))
    model = extracted(supernet, child)
    images = batches[0].images
    np.testing.assert_allclose(outputs(model, images), outputs(supernet.model, images), atol=1e-5)


@pytest.mark.parametrize(("budget", "error"), [("9GFLOPs", 0), ("9Mparams", 0), ("1x", 0.02)])
def test_a_child_is_priced_without_building_it(layout, budget, error):
    costs = Costs(
        Budget.parse(budget), layout.build(layout.space.largest), Prices.shipped("lite-fp16")
    )
    child = layout.space.draw(np.random.default_rng(0))
    expected = pytest.approx(costs.of(layout.build(child)), rel=error)
    assert affordable(layout, costs).cost(child) == expected


def test_a_path_learns_as_its_child_does(layout, batches, either_ops):
    supernet = Supernet(unsettled(layout.build(layout.space.largest)), layout)
    child = extracted(supernet, layout.space.smallest)
    images, targets = on_device(batches[0])
    for model in (child, supernet.model):
        sum(model.loss(model(images), targets, 0).values()).backward()
        paddle.optimizer.SGD(0.01, model.parameters()).step()
    stepped = supernet.weights()
    for name, array in child.arrays().items():
        np.testing.assert_allclose(stepped[name], array, atol=2e-4, rtol=1e-3, err_msg=name)


@pytest.mark.parametrize(
    ("supernet_name", "name", "parameters"),
    [
        ("picodet-s-320", "picodet-s-320", 992_715),
        ("picodet-supernet-320", "picodet-m-320", 2_152_554),
    ],
)
def test_official_ratios_extract_to_the_published_counts(supernet_name, name, parameters):
    layout = layout_of(supernet_name, 80)
    supernet = Supernet(layout.build(layout.space.largest), layout)
    supernet.select(Child.of(picodet.FAMILY.config(name)))
    official = picodet.FAMILY.build(picodet.FAMILY.config(name), 80)
    official.assign(supernet.weights(), "the supernet")
    assert cost_of(official, (320, 320)).parameters == parameters


def test_widening_keeps_the_function_and_puts_what_matters_first(layout, batches):
    base = Child.of(layout.space.base)
    model, wide = unsettled(layout.build(base)), layout.build(layout.space.largest)
    weights = model.arrays()
    weights["head.outputs.0.weight"][:, :16] = 0  # nothing reads these of the tower's channels
    model.assign(weights, "test")
    expected = outputs(model, batches[0].images)
    wide.assign(widened(model, wide, batches), "widening")
    np.testing.assert_allclose(outputs(wide, batches[0].images), expected, atol=1e-4)
    read = wide.arrays()["head.outputs.0.weight"].any(axis=(0, 2, 3))
    assert read.tolist() == [True] * 32 + [False] * 16
    same = extracted(Supernet(wide, layout), base)
    np.testing.assert_allclose(outputs(same, batches[0].images), expected, atol=1e-4)


def test_recalibration_forgets_the_old_statistics(supernet, batches):
    supernet.select(supernet.layout.space.smallest)
    images = batches[0].images
    supernet.recalibrate([images, images])
    calibrated = outputs(supernet.model, images)
    supernet.model.train()
    live = np.concatenate([x.raw.numpy().ravel() for x in supernet.model(paddle.to_tensor(images))])
    np.testing.assert_allclose(calibrated, live, atol=1e-3)


def test_a_step_trains_the_sandwich_and_clips(layout, batches, monkeypatch):
    space, seen = layout.space, []
    recipe = replace(space.base.paper, rate=1.0, total_batch=4, warmup_steps=0, weight_decay=0)
    models = [layout.build(space.largest) for _ in range(2)]
    monkeypatch.setattr(models[0], "loss", lambda levels, *_: {"steep": 1e4 * levels[0].raw.sum()})
    sandwich = Sandwich(Supernet(models[0], layout), Supervised(models[0]), 0, False)
    stepper = Stepper(*models, sandwich, make_plan(recipe, 8, 1, batch=4), Devices(False))
    select = sandwich.supernet.select
    monkeypatch.setattr(
        sandwich.supernet, "select", lambda child: seen.append(child) or select(child)
    )
    for batch in islice(batches, 2):
        stepper.step([batch])
        assert float(stepper.flat.gradients.norm()) == pytest.approx(10, rel=1e-2)
    assert seen[:2] == seen[8:10] == [space.largest, space.smallest]
    assert (len(seen), len(set(seen))) == (16, 14)
    assert list(stepper.averaged.state_dict()) == list(stepper.model.state_dict())


def test_the_largest_child_teaches_the_others(layout, batches):
    model = unsettled(layout.build(layout.space.largest))
    sandwich = Sandwich(Supernet(model, layout), Supervised(model), 0, True)
    first, *others = sandwich.passes(batches[0], Step(0, 0.0, model, nullcontext))
    assert "taught_box" not in first.losses and len(others) == 7
    assert all(float(each.losses["taught_class"]) > 0 for each in others)


SPACE = Space.around(picodet.FAMILY.config("picodet-s-320"))


def test_the_papers_space_has_the_ratios_alone():
    assert SPACE.counts == [5] * 13
    assert SPACE.smallest == Child((0.5,) * 13, 96, 2, (320, 320))
    with pytest.raises(picodet.UserError, match="ESNet"):
        Space.around(picodet.FAMILY.config("picodet-v2-s-320"))


def work(child):
    return sum(child.ratios)


def explored(limit, count, seed, strategy="evolution"):
    """With an AP that wants the first blocks wide and the rest narrow."""
    scored = []

    def score(children):
        aps = [sum(child.ratios[:6]) - sum(child.ratios[6:]) for child in children]
        scored.extend(zip(aps, children, strict=True))
        return aps

    explore(Affordable(SPACE, work, limit), score, count, seed, strategy)
    return scored


@settings(max_examples=10)
@given(share=st.floats(0, 1.2), seed=st.integers(0, 99))
def test_every_candidate_is_within_the_budget(share, seed):
    limit = work(SPACE.smallest) + share * (work(SPACE.largest) - work(SPACE.smallest))
    scored = explored(limit, 10, seed)
    assert 0 < len(scored) <= 10 and all(work(child) <= limit for _, child in scored)
    assert scored == explored(limit, 10, seed)


def test_evolution_beats_as_many_random_draws():
    best = {
        strategy: np.mean([max(ap for ap, _ in explored(1e6, 96, s, strategy)) for s in range(4)])
        for strategy in ("evolution", "random")
    }
    assert best["evolution"] > best["random"] + 0.3
