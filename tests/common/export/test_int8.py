import numpy as np
import pytest

import picodet
from ppcommon.data.reading import read_dataset
from ppcommon.data.splits import calibration_and_test
from ppcommon.errors import UserError
from ppcommon.export.int8 import job
from ppcommon.export.int8.probe import network_of
from ppcommon.export.int8.ranges import calibrate, equalise
from ppcommon.export.int8.tuning import tune
from ppcommon.export.int8.verdict import first_good_or_best, is_within_error
from ppcommon.export.options import ExportOptions
from ppcommon.export.targets import target_for
from ppcommon.export.tracing import graph_for
from ppcommon.graph.grids import Grid, Int8
from ppcommon.graph.nodes import Conv
from ppcommon.graph.passes.quantisation import quantised
from ppcommon.runtime.media.pictures import read_picture


@pytest.fixture(scope="module")
def pictures(detector, shapes):
    return np.stack(
        [
            detector.pipeline.preprocess(read_picture(f)[0])
            for f in sorted((shapes / "train").glob("*.jpg"))
        ]
    )


@pytest.fixture(scope="module")
def graph(detector):
    options = ExportOptions()
    return graph_for(detector.model, detector.card, target_for("onnx", options), options)


def scores_of(graph, pictures):
    return network_of(graph)(pictures)[1]


@pytest.mark.parametrize("format_name", ["onnx", "lite"])
def test_int8_keeps_its_ap_and_says_what_it_did(format_name, command, trained, shapes):
    words = [
        "export",
        trained.best,
        f"--format={format_name}",
        "--precision=int8",
        "--data",
        shapes,
    ]
    status, output, errors = command(*words, "--max-drop=5")  # one object of these is worth a point
    assert status == 0, errors
    assert int(errors.partition("% of the multiply-adds")[0][-2:]) >= 80
    ap = picodet.load(output.strip()).evaluate(shapes).ap
    assert ap > trained.ap - 0.07 and f"AP is {100 * ap:.2f} in int8" in errors


def test_a_collapse_is_never_written(detector, shapes, tmp_path, monkeypatch):
    def coarse(graph, *_):
        return quantised(graph, {next(iter(graph.ops(Conv))): Int8(Grid(1000.0, 128), None)})

    monkeypatch.setattr(job, "quantise", coarse)
    with pytest.raises(UserError, match=r"not written: int8 loses .* Try --calibration"):
        detector.export("onnx", tmp_path / "out", shapes, precision="int8")
    with pytest.raises(UserError, match="--data"):
        detector.export("onnx", tmp_path / "out", precision="int8")
    assert not list(tmp_path.iterdir())


def test_equalising_changes_weights_and_no_result(graph, pictures):
    even = equalise(graph, pictures)
    pairs = zip(even.ops(Conv).values(), graph.ops(Conv).values(), strict=True)
    assert any(not np.allclose(a.weight, b.weight) for a, b in pairs)
    np.testing.assert_allclose(scores_of(even, pictures), scores_of(graph, pictures), atol=1e-3)


def test_tuning_repairs_what_clipped_ranges_lose(graph, pictures):
    schemes = calibrate(graph.ops(Conv), pictures, symmetric=True)
    halved = {node: Int8(Grid(each.input.step / 2, 128), None) for node, each in schemes.items()}
    clipped, unseen = quantised(graph, halved), pictures[48:]
    before, after = (
        np.square(scores_of(each, unseen) - scores_of(graph, unseen)).mean()
        for each in (clipped, tune(clipped, graph, pictures[:48]))
    )
    assert after < 0.8 * before


def test_an_attempt_that_does_harm_is_not_kept_and_a_needless_one_is_not_made():
    assert first_good_or_best([0.5, 0.3, 0.4], float, wanted=0.6) == 0.5
    attempts = iter([0.5, 0.7, 0.9])
    assert first_good_or_best(attempts, float, wanted=0.6) == 0.7 and list(attempts) == [0.9]


def test_sampling_error_excuses_a_small_excess_but_never_a_large_one():
    assert is_within_error(0.004, 0.005) and not is_within_error(0.006, 0.005)
    assert is_within_error(0.019, 0.5) and not is_within_error(0.021, 0.5)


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
