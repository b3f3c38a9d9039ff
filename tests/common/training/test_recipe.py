"""What the default recipes add to plain AdamW."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import paddle
import pytest

import picodet
import ppyolo
from ppcommon.ops.cpu.precision import rough_products
from ppcommon.ops.orthogonalise import orthogonalised
from ppcommon.training.job import config_for, detection_job
from ppcommon.training.likeness import likenesses
from ppcommon.training.plan import for_objects, make_plan
from ppcommon.training.settings import TrainSettings
from ppcommon.weights import importing
from ppcommon.weights.checkpoint import read_checkpoint, save_checkpoint
from ppcommon.weights.starting import start_from
from tests.common.training.test_stepper import batch_of, stepper_of
from tests.samples import SMALL

STORED = Path(__file__).parents[2] / "stored/version-1.safetensors"


def test_orthogonalising_keeps_directions_and_evens_their_strengths(either_ops):
    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=(3, 16, 40)), False)
    matrices = (left * np.geomspace(50, 1, 16)) @ right
    found = orthogonalised(paddle.to_tensor(matrices, "float32")).numpy()
    strengths = left.transpose(0, 2, 1) @ found @ right.transpose(0, 2, 1)
    np.testing.assert_allclose(strengths, np.tile(0.93 * np.eye(16), (3, 1, 1)), atol=0.28)
    assert np.abs(strengths * (1 - np.eye(16))).max() < 1e-3
    assert not orthogonalised(paddle.zeros([1, 16, 16])).numpy().any()


def test_orthogonalising_in_bfloat16_is_near_enough():
    matrices = paddle.to_tensor(np.random.default_rng(0).normal(size=(2, 56, 100)), "float32")
    with rough_products():
        rough = orthogonalised(matrices)
    exact = orthogonalised(matrices)
    assert (rough - exact).norm() < 0.03 * exact.norm()


def first_step(**recipe):
    recipe |= {"weight_decay": 0}
    stepper = stepper_of(changes=SMALL | {f"paper.{key}": value for key, value in recipe.items()})
    before = stepper.model.arrays()
    stepper.step([batch_of()])
    return {k: (v - before[k]) / stepper.rate for k, v in stepper.model.arrays().items()}


def test_muon_takes_the_matrices_and_the_backbone_can_be_held_back():
    adamw, muon = first_step(optimiser="adamw"), first_step(optimiser="muon", backbone_rate=0.25)
    for name, share in (("backbone.stem.weight", 0.25), ("neck.laterals.0.norm.bias", 1)):
        np.testing.assert_allclose(muon[name], share * adamw[name], atol=1e-3)
    ours, theirs = (each["neck.laterals.1.weight"][:, :, 0, 0] for each in (muon, adamw))
    strengths = np.linalg.svd(ours, compute_uv=False) / (0.3 * max(ours.shape) ** 0.5)
    assert 0.6 < np.median(strengths) <= strengths.max() < 1.25
    assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.4


def test_pp_yolos_boxes_learn_more_slowly_than_its_scores_under_adamw():
    changes = {"paper.optimiser": "adamw", "paper.weight_decay": 0, "paper.warmup_steps": 0}
    stepper = stepper_of(ppyolo.FAMILY, "ppyolo-tiny-320", changes)
    name = "head.outputs.2.weight"  # of 96 inputs
    before = stepper.model.arrays()[name]
    stepper.step([batch_of()])
    moved = np.abs(stepper.model.arrays()[name] - before).max(axis=(1, 2, 3)) / stepper.rate
    np.testing.assert_allclose(moved.reshape(3, 7).max(axis=0), [2 / 3] * 4 + [1] * 3, atol=0.01)


def test_deformable_offsets_learn_slowly():
    model = ppyolo.FAMILY.build(ppyolo.FAMILY.config("ppyolo-r50vd-dcn-320"), 1)
    shares = model.rate_shares()
    assert [shares[name] for name in shares if name.startswith("backbone.")] == [0.05] * 3


def test_a_random_backbone_is_not_held_back():
    recipe = picodet.FAMILY.config("picodet-s-320").finetune
    assert make_plan(recipe, 100, 10).recipe.backbone_rate < 1
    assert make_plan(recipe, 100, 10, from_scratch=True).recipe.backbone_rate == 1


def test_few_objects_lower_the_rate_of_fine_tuning_unless_it_was_chosen(few_shapes):
    def rate(**options):
        job = detection_job(picodet.FAMILY, few_shapes, TrainSettings(**options), None)
        return job.config.finetune.rate

    assert rate(weights=str(STORED)) == pytest.approx(0.002 / 3)
    assert rate(weights=str(STORED), set={"finetune.rate": 0.002}) == rate(weights="none") == 0.002
    recipe = picodet.FAMILY.config("picodet-s-320").finetune
    assert [for_objects(recipe, n).rate for n in (250, 5000)] == [0.001, 0.002]


def test_fine_tuning_keeps_the_starts_statistics_and_still_trains_the_norms(few_shapes, tmp_path):
    run = picodet.train(few_shapes, weights=STORED, epochs=1, out=tmp_path / "run")
    start, end = (read_checkpoint(path, picodet.FAMILY).weights for path in (STORED, run.best))
    for part, kept in (("mean", True), ("variance", True), ("weight", False), ("bias", False)):
        name = f"backbone.stem.norm.{part}"
        assert np.array_equal(start[name], end[name]) == kept


def test_a_model_with_new_layers_measures_its_own_statistics(few_shapes, tmp_path):
    def frozen(**options):
        job = detection_job(picodet.FAMILY, few_shapes, TrainSettings(**options), None)
        return job.config.finetune.frozen_norm

    stored = read_checkpoint(STORED, picodet.FAMILY)
    backbone = {name: each for name, each in stored.weights.items() if name.startswith("backbone.")}
    save_checkpoint(replace(stored, weights=backbone), tmp_path / "backbone.safetensors")
    assert frozen(weights=str(STORED))
    assert not frozen(weights=str(tmp_path / "backbone.safetensors"))
    assert not frozen(weights="none", set={"finetune.frozen_norm": True})


def test_a_new_run_from_an_old_checkpoint_gets_todays_recipe():
    name, config = config_for(picodet.FAMILY, TrainSettings(weights=str(STORED)))
    assert (config.finetune, config.size) == (picodet.FAMILY.config(name).finetune, (96, 128))


def test_a_new_class_starts_from_the_one_that_it_looks_like(shapes):
    job = detection_job(picodet.FAMILY, shapes, TrainSettings(weights=str(STORED)), None)
    assert likenesses(job, 1) == {}
    renamed = replace(job, card=replace(job.card, classes=("triangle", "box", "ball")))
    alike = likenesses(renamed, 1)
    assert alike == {"box": "square", "ball": "disc"}
    model = job.build(job.config, 2)
    start_from(model, ["ball", "unlike"], job.start, "it", alike)
    ours, theirs = (each["head.outputs.0.weight"] for each in (model.arrays(), job.start.weights))
    np.testing.assert_array_equal(ours[0], theirs[job.start.card.classes.index("disc")])
    assert not (ours[1] == theirs).all(axis=(1, 2, 3)).any()


def test_starting_weights_are_read_once(few_shapes, monkeypatch):
    reads, read = [], importing.read_checkpoint
    monkeypatch.setattr(importing, "read_checkpoint", lambda *it: reads.append(it) or read(*it))
    job = detection_job(picodet.FAMILY, few_shapes, TrainSettings(weights=str(STORED)), None)
    assert len(reads) == 1 and job.start.config.size == (96, 128)
