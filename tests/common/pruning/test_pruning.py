from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import paddle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import picodet
from picodet.model import PicoDet
from ppcommon.config import Cuts
from ppcommon.config_files import write_config
from ppcommon.data.loader import Loader
from ppcommon.data.reading import read_dataset
from ppcommon.graph.passes.cost import cost_of
from ppcommon.pruning import regression
from ppcommon.pruning.allotting import Pricing, drawn_widths, narrower, narrowest
from ppcommon.pruning.ranking import rankings
from ppcommon.pruning.refitting import inherit, inherited_places
from ppcommon.pruning.sampling import Sample
from ppcommon.pruning.surgery import Surgery
from ppcommon.pruning.wiring import Channel, wiring_of
from ppcommon.weights.checkpoint import Checkpoint, read_checkpoint, save_checkpoint

STORED = read_checkpoint(Path(__file__).parents[2] / "stored/version-1.safetensors", picodet.FAMILY)
SIZE, STAGE = STORED.config.size, "backbone.stages.1.0.mix.pointwise"
LATERAL, TOWER = "neck.laterals.0", "head.towers.0.0.pointwise"


def built(weights=None, **cuts):
    model = PicoDet(replace(STORED.config, cuts=Cuts(**cuts)), 3)
    if weights:
        model.assign(weights, "test")
    model.eval()
    return model


def flops(layer, inputs, outputs):
    return 2 * outputs * (1 if layer.depthwise else inputs) * layer.kernel**2 * np.prod(layer.size)


def outputs(model, batch):
    return model.decode(model(paddle.to_tensor(batch.images)))[1].numpy()


@pytest.fixture(scope="module")
def batches(shapes):
    samples = read_dataset(shapes).training().samples
    return list(islice(Loader(samples, STORED.config.finetune.augment, SIZE, 8).epoch(0), 5))


@pytest.fixture(scope="module")
def surgery(batches):
    return Surgery(built(STORED.weights), batches[:4])


def test_the_groups_of_esnet(surgery):
    wiring = surgery.wiring
    assert wiring.groups[STAGE] == [STAGE, *(f"backbone.stages.1.{n}.project" for n in range(1, 7))]
    assert "head.outputs.0" in wiring.fixed and "backbone.stages.0.1.excite.down" in wiring.fixed
    # Of a block's outputs, the last half are read by the next block, and the first by the neck.
    made = wiring.convolutions["backbone.stages.0.1.project"].outputs
    assert wiring.readers[made[-1]] == {"backbone.stages.0.2.expand"}
    assert LATERAL in wiring.readers[made[0]]


@settings(max_examples=5)
@given(seed=st.integers(0, 2**32))
def test_a_model_costs_what_its_widths_were_priced_at(surgery, seed):
    widths = drawn_widths(surgery.wiring, 8, np.random.default_rng(seed))
    assert cost_of(built(widths=widths), SIZE).flops == Pricing(surgery.wiring, flops)(widths)


def test_what_nothing_reads_goes_with_its_reader(surgery):
    pricing = Pricing(surgery.wiring, flops)
    assert pricing.without("neck.laterals.2", pricing.full) is None  # stride 64 needs it
    config = replace(STORED.config, head=replace(STORED.config.head, strides=(8,)))
    pricing = Pricing(wiring_of(PicoDet(config, 3), SIZE), flops)
    widths = pricing.without("neck.laterals.2", pricing.full)
    names = PicoDet(replace(config, cuts=Cuts(widths=widths)), 3).state_dict()
    assert not [name for name in names if "stages.2" in name or "bottom_up" in name]
    assert "backbone.stages.1.6.project.weight" in names


def test_every_cut_is_cheaper_than_the_last(surgery):
    pricing = Pricing(surgery.wiring, flops)
    costs = list(map(pricing, narrower(pricing, surgery.rankings, 8)))
    assert all(before > after for before, after in pairwise(costs))
    assert costs[-1] <= pricing(narrowest(surgery.wiring, 8))


def test_the_last_cut_takes_little_more_than_is_needed(surgery):
    pricing = Pricing(surgery.wiring, flops)
    for wanted in np.linspace(0.3, 0.9, 7) * pricing(pricing.full):
        costs = map(pricing, narrower(pricing, surgery.rankings, 8, wanted))
        assert next(cost for cost in costs if cost <= wanted) > 0.93 * wanted


def test_the_harm_of_a_channel_is_what_a_refit_without_it_leaves(surgery, monkeypatch):
    monkeypatch.setattr(regression, "RIDGE", 1e-9)
    random, wiring, reader = np.random.default_rng(0), surgery.wiring, "head.outputs.0"
    inputs = random.normal(size=(500, 32)) @ random.normal(size=(32, 32)) + 3
    sample = Sample(np.arange(500), inputs, np.full(500, 1 / 500), np.eye(35))
    alone = replace(wiring, fixed=set(wiring.group_of.values()) - {TOWER})
    ranking = rankings(alone, STORED.weights, {reader: sample})[TOWER]
    kept = np.c_[inputs[:, [channel.place for channel in ranking.channels[:8]]], np.ones(500)]
    wanted = inputs @ STORED.weights[f"{reader}.weight"][:, :, 0, 0].T
    left = np.linalg.lstsq(kept, wanted, rcond=None)[1].sum() / 500
    assert ranking.harm(8 / 32) == pytest.approx(left, rel=1e-3)


