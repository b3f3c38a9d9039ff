import re
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import picodet
from ppcommon.data.loader import Batch
from ppcommon.data.reading import read_dataset
from ppcommon.data.splits import calibration_and_test
from ppcommon.errors import UserError
from ppcommon.export import staging
from ppcommon.export.int8 import candidates, quantise, retraining
from ppcommon.export.int8.choice import Prices, Savings
from ppcommon.export.int8.equalising import equalised
from ppcommon.export.int8.pictures import inputs_like_the_devices
from ppcommon.export.int8.probe import network_of
from ppcommon.export.int8.ranges import calibrate
from ppcommon.export.int8.verdict import first_good_or_best, is_within_error
from ppcommon.export.options import ExportOptions
from ppcommon.export.targets import target_for
from ppcommon.export.tracing import graph_for
from ppcommon.graph.grids import Grid, Int8, integer_weights
from ppcommon.graph.nodes import Conv
from ppcommon.graph.passes.cost import multiply_adds
from ppcommon.graph.passes.quantisation import quantised
from ppcommon.graph.tracer import trace
from ppcommon.runtime.media.pictures import read_picture
from ppcommon.training import quantisation_aware
from ppcommon.training.objectives import Step
from ppcommon.training.quantisation_aware import QuantisationAware
from tests.graphs import SIZE, model_of, noise

# Stored weights, since what a fresh run learns, and so what int8 costs it, depends on the CPU.
MODEL = Path(__file__).parents[2] / "stored/version-1.safetensors"


@pytest.fixture(scope="module")
def detector():
    return picodet.load(MODEL)


@pytest.fixture(scope="module")
def float_ap(detector, shapes):
    return detector.evaluate(shapes).ap


@pytest.fixture(scope="module")
def pictures(detector, shapes):
    return np.stack(
        [
            detector.pipeline.preprocess(read_picture(f)[0])
            for f in sorted((shapes / "train").glob("*.jpg"))
        ]
    )


def graph_of(model, card, format_name="lite"):
    options = ExportOptions("int8")
    return graph_for(model, card, target_for(format_name, options), options)


def scores_of(graph, pictures):
    return network_of(graph)(pictures)[1]


@pytest.fixture
def every_layer_pays(monkeypatch):
    monkeypatch.setattr(Prices, "saving", lambda _, node, conv: multiply_adds(node))


@pytest.fixture
def clipped(monkeypatch):
    """Calibration that cuts every range to a fraction, as unlike pictures would."""

    def narrow(convs, *more):
        schemes = calibrate(convs, *more)
        if more[2:]:  # grids that training gave
            return schemes
        return {
            node: each._replace(input=each.input._replace(step=each.input.step / 16))
            for node, each in schemes.items()
        }

    monkeypatch.setattr(quantise, "calibrate", narrow)


@pytest.mark.parametrize("format_name", ["onnx", "lite", "ncnn"])
def test_int8_keeps_its_ap_and_says_what_it_did(format_name, command, float_ap, shapes, request):
    if format_name != "lite":  # where few layers of so small a model would
        request.getfixturevalue("every_layer_pays")
    words = ["export", MODEL, f"--format={format_name}", "--precision=int8"]
    # One object of these is worth a point.
    status, output, errors = command(*words, "--data", shapes, "--max-drop=5")
    assert status == 0, errors
    assert int(re.search(r"(\d+)% of the multiply-adds", errors)[1]) >= 50
    ap = picodet.load(output.strip()).evaluate(shapes).ap
    assert ap > float_ap - 0.07 and f"AP is {100 * ap:.2f} in int8" in errors


def test_int8_is_timed_on_the_threads_asked_for_and_counts_its_pictures(
    command, shapes, every_layer_pays, monkeypatch, two_threads
):
    asked, opening = [], staging.open_export
    monkeypatch.setattr(staging, "open_export", lambda path, n: asked.append(n) or opening(path, n))
    monkeypatch.setattr(candidates, "_CALIBRATION_PICTURES", 4)
    words = ["export", MODEL, "--format=ncnn", "--precision=int8", "--max-drop=50", "--threads=1"]
    status, _, errors = command(*words, "--data", shapes)
    assert status == 0, errors
    assert asked == [1, 1] and "Calibrating on 4 pictures" in errors


