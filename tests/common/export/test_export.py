import json
import shutil
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

import picodet
import ppyolo
from ppcommon.errors import UserError
from ppcommon.export.options import ExportOptions
from ppcommon.export.staging import Staged
from ppcommon.export.targets import target_for
from ppcommon.export.verify import Reference
from ppcommon.graph.graph import with_ops
from ppcommon.graph.nodes import Conv
from ppcommon.graph.tracer import trace
from ppcommon.runtime.backends import lite_process
from ppcommon.runtime.pipeline import Pipeline, Selection
from ppcommon.weights.checkpoint import save_checkpoint
from ppcommon.weights.importing import import_official
from tests.blobs import blob_pipeline
from tests.reference import official_weights

CASES = [
    ("onnx", {"batch": 0}),
    ("onnx", {"batch": 2, "nms": True}),
    ("ncnn", {}),
    ("ncnn", {"precision": "fp16"}),
    ("paddle", {"batch": 0, "nms": True}),
    ("lite", {"precision": "fp16", "batch": 2}),
    ("lite", {"nms": True, "arch": "armv7"}),
]


def assert_same_detections(ours, expected, score=1e-3, box=0.1):
    assert ours.labels.tolist() == expected.labels.tolist()
    np.testing.assert_allclose(ours.scores, expected.scores, atol=score)
    np.testing.assert_allclose(ours.boxes, expected.boxes, atol=box)


@pytest.mark.parametrize(("format_name", "options"), CASES, ids=str)
def test_an_export_finds_what_its_checkpoint_does(format_name, options, stored, shapes, tmp_path):
    stored.export(format_name, tmp_path, **options)
    exported = picodet.load(tmp_path)
    pictures = [cv2.imread(str(path)) for path in sorted((shapes / "val").glob("*.jpg"))[:2]]
    pictures.append(np.full((50, 70, 3), 70, np.uint8))
    pixels = np.stack([exported.pipeline.preprocess(picture) for picture in pictures])
    wanted, counts = Selection(stored.card.threshold), []
    for picture, *outputs in zip(pictures, *exported.pipeline.network(pixels), strict=True):
        found = exported.pipeline.postprocess(*outputs, picture.shape[:2], wanted)
        limits = (0.01, 1) if options.get("precision") else (1e-3, 0.1)
        assert_same_detections(found, stored.predict(picture, stored.card.threshold), *limits)
        counts.append(len(found))
    assert counts[0] and counts[1] and not counts[2]


@pytest.fixture(scope="module")
def ppyolo_r50(tmp_path_factory):
    family, weights = ppyolo.FAMILY, official_weights("ppyolo_r50vd_dcn_1x_coco.tsv")
    config = family.config("ppyolo-r50vd-dcn-320", {"size": "64x96"})
    path = tmp_path_factory.mktemp("r50") / "r50.safetensors"
    save_checkpoint(import_official(weights, "it", family, "r50", config), path)
    return ppyolo.load(path)


@pytest.mark.parametrize(("format_name", "nms"), [("onnx", True), ("ncnn", False), ("lite", True)])
def test_every_ppyolo_trick_and_matrix_nms_survive_export(
    format_name, nms, ppyolo_r50, picture, tmp_path
):
    decoded = cv2.resize(cv2.imread(str(picture)), (96, 64))
    expected = ppyolo_r50.predict(decoded, 0.01)[:20]
    runtime = "onnxruntime" if format_name == "onnx" else None
    found = ppyolo.load(ppyolo_r50.export(format_name, tmp_path, nms=nms), runtime=runtime).predict(
        decoded, 0.01
    )
    np.testing.assert_allclose(found.scores[:20], expected.scores, atol=0.01 if nms else 1e-3)
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize("format_name", ["onnx", "ncnn", "lite"])
def test_an_export_may_leave_decoding_to_the_library(format_name, detector, picture, tmp_path):
    path = detector.export(format_name, tmp_path, decode="library")
    manifest = json.loads(path.with_name(f"{path.name}.json").read_text())
    assert (manifest["version"], manifest["decoding"]["strides"]) == (2, [8, 16, 32, 64])
    assert_same_detections(picodet.load(path).predict(picture), detector.predict(picture))


def test_paddle2onnx_gives_the_same_input_and_outputs(detector, picture, tmp_path, capfd):
    if sys.version_info >= (3, 13):
        pytest.skip("paddle2onnx has no wheel for this Python")
    path = detector.export("onnx", tmp_path, converter="paddle2onnx")
    assert "onnxruntime:" not in capfd.readouterr().err  # it warns of weights that nothing reads
    assert '"converter": "paddle2onnx 2' in (tmp_path / "model.onnx.json").read_text()
    assert_same_detections(picodet.load(path).predict(picture), detector.predict(picture))


@pytest.mark.parametrize(
    ("format_name", "options", "message"),
    [
        ("ncnn", {"converter": "paddle2onnx"}, "writes no ncnn"),
        ("onnx", {"converter": "paddle2onnx", "nms": True}, "cannot hold NMS"),
        ("onnx", {"precision": "fp16"}, "come in fp32 or int8"),
        ("ncnn", {"batch": 2}, "no batches"),
        ("onnx", {"decode": "library", "nms": True}, "Leave out --decode or --nms"),
    ],
)
def test_what_a_target_lacks_is_refused(format_name, options, message):
    with pytest.raises(UserError, match=message):
        target_for(format_name, ExportOptions(**options))


