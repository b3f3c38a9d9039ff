from functools import partial

import numpy as np
import pytest

import picodet
from ppcommon.data.reading import read_dataset
from ppcommon.data.splits import calibration_and_test
from ppcommon.errors import UserError
from ppcommon.export.int8 import job as quantising
from ppcommon.export.int8.probe import values_of
from ppcommon.export.int8.ranges import calibrate, equalise
from ppcommon.export.int8.scheme import Grid, Int8
from ppcommon.export.int8.tuning import tune
from ppcommon.export.recorder import record
from ppcommon.runtime.media.pictures import read_picture


@pytest.fixture(scope="module")
def pictures(detector, shapes):
    return np.stack(
        [
            detector.pipeline.preprocess(read_picture(f)[0])
            for f in sorted((shapes / "train").iterdir())
        ]
    )


def scores_of(graph, pictures):
    return np.stack([scores for _, scores in values_of(graph, graph.outputs, pictures)])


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
    def coarse(graph, pictures, symmetric):
        graph.nodes[2].attributes["int8"] = Int8(Grid(1000.0, 128), None)

    monkeypatch.setattr(quantising, "quantise", coarse)
    with pytest.raises(UserError, match=r"not written: int8 loses .* Try --calibration"):
        detector.export("onnx", tmp_path / "out", shapes, precision="int8")
    with pytest.raises(UserError, match="--data"):
        detector.export("onnx", tmp_path / "out", precision="int8")
    assert not list(tmp_path.iterdir())


def test_equalising_changes_weights_and_no_result(detector, pictures):
    graph = record(detector.model, detector.card.size)
    original = graph.copy()
    equalise(graph, pictures)
    assert any(
        a["weight"] is not b["weight"]
        for a, b in zip(graph.nodes, original.nodes, strict=True)
        if a.kind == "conv"
    )
    np.testing.assert_allclose(scores_of(graph, pictures), scores_of(original, pictures), atol=1e-3)


def test_tuning_repairs_what_clipped_ranges_lose(detector, pictures):
    graph = record(detector.model, detector.card.size)
    original, convs = graph.copy(), [node for node in graph.nodes if node.kind == "conv"]
    for conv, scheme in calibrate(graph, convs, pictures, symmetric=True).items():
        conv.attributes["int8"] = scheme._replace(input=Grid(scheme.input.step / 2, 128))
    unseen, expected = pictures[48:], scores_of(original, pictures[48:])
    before = np.square(scores_of(graph, unseen) - expected).mean()
    tune(graph, original, pictures[:48])
    assert np.square(scores_of(graph, unseen) - expected).mean() < 0.8 * before


def test_tuning_that_does_harm_is_not_kept(detector, shapes, tmp_path, monkeypatch):
    def coarsen(step, graph, *_, **__):
        graph.nodes[2].attributes["int8"] = Int8(Grid(step, 128), None)
        steps.append(step)

    steps = []
    monkeypatch.setattr(quantising, "quantise", partial(coarsen, 40.0))
    monkeypatch.setattr(quantising, "tune", partial(coarsen, 1000.0))
    monkeypatch.setattr(quantising, "_sampling_error", lambda *_: 1.0)
    path = detector.export("onnx", tmp_path, shapes, precision="int8", max_drop=0)
    assert steps == [40, 1000] and picodet.load(path).evaluate(shapes).ap > 0.03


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
