import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file

import picodet
from picodet.nas.budget import Budget
from picodet.nas.candidates import CANDIDATES, Candidate, pareto_front
from picodet.nas.evolution import Affordable, explore
from picodet.nas.latency import probes
from picodet.nas.latency.costs import Costs
from picodet.nas.latency.predictor import LatencyPredictor
from picodet.nas.latency.table import PROBE_INDEX, TABLE, LatencyTable, Probe
from picodet.nas.scoring import Scorer
from picodet.nas.search import _Search
from picodet.nas.settings import SearchSettings
from picodet.nas.space import Space
from picodet.nas.stages import Stages
from picodet.nas.supernet.layout import Layout
from picodet.nas.supernet.sandwich import Sandwich
from ppcommon.graph.passes.cost import cost_of
from ppcommon.training.devices import Devices
from ppcommon.training.job import detection_job
from ppcommon.weights.checkpoint import read_checkpoint
from tests.samples import QUICK, QUICK_WORDS

SPACE = Space.around(picodet.FAMILY.config("picodet-s-320"), "wide")


def work(child):
    return child.size[0] ** 2 * (sum(child.ratios) + child.width * child.depth / 10)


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


@pytest.mark.parametrize(
    ("text", "cost", "limit"),
    [("0.6GFLOPs", "flops", 6e8), ("0.9 mparams", "parameters", 9e5), ("8ms", "ms", 8)],
)
def test_budgets(text, cost, limit):
    assert (Budget.parse(text).cost, Budget.parse(text).limit) == (cost, pytest.approx(limit))


@pytest.mark.parametrize("text", ["8", "8m", "fast", "-1ms", "0,6GFLOPs", ""])
def test_an_unclear_budget_is_refused(text):
    with pytest.raises(picodet.UserError, match="8ms"):
        picodet.search("nowhere", text)


def test_the_pareto_front():
    points = [(3, 0.5), (1, 0.2), (2, 0.1), (1, 0.3), (4, 0.5)]
    front = pareto_front([Candidate(SPACE.smallest, ap, flops, 0) for flops, ap in points], "flops")
    assert [(each.flops, each.AP) for each in front] == [(1, 0.3), (3, 0.5)]


def test_a_table_predicts_unseen_children_of_a_device_whose_times_are_known():
    layout, random = Layout(SPACE, 3), np.random.default_rng(0)

    def device(child):
        prices = [(8 if c.shape[1] == 1 else 1, c) for c in layout.convolutions(child)]
        return sum(0.004 + price * np.prod(c.shape) * c.pixels / 4e7 for price, c in prices)

    timed = [
        Probe("", child, layout.flops(child), ms=device(child) * random.uniform(0.98, 1.02))
        for child in probes.spread_over(SPACE)
    ]
    table = LatencyTable("a board", "ncnn", "fp32", 1, timed)
    predict = LatencyPredictor(layout, table)
    for child in (SPACE.draw(random) for _ in range(20)):
        assert predict(child) == pytest.approx(device(child), rel=0.05)
    with pytest.raises(picodet.UserError, match="another search"):
        LatencyPredictor(Layout(SPACE, 4), table)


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
        "search", few_shapes, "--weights", trained.best, "--size=64", *words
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


def test_the_detector_that_becomes_a_supernet_learns_with_live_statistics(few_shapes, tmp_path):
    start = Path(__file__).parents[2] / "stored/version-1.safetensors"
    chosen = SearchSettings(weights=str(start), classes=["disc=ball"], size=64, epochs=1)
    job = detection_job(picodet.FAMILY, few_shapes, chosen, None)
    taught = Stages(chosen, None, Devices(gpu=False), tmp_path).detector(job)
    before, after = (each.weights["backbone.stem.norm.mean"] for each in (job.start, taught))
    assert job.config.finetune.frozen_norm and not np.allclose(before, after)