def test_paddle2onnx_says_where_it_has_no_wheel(monkeypatch):
    monkeypatch.setitem(sys.modules, "paddle2onnx", None)
    monkeypatch.setattr("ppcommon.export.formats.paddle2onnx._NEWEST_PYTHON", sys.version_info[:2])
    with pytest.raises(UserError, match=r"pip install .*\[paddle2onnx\]"):
        target_for("onnx", ExportOptions(converter="paddle2onnx"))
    monkeypatch.setattr("ppcommon.export.formats.paddle2onnx._NEWEST_PYTHON", (3, 9))
    with pytest.raises(UserError, match="no wheel for Python 3"):
        target_for("onnx", ExportOptions(converter="paddle2onnx"))


def test_a_mismatch_fails_and_leaves_no_file(detector, tmp_path, monkeypatch):
    def miscompiled(*arguments, **options):
        graph = trace(*arguments, **options)
        node, conv = next(iter(graph.ops(Conv).items()))
        return with_ops(graph, {node: replace(conv, bias=conv.bias + 0.5)})

    monkeypatch.setattr("ppcommon.export.tracing.trace", miscompiled)
    with pytest.raises(UserError, match="was not written"):
        detector.export("onnx", tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("box", "score"), [(0.5, 0), (0, 0.004)])
def test_boxes_alone_or_scores_alone_make_a_mismatch(box, score):
    def off_by(box, score):
        outputs = np.tile(np.float32([9, 9, 60, 60]), (3, 5, 1)), np.full((3, 5, 1), 0.5)
        return lambda pixels: (outputs[0] + box, outputs[1] + score)

    reference = Reference.of(replace(blob_pipeline(), network=off_by(0, 0)), ExportOptions())
    assert reference.fault(off_by(box / 4, score / 4)) is None
    assert "differ by up to" in reference.fault(off_by(box, score))


def test_an_export_whose_ap_falls_is_not_written(stored, shapes, tmp_path, monkeypatch):
    def shifted(written):
        def network(pixels, floor):
            boxes, scores = written.network(pixels)
            return boxes + 1.5, scores

        return Pipeline(written.network.manifest.card, network)

    assert stored.export("onnx", tmp_path / "right", shapes).is_file()
    monkeypatch.setattr(Staged, "pipeline", property(shifted))
    with pytest.raises(UserError, match="was not written: its AP is"):
        stored.export("onnx", tmp_path / "wrong", shapes)
    assert not (tmp_path / "wrong").exists()


def test_files_that_do_not_belong_to_their_manifest_are_refused(detector, tmp_path):
    path = detector.export("lite", tmp_path)
    shutil.copy(path, tmp_path / "model.x86.nb")
    with pytest.raises(
        UserError, match=r"model.x86.nb is missing, or is not the fp32 file for armv8"
    ):
        picodet.load(path)
    with pytest.raises(UserError, match=r"other.nb.json is missing"):
        picodet.load(shutil.copy(path, tmp_path / "other.nb"))


def test_a_failed_self_test_stops_the_load(onnx_export, tmp_path):
    copy = shutil.copytree(onnx_export.parent, tmp_path / "copy")
    manifest = json.loads((copy / "model.onnx.json").read_text())
    manifest["self_test"]["expected"][3][2] += 0.1
    (copy / "model.onnx.json").write_text(json.dumps(manifest))
    with pytest.raises(UserError, match="failed its self-test"):
        picodet.load(copy)


def test_a_dead_or_missing_lite_worker_says_what_to_do(tmp_path, monkeypatch):
    with (
        lite_process.LiteProcess() as worker,
        pytest.raises(UserError, match=r"(?s)worker died.*delete"),
    ):
        worker.ask("load", path=str(tmp_path / "none.nb"))
    monkeypatch.setenv("PPDETECTORS_CACHE", str(tmp_path))
    monkeypatch.setenv("PPDETECTORS_LITE_PYTHON", str(tmp_path / "no/python"))
    with pytest.raises(UserError, match=r"(?s)could not be made.*Python 3.10"):
        lite_process.LiteProcess()
    monkeypatch.setenv("PPDETECTORS_CACHE", f"{__file__}/cannot-be-made")
    with pytest.raises(UserError, match="Set PPDETECTORS_CACHE"):
        lite_process.LiteProcess()


def test_a_lone_onnx_file_runs_without_paddle_or_telemetry(
    onnx_export, detector, picture, tmp_path
):
    program = """
import sys, picodet
print(len(picodet.load("renamed.onnx").predict(sys.argv[1])))
print([name for name in ("paddle", "numba", "onnx", "openvino_telemetry") if name in sys.modules])
"""
    shutil.copy(onnx_export, tmp_path / "renamed.onnx")
    done = subprocess.run(
        [sys.executable, "-c", program, picture], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.split() == [str(len(detector.predict(picture))), "[]"], done.stderr


@pytest.mark.parametrize(("size", "expected"), [(320, 0.301), (416, 0.348)])
def test_official_weights_score_as_upstreams(shared, size, expected, tmp_path):
    weights, data = shared / f"weights/picodet_s_{size}_coco.npz", shared / "data/coco_val"
    official = picodet.load(
        picodet.import_weights(weights, f"picodet-s-{size}", tmp_path / "s.safetensors")
    )
    for each in (official, picodet.load(official.export("onnx", tmp_path))):
        assert each.evaluate(data).ap == pytest.approx(expected, abs=0.003)
    photo = data / "val2017/000000000139.jpg"
    assert_same_detections(
        picodet.load(official.export("lite", tmp_path)).predict(photo), official.predict(photo)
    )
