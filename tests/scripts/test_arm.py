"""The parts of the ARM benchmark that need no emulator."""

from pathlib import Path

import numpy as np
import pytest

from ppcommon.errors import UserError
from ppcommon.export.prices import Prices
from ppcommon.export.prices.graphs import work_of_node
from ppcommon.export.prices.kernels import KERNELS
from ppcommon.runtime.exports import open_export
from ppcommon.runtime.self_test import pattern
from scripts.bench.arm_tools import cycles, exports, ncnn_param, probes, tables
from scripts.bench.arm_tools.boards import BOARDS
from scripts.bench.arm_tools.cache import made_once
from scripts.bench.arm_tools.fitting import fit, numbered, samples_of
from scripts.bench.arm_tools.lite_build import lite_runner
from scripts.bench.arm_tools.onnx_profile import onnx_layers
from scripts.bench.arm_tools.runtimes import Profile
from scripts.bench.arm_tools.trace import Trace
from scripts.bench.arm_tools.work import Count, Layer, Work

STORED = Path(__file__).parents[1] / "stored/version-1.onnx"


def test_a_trace_sums_each_segment_without_the_interpreter(tmp_path):
    (tmp_path / "maps").write_text(
        "1000-2000 r-xp 00000000 00:00 1    /absent/lib runtime.so\n"
        "3000-4000 r-xp 00000000 00:00 2    /absent/bin/python3.11\n"
    )
    hot, cold = bytes(16), bytes([1] * 8)
    blocks = f"1f 1000 {hot.hex()}\n2 1010 {cold.hex()}\n7 3000 {hot.hex()}\n"
    (tmp_path / "blocks").write_text(blocks)
    runs = [(1, 31, 2000), (1, 2, 10), (1, 7, 9999), (5, 2, 1), (1, 31, 1000)]
    np.array(runs, np.uint64).tofile(tmp_path / "runs")
    trace = Trace(tmp_path, lambda codes: dict.fromkeys(codes, 3.0))
    assert trace.segments() == {1: Work(12020, 9010), 5: Work(2, 1)}
    assert trace.functions([5]) == {"lib runtime.so": Work(2, 1)}


def test_only_a_jump_to_its_own_start_makes_a_block_a_loop():
    body = ["fmla v0.4s, v1.4s, v2.4s", "subs x0, x0, #1"]
    assert cycles.loops_on_itself([*body, "b.ne #-8"])
    assert cycles.loops_on_itself([*body, "cbnz x0, #-8"])
    assert not cycles.loops_on_itself([*body, "b.ne #-12"])
    assert not cycles.loops_on_itself([*body, "bl #-8"])


def test_ncnn_layers_get_their_kinds_and_outputs_their_order(tmp_path):
    (tmp_path / "model.param").write_text(
        "7767517\n7 10\nInput image 0 1 image\nSplit s 1 2 image a b\nPooling p 1 1 a c 0=1 4=1\n"
        "InnerProduct f 1 1 c d 0=8\nBinaryOp m 2 1 b d e 0=2\n"
        "Convolution k 1 1 e g 0=8 1=3 3=2 8=2\nSlice t 1 3 g level_10 level_2 z -23300=3,4,2,2\n"
    )
    layers = ncnn_param.read_layers(tmp_path / "model.param")
    kinds = ["Input", "Split", *["squeeze-excite"] * 3, "Convolution 3x3/2 int8", "Slice"]
    assert ncnn_param.kinds_of(layers) == kinds
    assert ncnn_param.output_names(layers) == ["level_2", "level_10"]


def test_an_onnx_node_gets_the_segments_between_its_readings_of_the_clock():
    segments = {time: Work(time) for time in (1000, 1098, 1150, 1297, 1400)}
    node = {"cat": "Node", "name": "a_kernel_time", "ts": 100, "dur": 200}
    events = [node | {"args": {"op_name": "Conv"}}, {"cat": "Session", "name": "model_run"}]
    assert onnx_layers(events, 1000, segments) == [Layer("Conv", "a", Work(1098 + 1150))]


