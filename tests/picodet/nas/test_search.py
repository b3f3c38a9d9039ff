import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from safetensors.numpy import load_file

import picodet
from picodet.model import PicoDet
from picodet.nas import clock
from picodet.nas.budget import Budget
from picodet.nas.candidates import CANDIDATES, Candidate, pareto_front
from picodet.nas.child import Child
from picodet.nas.latency import probes
from picodet.nas.latency.finalists import first_that_fits
from picodet.nas.latency.fitting import fitted_prices
from picodet.nas.latency.table import PROBE_INDEX, TABLE, LatencyTable, Probe
from picodet.nas.pruned import method
from picodet.nas.scoring import Scorer
from picodet.nas.setting_aside import with_choosing_pictures
from picodet.nas.settings import SearchSettings
from picodet.nas.stages import Stages
from picodet.nas.supernet.sandwich import Sandwich
from ppcommon.data.dataset import OBJECT, Sample, Split
from ppcommon.export.prices import Prices
from ppcommon.graph.passes.cost import cost_of
from ppcommon.graph.tracer import trace
from ppcommon.runtime.origin import Origin
from ppcommon.training.job import Job, detection_job
from ppcommon.weights.checkpoint import read_checkpoint
from tests.blobs import blob_pipeline
from tests.samples import QUICK, QUICK_WORDS, SMALL, save_picture

STORED = Path(__file__).parents[2] / "stored/version-1.safetensors"
FROM_STORED = {"weights": STORED, "epochs": 1, "candidates": 2}
ANY = Child.of(picodet.FAMILY.config("picodet-s-320"))


@pytest.fixture(autouse=True)
def without_a_front(monkeypatch):
    monkeypatch.setattr(method, "_FRONT", ())


@pytest.mark.parametrize(
    ("text", "limit"),
    [("0.6GFLOPs", 6e8), ("0.9 mparams", 9e5), ("8ms", 8), ("2x", 50), ("4×", 25)],
)
def test_budgets(text, limit):
    assert Budget.parse(text).limit(100) == pytest.approx(limit)


@pytest.mark.parametrize("text", ["8", "8m", "fast", "-1ms", "0,6GFLOPs", "", "0x"])
def test_an_unclear_budget_is_refused(text):
    with pytest.raises(picodet.UserError, match="8ms"):
        picodet.search("nowhere", text)


def test_the_pareto_front():
    points = [(3, 0.5), (1, 0.2), (2, 0.1), (1, 0.3), (4, 0.5)]
    front = pareto_front([Candidate(ANY, ap, flops, 0) for flops, ap in points], "flops")
    assert [(each.flops, each.AP) for each in front] == [(1, 0.3), (3, 0.5)]


def test_more_is_expected_of_a_loss_to_pruning_than_of_a_loss_to_a_small_input():
    pruned, shrunk = (
        Candidate(ANY, 0.35, 0, 0, whole_AP=0.6),
        Candidate(ANY, 0.45, 0, 0, whole_AP=0.45),
    )
    assert 0.6 > pruned.expected_ap > shrunk.expected_ap == 0.45
    assert replace(shrunk, trained_AP=0.5).expected_ap == 0.5


def test_one_look_gives_evals_ap(stored, shapes):
    expected = stored.evaluate(shapes)
    once = Scorer(stored.card, expected.split, 1, looks=1).ap(stored.model, stored.card.size)
    assert once == pytest.approx(expected.ap, abs=1e-3)


def test_each_look_is_shifted_and_its_boxes_are_shifted_back(tmp_path):
    picture, objects = np.zeros((256, 256, 3), np.uint8), np.zeros(1, OBJECT)
    picture[100:120, 60:90] = 255
    objects["box"], objects["area"] = (60, 100, 90, 120), 600
    cv2.imwrite(str(tmp_path / "a.png"), picture)
    split = Split("val", ("blob",), [Sample(str(tmp_path / "a.png"), (256, 256), objects, 1)])
    blobs, seen = blob_pipeline((256, 256)), set()

    def network(pixels):
        seen.update(each.tobytes() for each in pixels)
        return blobs.network(pixels)

    assert Scorer(blobs.card, split, 1).ap_of(network, (256, 256)) == pytest.approx(1)
    assert len(seen) == 5