def test_int8_that_would_save_nothing_is_refused(detector, shapes, tmp_path):
    with pytest.raises(UserError, match="too narrow for int8"):
        detector.export("ncnn", tmp_path / "out", shapes, precision="int8")


def test_a_collapse_is_never_written(detector, shapes, tmp_path, monkeypatch):
    def coarse(graph, *_):
        return [quantised(graph, {next(iter(graph.ops(Conv))): Int8(Grid(1000.0, 128), None)})]

    monkeypatch.setattr(candidates, "quantise", coarse)
    with pytest.raises(UserError, match=r"not written: int8 loses .* Try --calibration"):
        detector.export("onnx", tmp_path / "out", shapes, precision="int8")
    with pytest.raises(UserError, match="--data"):
        detector.export("onnx", tmp_path / "out", precision="int8")
    assert not list(tmp_path.iterdir())


@given(st.integers(0, 1000), st.integers(2, 40), st.floats(-2, 2))
def test_no_two_weights_saturate_a_sum_of_16_bits(seed, inputs, mean):
    weight = np.random.default_rng(seed).normal(mean, 1, (4, inputs, 1, 1)).astype(np.float32)
    integers, steps = integer_weights(weight, unsigned_input=True)
    rows = integers.reshape(4, -1).astype(int)
    sums = np.abs(rows[:, :, None] + rows[:, None] * (1 - np.eye(inputs, dtype=int))).max(
        axis=(1, 2)
    )
    assert (sums >= 126).all() and (255 * sums < 2**15).all()
    assert (np.abs(rows - weight.reshape(4, -1) / steps[:, None]) < 0.501).all()


def test_openvino_has_integer_kernels_for_onnx_and_keeps_its_ap(
    detector, float_ap, shapes, tmp_path
):
    pytest.importorskip("openvino")
    from ppcommon.runtime.backends.openvino import openvino

    path = detector.export("onnx", tmp_path / "out", shapes, precision="int8", max_drop=100)
    ops = openvino.Core().compile_model(str(path), "CPU").get_runtime_model().get_ops()
    kernels = [(op.rt_info["layerType"], op.rt_info["runtimePrecision"]) for op in ops]
    assert ("Convolution", "u8") in [(a.astype(str), b.astype(str)) for a, b in kernels]
    first, second = (
        picodet.load(path, runtime=name).evaluate(shapes).ap for name in ("onnxruntime", "openvino")
    )
    assert min(first, second) > float_ap - 0.07


def test_equalising_changes_weights_and_no_result(detector, pictures):
    before = detector.model.arrays()
    even = equalised(detector.model, pictures)
    assert any(not np.allclose(before[name], array) for name, array in even.arrays().items())
    assert all((before[name] == array).all() for name, array in detector.model.arrays().items())
    found, expected = (graph_of(model, detector.card) for model in (even, detector.model))
    np.testing.assert_allclose(scores_of(found, pictures), scores_of(expected, pictures), atol=1e-3)


def test_training_rounds_as_the_export_will(detector, pictures):
    model, graph = detector.model, graph_of(detector.model, detector.card)
    heads = {node: op for node, op in graph.ops(Conv).items() if "head." in node.layer}
    coarse = {
        node: Int8(Grid(8 * each.input.step, 128), None)
        for node, each in calibrate(heads, pictures, True).items()
    }
    rounded, floats = quantised(graph, coarse), scores_of(graph, pictures)
    with QuantisationAware(model, model, quantise.grids_by_layer(rounded)).rounding():
        imitated = detector.pipeline.network(pictures)[1]
    exported = scores_of(rounded, pictures)
    assert np.abs(imitated - exported).mean() < 0.05 * np.abs(floats - exported).mean()
    np.testing.assert_allclose(detector.pipeline.network(pictures)[1], floats, atol=1e-3)


def test_export_turns_to_training_and_keeps_its_grids(
    clipped, command, float_ap, shapes, monkeypatch, tmp_path
):
    monkeypatch.setattr(retraining, "STEPS", 120)
    monkeypatch.setattr(quantisation_aware, "_STEP_PACE", 2000)  # to come so far in so few
    half = 50 * float_ap
    words = ["--format=onnx", "--precision=int8", "--data", shapes, f"--max-drop={half}"]
    status, _, errors = command("export", MODEL, *words, "--out=first")
    assert status == 0, errors
    *calibrated, retrained = map(float, re.findall(r"AP is (\S+) in int8", errors))
    assert len(calibrated) == 2 and max(calibrated) < half < retrained
    [kept] = (tmp_path / "first").glob("int8-onnx-*.safetensors")
    status, _, errors = command("export", kept, *words, "--max-drop=100", "--out=second")
    assert status == 0 and "Using the grids" in errors
    assert f"AP is {retrained:.2f} in int8" in errors


