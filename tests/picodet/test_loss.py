import numpy as np
import paddle
import pytest
from hypothesis import given
from hypothesis import strategies as st

from picodet.config import Loss
from picodet.family import FAMILY
from picodet.loss import assign, picodet_loss
from picodet.priors import BOX_CHANNELS
from ppcommon.layers.model import Targets
from ppcommon.layers.priors import priors_of
from ppcommon.ops import across_devices, rows
from ppcommon.ops.dispatch import stock_ops
from ppcommon.ops.losses import focal_background
from tests.reference import as_levels, check_losses, loss_inputs, oracle

ASSIGNERS = ["simota", "simota-original", "atss", "task-aligned"]


def owners_of(raw, targets, assigner="simota"):
    outputs = rows.from_maps([level.raw for level in raw]).detach()
    background = focal_background(outputs, outputs.shape[2] - BOX_CHANNELS)
    return assign(raw, outputs, background, targets, assigner, 6.0).numpy()


def random_maps(random, count, side=128, classes=3):
    shapes = [
        (count, -(-side // s), -(-side // s), classes + BOX_CHANNELS) for s in (8, 16, 32, 64)
    ]
    return as_levels(
        [
            paddle.to_tensor(random.normal(size=s).astype("float32"), stop_gradient=False)
            for s in shapes
        ]
    )


def targets_of(boxes, weights=None):
    boxes = np.array(boxes, np.float32)
    weights = np.ones(boxes.shape[:2]) if weights is None else weights
    classes = np.arange(boxes[..., 0].size).reshape(boxes.shape[:2]) % 3
    return Targets(*map(paddle.to_tensor, (boxes, classes, np.float32(weights))))


def test_assignment_matches_upstream(either_ops):
    reference = oracle("loss_picodet_simota")
    np.testing.assert_array_equal(owners_of(*loss_inputs(reference)), reference["assigned_gt"])


def test_loss_and_gradients_match_upstream(either_ops):
    reference = oracle("loss_picodet_simota")
    raw, targets = loss_inputs(reference)
    names = {"class": "vfl", "box": "bbox", "dfl": "dfl"}
    check_losses(picodet_loss(raw, targets, Loss()), raw, reference, names)


@given(st.integers(0, 2**32 - 1), st.integers(1, 3), st.integers(1, 12), st.sampled_from(ASSIGNERS))
def test_fused_assignment_equals_paddles(seed, count, objects, assigner):
    random = np.random.default_rng(seed)
    corners = random.uniform(0, 100, (count, objects, 2))
    sides = np.exp(random.uniform(0, 4.5, (count, objects, 2)))
    present = random.random((count, objects)) < 0.8
    targets = targets_of(np.concatenate([corners, corners + sides], axis=2), present)
    raw = random_maps(random, count)
    with stock_ops():
        expected = owners_of(raw, targets, assigner)
    np.testing.assert_array_equal(owners_of(raw, targets, assigner), expected)


def test_a_tiny_object_between_priors_gets_the_nearest(either_ops):
    raw = random_maps(np.random.default_rng(0), 1)
    owners = owners_of(raw, targets_of([[[20.5, 20.5, 22, 22], [60, 60, 125, 125]]]))[0]
    assert priors_of(raw)[owners == 0].tolist() == [[20, 20, 8]]


@pytest.mark.parametrize("assigner", ASSIGNERS)
def test_a_batch_of_background_has_a_finite_loss_that_lowers_scores(assigner, either_ops):
    raw = random_maps(np.random.default_rng(0), 2)
    losses = picodet_loss(raw, targets_of(np.zeros((2, 1, 4)), np.zeros((2, 1))), Loss(assigner))
    assert losses["box"].item() == losses["dfl"].item() == 0
    sum(losses.values()).backward()
    gradient = raw[0].raw.grad.numpy()
    assert (gradient[..., :3] > 0).all() and (gradient[..., 3:] == 0).all()


def test_none_of_400_objects_is_dropped(either_ops):
    corners = np.mgrid[:20, :20].reshape(2, -1).T * 16 + 1.0
    raw = random_maps(np.random.default_rng(0), 1, side=320)
    owners = owners_of(raw, targets_of([np.concatenate([corners, corners + 13], axis=1)]))
    assert set(owners[0]) == {-1, *range(400)}


@pytest.mark.parametrize(("file", "progress"), [("atss", 0.33), ("tal", 0.34)])
def test_v2s_losses_and_gradients_match_upstream(file, progress, either_ops):
    reference = oracle(f"loss_picodet_v2_{file}")
    raw, targets = loss_inputs(reference)
    losses = picodet_loss(raw, targets, FAMILY.config("picodet-v2-xs-320").loss, True, progress)
    check_losses(losses, raw, reference, {"class": "vfl", "box": "bbox", "dfl": "dfl"})


def test_quality_focal_loss_is_its_formula():
    raw, targets = loss_inputs(reference := oracle("loss_picodet_simota"))
    p = 1 / (
        1 + np.exp(-rows.from_maps([level.raw for level in raw]).numpy()[:, :, :5].astype(float))
    )
    q, (image, prior) = np.zeros_like(p), np.nonzero(reference["assigned_gt"] >= 0)
    q[image, prior, reference["gt_labels"][image, reference["assigned_gt"][image, prior]]] = (
        reference["assigned_score"][image, prior]
    )
    expected = (-(q * np.log(p) + (1 - q) * np.log(1 - p)) * (q - p) ** 2).sum() / len(prior)
    assert picodet_loss(raw, targets, Loss(classes="qfl"))["class"].item() == pytest.approx(
        expected, rel=1e-4
    )


def losses_with_shares(file, shares):
    """Of a reference batch whose objects' weights are multiplied by `shares`, repeated."""
    raw, targets = loss_inputs(oracle(f"loss_picodet_{file}"))
    weights = targets.weights.numpy() * np.resize(np.float32(shares), targets.weights.shape[1])
    targets = targets._replace(weights=paddle.to_tensor(weights))
    v2 = file != "simota"
    settings = FAMILY.config("picodet-v2-xs-320").loss if v2 else Loss()
    losses = picodet_loss(raw, targets, settings, v2, 0.33 if file == "v2_atss" else 0.34)
    return np.array([losses[name].item() for name in ("class", "box", "dfl")])


@pytest.mark.parametrize("file", ["simota", "v2_atss", "v2_tal"])
def test_an_object_counts_by_its_mixup_share(file, either_ops, monkeypatch):
    # With the totals held at 1, every loss is a plain sum, and so linear in the shares.
    monkeypatch.setattr(across_devices, "average", paddle.ones_like)
    absent, whole = (losses_with_shares(file, [1, share]) for share in (1e-9, 1))
    assert (abs(whole - absent) > 1e-3 * whole).all()
    expected = 0.7 * absent + 0.3 * whole
    np.testing.assert_allclose(losses_with_shares(file, [1, 0.3]), expected, rtol=1e-5)


@pytest.mark.parametrize("file", ["simota", "v2_atss", "v2_tal"])
def test_the_normalisers_count_shares_too(file, monkeypatch):
    totals = []
    monkeypatch.setattr(across_devices, "average", lambda t: totals.append(t.numpy()) or t)
    for share in (1, 0.5):
        losses_with_shares(file, [share])
    np.testing.assert_allclose(totals[1], totals[0] / 2, rtol=1e-5)