def test_a_stage_that_runs_over_costs_the_later_ones(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(clock.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(clock, "SHARES", {"a": 2, "b": 1, "c": 1})
    whole, resumed = clock.Clock(8), clock.Clock(8)
    for each in (whole, resumed):
        each.plan(["a", "b", "c"])
    resumed.skip("a")
    resumed.begin("b")
    whole.begin("a")
    assert (whole.minutes(), resumed.minutes()) == (4, 2)
    now[0] = 6 * 60
    whole.begin("b")
    assert (whole.minutes(), whole.minutes(2)) == (1, 0.5)


def test_the_time_left_is_not_judged_by_the_rest_of_a_resumed_stage(monkeypatch):
    now, said = [0.0], []
    monkeypatch.setattr(clock.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(clock.log, "info", lambda *words: said.append(words[-1]))
    monkeypatch.setattr(clock, "SHARES", {"a": 9, "b": 1, "c": 3})
    (timed := clock.Clock(None)).plan(["a", "b", "c"])
    for stage, seconds in (("a", 1), ("b", 120), ("c", 0)):
        timed.begin(stage, resumed=stage == "a")
        now[0] += seconds
    assert said == ["", "", " About 6 min left in all."]


def test_a_table_predicts_unseen_children_of_a_device_whose_times_are_known(monkeypatch):
    monkeypatch.setattr(probes, "PROBES", 9)
    base, random = picodet.FAMILY.config("picodet-s-320", SMALL), np.random.default_rng(0)
    device = Prices.shipped("ncnn-fp32").scaled({"depthwise": 3, "moving data": 2})

    def graph(child):
        return trace(PicoDet(child.config(base), 3), child.size, decoded=False)

    def probe(child):
        ms = device.of_graph(graph(child)) / 1e6 * random.uniform(0.99, 1.01)
        return Probe("", child, cost_of(PicoDet(child.config(base), 3), child.size).flops, ms=ms)

    table = LatencyTable("A", "ncnn", "fp32", 1, list(map(probe, probes.spread_over(base, "wide"))))
    fitted = fitted_prices(table, base, 3)
    for unseen in map(graph, probes.spread_over(base, "wide", 1)[1:5]):
        assert fitted.of_graph(unseen) == pytest.approx(device.of_graph(unseen) / 1e6, rel=0.04)
    with pytest.raises(picodet.UserError, match="another search"):
        fitted_prices(table, base, 4)


def test_a_search_halves_the_cost_reports_it_and_exports(command, shapes, monkeypatch):
    monkeypatch.setattr(method, "_FRONT", (0.8,))
    words = ["--weights", STORED, "--epochs=1", "--candidates=2", "--budget=1.6x"]
    status, output, _ = command("search", shapes, *words, "--target=ncnn-fp16")
    assert status == 0
    assert all(row in output for row in ("starting model", "plain shrinking", "winner"))
    candidates = CANDIDATES.read(Path("runs/search/candidates.json"))
    (winner,) = [each for each in candidates if each.chosen]
    finalists = [each for each in candidates if each.trained_AP is not None]
    assert {each.role for each in finalists} == {"shrunk", "child"}
    assert winner.expected_ap == max(each.expected_ap for each in finalists)
    assert {each.whole_AP for each in candidates if each.child.size == (96, 128)} == {
        candidates[0].AP
    }

    prices, best = Prices.shipped("ncnn-fp16"), picodet.load("runs/search")
    before, after = (
        prices.of_graph(trace(each.model, each.card.size, decoded=False))
        for each in (picodet.load(STORED), best)
    )
    assert after <= before / 1.6 and winner.instructions == round(after)
    exported = picodet.load("runs/search/export")
    assert exported.evaluate(shapes).ap == pytest.approx(best.evaluate(shapes).ap, abs=0.01)
    assert exported.evaluate(shapes).ap > 0.2 and Path("runs/search/candidates.png").exists()


def aps_by_cost(monkeypatch, cheapest):
    """An AP that holds down to that share of the starting model's FLOPs."""
    start = cost_of(picodet.load(STORED).model, (96, 128)).flops
    monkeypatch.setattr(
        Scorer,
        "ap",
        lambda _, model, size: 0.5 if cost_of(model, size).flops >= cheapest * start else 0.4,
    )
    return start


@pytest.mark.parametrize("cheapest", [0.3, 0.6])
def test_max_drop_finds_the_last_rung_that_holds(few_shapes, tmp_path, monkeypatch, cheapest):
    """A budget that anything fits does not hold it up."""
    start = aps_by_cost(monkeypatch, cheapest)
    monkeypatch.setattr(Stages, "trial", lambda _, number, job, child, *rest: child)
    monkeypatch.setattr(
        Stages,
        "after_trial",
        lambda self, n: read_checkpoint(
            self.folder / f"candidates/{n}.safetensors", picodet.FAMILY
        ),
    )
    found = picodet.search(few_shapes, "9GFLOPs", **FROM_STORED, max_drop=1, out=tmp_path)
    tried = [each for each in found.candidates if each.trained_AP is not None]
    assert cheapest * start <= found.winner.flops < min(start, 1.7 * cheapest * start)
    assert any(each.trained_AP == 0.4 and each.flops < found.winner.flops for each in tried)


def test_a_max_drop_that_cannot_be_met_keeps_the_starting_model(
    command, trained, shapes, monkeypatch
):
    aps_by_cost(monkeypatch, 1)
    words = [
        "--weights",
        trained.best,
        "--epochs=1",
        "--candidates=1",
        "--max-drop=1",
        "--budget=2x",
    ]
    status, output, errors = command("search", shapes, *words)
    assert status == 0 and "No cheaper model within 2x came within 1 AP" in errors
    assert "winner, starting model" in output and not Path("runs/search/detector").exists()
    np.testing.assert_equal(load_file("runs/search/best.safetensors"), load_file(trained.best))
    kept, exported = picodet.load("runs/search").card, picodet.load("runs/search/export").card
    assert kept.threshold == exported.threshold == picodet.load(trained.best).card.threshold


def test_an_impossible_budget_is_refused_before_training(command, few_shapes, tmp_path):
    words = ["search", few_shapes, *QUICK_WORDS, "--epochs=1", "--candidates=2", "--out=found"]
    status, _, errors = command(*words, "--budget=0.001Mparams")
    assert status == 2 and not list(tmp_path.rglob("*.safetensors"))
    least = errors.partition("The smallest costs ")[2].split()[0]
    assert command(*words, "--budget", least)[0] == 0


def test_a_devices_table_drives_a_search_whose_result_is_an_ordinary_model(
    command, few_shapes, trained, tmp_path, monkeypatch
):
    monkeypatch.setattr(probes, "PROBES", 3)
    model = [*QUICK_WORDS[3:], "--size=64"]
    assert command("probes", few_shapes, *model, "--format=ncnn", "--out=probes")[0] == 0
    without_paddle = "import sys, runpy; sys.modules.update(paddle=None, numba=None, scipy=None); runpy.run_module('picodet', run_name='__main__')"  # noqa: E501
    subprocess.run([sys.executable, "-c", without_paddle, "latency", "probes"], check=True)
    words = ["--budget=1000ms", "--latency=probes/latency.json", "--epochs=1", "--candidates=5"]
    status, output, _ = command(
        "search", few_shapes, "--weights", trained.best, "--size=64", "--space=paper", *words
    )
    assert status == 0 and "predicted ms" in output

    found = tmp_path / "runs/search"
    candidates = json.loads((found / "candidates.json").read_text())["candidates"]
    (winner,) = [each for each in candidates if each["chosen"]]
    assert len(candidates) == 5 and winner["AP"] == max(each["AP"] for each in candidates)
    assert winner["measured_ms"] > 0 and (found / "candidates.png").exists()
    detector = picodet.load(found / "best.safetensors")
    assert cost_of(detector.model, detector.card.size) == (winner["parameters"], winner["flops"])
    stored = read_checkpoint(found / "best.safetensors", picodet.FAMILY).config
    assert picodet.FAMILY.config(found / "best.yml") == stored
    assert command("export", found, "--format=onnx")[0] == 0
    # The winner keeps the statistics that it was given, but the supernet's follow its batches.
    files = trained.best, found / "supernet/last.safetensors"
    means = (np.sort(load_file(file)["backbone.stem.norm.mean"]) for file in files)
    assert stored.finetune.frozen_norm and not np.allclose(*means)


def test_the_wide_space_can_be_cut_from_a_supernet_whose_detector_has_live_statistics(
    few_shapes, tmp_path
):
    options = FROM_STORED | {"classes": ["disc=ball"], "size": 64, "candidates": 1}
    found = picodet.search(few_shapes, "0.01GFLOPs", **options, supernet_epochs=1, out=tmp_path)
    files = STORED, tmp_path / "detector/best.safetensors"
    assert not np.allclose(*(load_file(file)["backbone.stem.norm.mean"] for file in files))
    start, child, *_ = found.candidates
    assert min(child.child.ratios) == 1 > min(start.child.ratios) and found.winner.flops <= 1e7


@pytest.mark.parametrize(
    ("options", "stops", "calls"),
    [
        (
            QUICK | {"space": "paper", "budget": "1GFLOPs", "candidates": 7, "batch": 8},
            [(Sandwich, "passes", 1), (Scorer, "ap", 5)],
            2 + 7,
        ),
        (
            FROM_STORED | {"budget": "0.018GFLOPs", "teacher": STORED},
            [(Scorer, "ap", 2), (Stages, "trial", 1), (Stages, "finetune", 0)],
            None,
        ),
    ],
    ids=["paper", "wide"],
)
def test_a_search_resumes_in_any_stage_and_keeps_its_pictures_apart(
    few_shapes, shapes, tmp_path, monkeypatch, options, stops, calls
):
    whole = picodet.search(few_shapes, **options, out=tmp_path / "whole")
    called = []

    def stopping(kind, method, calls):
        original, left = getattr(kind, method), [calls]

        def stop(self, *arguments):
            left[0] -= 1
            if left[0] == -1:
                raise KeyboardInterrupt
            called.append(self)
            return original(self, *arguments)

        monkeypatch.setattr(kind, method, stop)

    for stop in stops:
        stopping(*stop)
    for given_options in (options, *[{"resume": True}] * (len(stops) - 1)):
        with pytest.raises(KeyboardInterrupt):
            picodet.search(few_shapes, **given_options, out=tmp_path / "broken")
    with pytest.raises(picodet.UserError, match="budget"):
        picodet.search(few_shapes, "2GFLOPs", resume=True, out=tmp_path / "broken")
    with pytest.raises(picodet.UserError, match="pictures changed"):
        picodet.search(shapes, resume=True, out=tmp_path / "broken")
    resumed = picodet.search(few_shapes, resume=True, out=tmp_path / "broken")
    trials = sum(each.trained_AP is not None for each in whole.candidates)
    inputs = len({each.child.size for each in whole.candidates if each.role != "shrunk"}) - 1
    assert len(called) == (calls or len(whole.candidates) + inputs + 2 * trials + 1)  # none twice
    assert resumed.candidates == whole.candidates
    np.testing.assert_equal(load_file(resumed.best), load_file(whole.best))

    scorer = next(each for each in called if isinstance(each, Scorer))
    chose = {Path(sample.path) for sample in scorer.split.samples}
    assert len(chose) == 2 and chose < set((few_shapes / "train").glob("*.jpg"))


def test_the_choosing_pictures_are_not_trained_on_before_the_choice(few_shapes):
    job = detection_job(picodet.FAMILY, few_shapes, SearchSettings(weights="none"), None)
    parted = with_choosing_pictures(job, 0)
    taught, chose = (set(split.samples) for split in (parted.training, parted.validation))
    assert chose and not taught & chose and taught | chose == set(job.training.samples)


def test_unseen_pictures_are_set_aside_first_and_a_videos_frames_together(tmp_path):
    names = [f"{video}.frame-{n:06}.jpg" for video in "abcde" for n in range(4)]
    objects = np.zeros(1, OBJECT)
    samples = [
        Sample(str(save_picture(tmp_path / name)), (80, 100), objects, name) for name in names
    ]
    start, split = read_checkpoint(STORED, picodet.FAMILY), Split("train", ("a",), samples)
    job = Job(start.card, start.config, split, split, "", start, None)

    def chosen(job, seed):
        aside = with_choosing_pictures(job, seed).validation.samples
        return [Path(sample.path).name[0] for sample in aside]

    assert all(len(set(chosen(job, seed))) == 1 for seed in range(5))
    origin = Origin().after_training(job.digests.of(samples[4:]), ())
    knowing = replace(start, card=replace(start.card, origin=origin))
    assert all(chosen(replace(job, start=knowing), seed) == ["a"] * 4 for seed in range(5))


def test_a_mistyped_teacher_leaves_the_folder_free(few_shapes, tmp_path):
    with pytest.raises(picodet.UserError, match="no such file"):
        picodet.search(few_shapes, **FROM_STORED, teacher="typo", out=tmp_path)
    assert not (tmp_path / "search.json").exists()


def test_the_winner_fits_the_budget_when_timed():
    times = [3.99, 3.98, 3.97, 3.96, 3.95, 3.0, 2.0]  # predicted; each takes a fifth longer
    candidates = [Candidate(ANY, ms / 10, 0, 0, ms=ms) for ms in times]

    def winner(among):
        return first_that_fits(
            among[:4],
            4,
            lambda some: [replace(each, measured_ms=1.2 * each.ms) for each in some],
            lambda _, room: [each for each in among if each.ms <= room],
        )

    assert winner(candidates).ms == 3.0
    with pytest.raises(picodet.UserError, match="No candidate fits"):
        winner(candidates[:5])


@pytest.mark.linux
@pytest.mark.parametrize(("space", "budget"), [("paper", "1GFLOPs"), ("wide", "0.006GFLOPs")])
def test_the_shell_job_searches_on_two_processes(few_shapes, tmp_path, space, budget):
    script = Path(__file__).parents[3] / "scripts/search.sh"
    environment = os.environ | {
        "DEVICES": "cpu:2",
        "GLOO_SOCKET_IFNAME": "lo",
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }
    line = [script, few_shapes, budget, *QUICK_WORDS, "--epochs=1", "--candidates=3"]
    subprocess.run(
        [*line, "--space", space], cwd=tmp_path, env=environment, check=True, timeout=600
    )
    assert len(CANDIDATES.read(tmp_path / "runs/search/candidates.json")) >= 3
    assert picodet.load(tmp_path / "runs/search").card.model.endswith("-searched")


CHILD = {"ratios": [0.5, 1.0], "width": 64, "depth": 2, "size": [320, 256]}
PROBE = {"folder": "1", "child": CHILD, "flops": 7, "predicted_ms": None, "ms": 2.5}
SCORED = {"child": CHILD, "AP": 0.5, "flops": 7, "parameters": 9, "ms": None}


@pytest.mark.parametrize(
    ("kind", "as_of_0_1_0"),
    [
        (CANDIDATES, [SCORED | {"measured_ms": None, "chosen": True}]),
        (PROBE_INDEX, [PROBE]),
        (
            TABLE,
            {"cpu": "A72", "runtime": "ncnn", "precision": "fp32", "threads": 4, "probes": [PROBE]},
        ),
    ],
    ids=["candidates", "probes", "table"],
)
def test_stored_files_are_read_without_a_version_and_refused_from_a_later_one(
    kind, as_of_0_1_0, tmp_path
):
    old, new = tmp_path / "old.json", tmp_path / "new.json"
    old.write_text(json.dumps(as_of_0_1_0))
    kind.write(new, kind.read(old))
    read = kind.read(new)
    (row,) = getattr(read, "probes", read)
    assert (row.child, row.flops) == (Child((0.5, 1.0), 64, 2, (320, 256)), 7)
    assert getattr(row, "chosen", False) or row.ms == 2.5
    content = json.loads(new.read_text())
    new.write_text(json.dumps(content | {"version": content["version"] + 1}))
    with pytest.raises(picodet.UserError, match="Upgrade"):
        kind.read(new)
    old.write_text("[{}]")
    with pytest.raises(picodet.UserError, match="damaged"):
        kind.read(old)


def test_without_paddleslim_a_search_names_the_line_to_run(few_shapes, command, monkeypatch):
    monkeypatch.setitem(sys.modules, "paddleslim", None)
    status, _, errors = command("search", few_shapes, "--space=paper", "--weights=none")
    assert status == 2 and errors.endswith("pip install --no-deps paddleslim==2.6.0\n")
    assert not Path("runs").exists()