@pytest.mark.parametrize("name", ["v2", "tiny", "coordconv"])
def test_grids_pass_from_a_graph_to_training_and_back(name):
    model, pixels = deepcopy(model_of(name)), noise(count=2)
    target = target_for("onnx", ExportOptions("int8"))
    graph = target.lowered(trace(model, SIZE))
    rules = replace(target.int8, prices=Prices(1, 1, 1, 0, 0, 0, 0))
    convs = {node: node.op for node in Savings(graph, rules.prices).cheapest()}
    stem = next(iter(graph.ops(Conv)))
    del convs[stem]
    before = quantised(graph, calibrate(convs, pixels, rules.symmetric))
    grids = quantise.grids_by_layer(before)
    after = quantise.with_grids(graph, grids, pixels, rules)
    pairs = zip(before.ops(Conv).items(), after.ops(Conv).values(), strict=True)
    for (node, ours), theirs in pairs:
        if not ours.int8 or not node.layer.startswith("neck."):  # where layers are parted
            assert (ours.int8 and ours.int8.input) == (theirs.int8 and theirs.int8.input)
    assert quantise.trainable(graph, grids | {stem.layer: Grid(1, 128)}) == grids
    with pytest.raises(UserError, match="damaged: its int8 grid for 'gone'"):
        quantise.with_grids(graph, {"gone": Grid(1, 128)}, pixels, rules)

    objective = QuantisationAware(model, model_of(name), grids)
    for losses, _ in objective.passes(Batch(pixels, None, None, None), Step(0, 0, model, None)):
        sum(losses.values()).backward()
    assert model.head.outputs[0].weight.grad.abs().sum() > 0 < objective.stretch.grad.abs().sum()


def test_a_tiled_model_is_calibrated_on_tiles(detector, tmp_path):
    stripes = np.indices((768, 1024, 3))[1] % 2 * 255  # which shrinking would turn grey
    cv2.imwrite(file := str(tmp_path / "large.png"), stripes.astype(np.uint8))
    whole = detector.pipeline
    tiled = replace(whole, card=replace(whole.card, tile=max(whole.card.size)))
    assert inputs_like_the_devices(whole, [file]).std() < 10
    assert inputs_like_the_devices(tiled, [file] * 8).std() > 100


def test_an_attempt_that_does_harm_is_not_kept_and_a_needless_one_is_not_made():
    assert first_good_or_best([0.5, 0.3, 0.4], float, wanted=0.6) == 0.5
    attempts = iter([0.5, 0.7, 0.9])
    assert first_good_or_best(attempts, float, wanted=0.6) == 0.7 and list(attempts) == [0.9]


def test_sampling_error_excuses_a_small_excess_but_never_a_large_one():
    assert is_within_error(0.004, 0.005) and not is_within_error(0.006, 0.005)
    assert is_within_error(0.019, 0.5) and not is_within_error(0.021, 0.5)


def test_calibration_pictures_come_from_the_whole_list(detector, shapes, monkeypatch):
    monkeypatch.setattr("ppcommon.data.splits._INT8_PICTURES", 33)
    files, _ = calibration_and_test(read_dataset(shapes), None, detector.card)
    assert len(set(files)) == 33 and files[-1].endswith("train-0063.jpg")


def test_ap_is_never_measured_on_calibration_pictures(detector, shapes):
    for data, folder, counts in [
        (shapes, None, (64, 12)),
        (shapes / "annotations/val.json", None, (4, 8)),
    ]:
        files, split = calibration_and_test(read_dataset(data), folder, detector.card)
        assert (len(files), len(split.samples)) == counts
        assert not set(files) & {sample.path for sample in split.samples}
    with pytest.raises(UserError, match="labelled others"):
        calibration_and_test(read_dataset(shapes), str(shapes / "val"), detector.card)