def test_the_self_test_is_judged_on_the_outputs_that_the_board_gave():
    network = open_export(STORED, 1, runtime="onnxruntime")
    manifest, image = network.manifest, exports.self_test_input(network.manifest)
    np.testing.assert_array_equal(image[0], pattern(manifest.card.size))
    boxes, scores = network.session(image)
    assert exports.self_test_fault(manifest, [boxes, scores]) is None
    assert "is missing" in exports.self_test_fault(manifest, [boxes + 9, scores])
    scores[0, 0, 0] = np.nan
    assert "NaN" in exports.self_test_fault(manifest, [boxes, scores])


def test_what_is_kept_follows_content_and_never_a_failure(tmp_path, monkeypatch):
    monkeypatch.setenv("PPDETECTORS_CACHE", str(tmp_path))
    source, made = tmp_path / "source", []
    source.write_text("a")
    with pytest.raises(ZeroDivisionError):
        made_once("thing", [source], lambda _: 1 / 0)
    for text in "aaba":
        source.write_text(text)
        made_once("thing", [source], lambda _: made.append(source.read_text()))
    assert made == ["a", "b"]


def test_a_report_has_the_ratio_and_the_kinds_of_both_sides():
    def count(kind, millions, fault):
        work = Work(millions * 10**6, millions * 5e5)
        return Count("m", "ncnn", "fp32", "pi4", work, [Layer(kind, "x", work)], {}, fault)

    text = tables.report(count("Crop", 3, "no box"), count("Slice", 4, None), False, False)
    rows = [line.split() for line in text.splitlines()]
    assert ["Total", "3.00", "1.50", "4.00", "2.00", "0.750", "0.750"] in rows
    assert rows[-2:] == [["Crop", "3.00", "1.50"], ["Slice", "4.00", "2.00"]]
    assert "FAILED: no box" in text


def test_a_board_hides_the_caches_and_features_that_it_lacks():
    files = BOARDS["pi4"].system_files()
    assert files["sys/devices/system/cpu/cpu3/cache/index3/size"] == "0K\n"
    assert "asimdhp" not in files["proc/cpuinfo"]
    assert "asimdhp" in BOARDS["pi5"].system_files()["proc/cpuinfo"]


def test_mistakes_are_named(tmp_path):
    with pytest.raises(UserError, match="is not an export"):
        exports.count_export(tmp_path, "pi4")
    with pytest.raises(UserError, match="no board 'pi3'"):
        exports.count_export(STORED, "pi3")
    with pytest.raises(UserError, match="needs --lite"):
        lite_runner(None)
    with pytest.raises(UserError, match="libpaddle_light_api_shared"):
        lite_runner(tmp_path)


def test_prices_are_recovered_from_layers_without_what_counting_them_alone_adds():
    prices, on = Prices.shipped("ncnn-fp32"), KERNELS["ncnn-fp32"]
    graph = numbered(prices.target.lowered(probes.drawn()[0]))
    layers = []
    for node in graph.nodes[1:]:
        *own, share = work_of_node(on, graph, node)
        amount = sum(3 * n for work in own for n in work.units.values())
        layers.append(Layer("", f"Any {node.layer}_0", Work(amount + 500)))
        layers += [Layer("", f"Split {node.layer}_0", Work(3 + 500))] * share.units["calls"]
    total = Work(sum(layer.work.instructions - 500 for layer in layers))
    samples = samples_of(on, graph, Profile(total, layers, {}))
    fitted = fit(list(samples.values()))
    assert fitted["1x1"]["steps of 12"] == pytest.approx(3, 0.01)
    whole = samples["whole"].amounts.items()
    priced = sum(n * fitted[kernel][unit] for (kernel, unit), n in whole)
    assert priced == pytest.approx(total.instructions, 1e-3)
    with pytest.raises(UserError, match="did not run the layers that were expected"):
        samples_of(on, graph, Profile(total, layers[1:], {}))