def test_twins_are_the_first_to_go_and_are_not_missed(batches):
    weights = {name: array.copy() for name, array in STORED.weights.items()}
    for name, array in weights.items():
        if name.startswith(f"{TOWER}."):
            array[16:] = array[:16]
    parent = built(weights)
    twins = Surgery(parent, batches[:4])
    assert {each.place % 16 for each in twins.rankings[TOWER].channels[:24]} == set(range(16))
    child = twins.into(built(widths={TOWER: 24}))
    np.testing.assert_allclose(outputs(child, batches[4]), outputs(parent, batches[4]), atol=0.03)


def test_a_cut_of_nothing_changes_nothing(surgery, batches):
    same = surgery.into(built(widths={LATERAL: 32}))
    expected = outputs(built(STORED.weights), batches[4])
    np.testing.assert_allclose(outputs(same, batches[4]), expected, atol=1e-3)


@pytest.mark.parametrize(
    "cuts",
    [
        {"widths": {STAGE: 48, LATERAL: 16, "backbone.stem": 16, "neck.top_down.1.short": 0}},
        {
            "skipped": (
                "backbone.stages.0.2",
                "backbone.stages.1.1.excite",
                "neck.top_down.1.spatial",
            )
        },
        {"kernels": {"neck": 3}},
    ],
    ids=["widths", "skipped", "kernels"],
)
def test_refitting_brings_a_child_nearer_on_pictures_that_it_was_not_fitted_to(
    surgery, batches, cuts, either_ops
):
    refitted, only_cut = surgery.into(built(**cuts)), built(**cuts)
    places = inherited_places(wiring_of(only_cut, SIZE), surgery.wiring, surgery.rankings)
    inherit(only_cut, STORED.weights, places)
    wanted, *found = (outputs(m, batches[4]) for m in (built(STORED.weights), refitted, only_cut))
    after, before = (np.square(each - wanted).sum() for each in found)
    assert after < 0.8 * before


def test_a_narrower_stage_keeps_each_channel_with_its_readers(surgery):
    child = wiring_of(built(widths={STAGE: 32}), SIZE)
    rows, columns = inherited_places(child, surgery.wiring, surgery.rankings)[
        "backbone.stages.1.1.expand"
    ]
    read = [surgery.wiring.convolutions["backbone.stages.1.1.expand"].inputs[n] for n in columns]
    best = [
        each for each in surgery.rankings[STAGE].channels if each in set(map(Channel._make, read))
    ]
    second_half = [
        c for c in surgery.rankings[STAGE].channels if c.maker == STAGE and c.place >= 32
    ]
    assert best == second_half[:16] and len(set(rows)) == len(rows)


@pytest.mark.parametrize("format_name", ["onnx", "ncnn"])
def test_a_pruned_model_is_an_ordinary_one(surgery, tmp_path, format_name):
    widths = drawn_widths(surgery.wiring, 8, np.random.default_rng(3)) | {
        "neck.top_down.1.short": 0
    }
    child = surgery.into(built(widths=widths, kernels={"head": 3}))
    save_checkpoint(
        Checkpoint(STORED.card, child.config, child.arrays()), tmp_path / "c.safetensors"
    )
    write_config(child.config, tmp_path / "c.yml")
    assert picodet.FAMILY.config(tmp_path / "c.yml") == child.config
    assert picodet.load(tmp_path / "c.safetensors").export(format_name, out=tmp_path / "e").exists()


@pytest.mark.parametrize(
    ("cuts", "message"),
    [
        ({"widths": {"neck.lateral.0": 8}}, "neck.laterals.0"),
        ({"widths": {"head.outputs.0": 8}}, "cannot change"),
        ({"widths": {STAGE: 31}}, "even"),
        ({"widths": {LATERAL: 40}}, "only 32"),
        ({"widths": {TOWER: 0}}, "needs"),
        ({"widths": {"backbone.stem": 0}}, "needs"),
        ({"skipped": ("neck.laterals.1",)}, "do not fit"),
        ({"skipped": ("neck",)}, "needs"),
        ({"skipped": ("neck.downsamples.0",)}, "needs"),
        ({"kernels": {"necks": 3}}, "neck"),
    ],
)
def test_cuts_that_cannot_be_made_are_refused(cuts, message):
    with pytest.raises(picodet.UserError, match=message):
        built(**cuts)


def test_a_plain_neck_is_refused_its_cuts(tmp_path):
    (config := tmp_path / "a.yml").write_text(
        "base: picodet-table2-1-base\ncuts.kernels: {head: 3}"
    )
    with pytest.raises(picodet.UserError, match="plain neck takes no cuts"):
        picodet.FAMILY.config(config)