def test_a_search_resumes_in_either_stage_and_keeps_its_pictures_apart(
    few_shapes, shapes, tmp_path, monkeypatch
):
    options = QUICK | {"budget": "1GFLOPs", "epochs": 2, "candidates": 7, "batch": 8}
    whole = picodet.search(few_shapes, **options, out=tmp_path / "whole")
    scorers = []

    def stopping(kind, method, calls):
        original, left = getattr(kind, method), [calls]

        def stop(self, *arguments):
            left[0] -= 1
            if left[0] == -1:
                raise KeyboardInterrupt
            scorers.append(self)
            return original(self, *arguments)

        monkeypatch.setattr(kind, method, stop)

    stopping(Sandwich, "passes", 1)
    stopping(Scorer, "ap", 5)
    for given_options in (options, {"resume": True}):
        with pytest.raises(KeyboardInterrupt):
            picodet.search(few_shapes, **given_options, out=tmp_path / "broken")
    with pytest.raises(picodet.UserError, match="budget"):
        picodet.search(few_shapes, "2GFLOPs", resume=True, out=tmp_path / "broken")
    with pytest.raises(picodet.UserError, match="pictures changed"):
        picodet.search(shapes, resume=True, out=tmp_path / "broken")
    resumed = picodet.search(few_shapes, resume=True, out=tmp_path / "broken")
    assert len(scorers) == 2 + 7  # nothing was done twice
    assert resumed.candidates == whole.candidates
    np.testing.assert_equal(load_file(resumed.best), load_file(whole.best))

    job = scorers[-1].job
    taught, chose = ({s.path for s in split.samples} for split in (job.training, job.validation))
    assert chose and not taught & chose
    assert taught | chose == {str(path) for path in (few_shapes / "train").glob("*.jpg")}


def test_the_winner_fits_the_budget_when_timed(tmp_path, monkeypatch):
    times = [3.99, 3.98, 3.97, 3.96, 3.95, 3.0, 2.0]  # predicted; each takes a fifth longer
    candidates = [
        Candidate(replace(SPACE.smallest, width=n), ms / 10, 0, 0, ms) for n, ms in enumerate(times)
    ]
    costs = Costs(Layout(SPACE, 3), Budget(4, "ms"))
    costs.ms, costs.table = lambda child: times[child.width], True
    costs.timed = lambda some, _: [replace(each, measured_ms=1.2 * each.ms) for each in some]
    search = _Search(SearchSettings(), Devices(gpu=False), tmp_path)
    assert [each.ms for each in search._with_winner(candidates, costs) if each.chosen] == [3.0]
    with pytest.raises(picodet.UserError, match="No candidate fits"):
        search._with_winner(candidates[:5], costs)


@pytest.mark.linux
def test_the_shell_job_searches_on_two_processes(few_shapes, tmp_path):
    script = Path(__file__).parents[3] / "scripts/search.sh"
    environment = os.environ | {
        "DEVICES": "cpu:2",
        "GLOO_SOCKET_IFNAME": "lo",
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }
    line = [script, few_shapes, "1GFLOPs", *QUICK_WORDS, "--epochs=1", "--candidates=5"]
    subprocess.run(line, cwd=tmp_path, env=environment, check=True, timeout=600)
    assert len(CANDIDATES.read(tmp_path / "runs/search/candidates.json")) == 5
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
    assert json.loads(msgspec.json.encode(kind.read(new))) == as_of_0_1_0
    content = json.loads(new.read_text())
    new.write_text(json.dumps(content | {"version": content["version"] + 1}))
    with pytest.raises(picodet.UserError, match="Upgrade"):
        kind.read(new)
    old.write_text("[{}]")
    with pytest.raises(picodet.UserError, match="damaged"):
        kind.read(old)


def test_without_paddleslim_a_search_names_the_line_to_run(few_shapes, command, monkeypatch):
    monkeypatch.setitem(sys.modules, "paddleslim", None)
    status, _, errors = command("search", few_shapes, "--budget", "0.5GFLOPs")
    assert status == 2 and errors.endswith("pip install --no-deps paddleslim==2.6.0\n")
    assert not Path("runs").exists()
