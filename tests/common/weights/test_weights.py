import http.server
import os
import pickle
import threading
from dataclasses import replace

import numpy as np
import paddle
import pytest

import picodet
import ppyolo
from ppcommon.errors import UserError
from ppcommon.runtime.card import Card
from ppcommon.weights.checkpoint import Checkpoint, read_checkpoint
from ppcommon.weights.pdparams import read_arrays
from ppcommon.weights.starting import start_from, starting_point
from tests.reference import official_weights
from tests.samples import QUICK

S = "picodet-s-320"


@pytest.fixture(scope="module")
def official():
    return official_weights("picodet_s_320_coco.tsv")


def pickled(path, content, protocol=2):
    path.write_bytes(pickle.dumps(content, protocol))
    return path


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_pickled_arrays_of_every_protocol(tmp_path, protocol):
    arrays = {
        "a": np.arange(6, dtype=">f4").reshape(2, 3),
        "b": np.asfortranarray(np.arange(6.0).reshape(2, 3)),
    }
    read = read_arrays(
        pickled(
            tmp_path / "w.pdparams", arrays | {"StructuredToParameterName@@": {"a": "x"}}, protocol
        )
    )
    assert {name: array.tolist() for name, array in read.items()} == {
        key: [[0, 1, 2], [3, 4, 5]] for key in "ab"
    }


def test_a_file_that_paddle_saved(tmp_path):
    layer = paddle.nn.BatchNorm2D(3)
    paddle.save(layer.state_dict(), str(tmp_path / "w.pdparams"))
    assert read_arrays(tmp_path / "w.pdparams")["_variance"].tolist() == [1, 1, 1]


def test_a_pickle_runs_nothing(tmp_path):
    class Program:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for content in (Program(), np.array([None, 1], object), "text"):
        with pytest.raises(UserError, match="not a file of Paddle weights"):
            read_arrays(pickled(tmp_path / "w.pdparams", {"a": content}))
    assert not (tmp_path / "ran").exists()


def test_every_key_is_accounted_for(official, tmp_path):
    out, stem = tmp_path / "out.safetensors", "backbone._conv1._conv.weight"
    for content, model, message in [
        (official | {"neck.extra.weight": official[stem]}, S, "1 unknown"),
        ({name: array for name, array in official.items() if name != stem}, S, "1 missing"),
        (official, "picodet-m-320", "another architecture"),
    ]:
        with pytest.raises(UserError, match=message):
            picodet.import_weights(pickled(tmp_path / "w.pdparams", content), model, out)
    assert not out.exists()
    card = picodet.load(picodet.import_weights(tmp_path / "w.pdparams", S, out)).card
    assert (card.classes[-1], card.category_ids[-1]) == ("toothbrush", 90)


def test_class_names_are_never_made_up(official, tmp_path):
    two = {name: array[78:] if "head_cls" in name else array for name, array in official.items()}
    file, out = pickled(tmp_path / "w.pdparams", two), tmp_path / "out.safetensors"
    with pytest.raises(UserError, match="--classes"):
        picodet.import_weights(file, S, out)
    assert picodet.load(picodet.import_weights(file, S, out, ["fire", "smoke"])).classes == (
        "fire",
        "smoke",
    )


@pytest.mark.parametrize(
    ("package", "model", "table"),
    [
        (picodet, S, "picodet_s_320_coco.tsv"),
        (ppyolo, "ppyolo-r50vd-dcn-320", "ppyolo_r50vd_dcn_1x_coco.tsv"),
    ],
    ids=["picodet", "ppyolo"],
)
def test_an_imagenet_file_starts_the_backbone(package, model, table, tmp_path):
    backbone = {
        n[9:]: a
        for n, a in official_weights(table).items()
        if n.startswith("backbone.") and "offset" not in n
    }
    file = pickled(tmp_path / "w.pdparams", backbone | {"fc.weight": np.ones((8, 1000), "f4")}, 4)
    out = package.import_weights(file, model, tmp_path / "backbone.safetensors")
    network = package.FAMILY.build(package.FAMILY.config(model), 1)
    start_from(network, ["a"], read_checkpoint(out, package.FAMILY), "it")
    np.testing.assert_array_equal(network.parameters()[0].numpy(), next(iter(backbone.values())))
    with pytest.raises(UserError, match="only a backbone"):
        package.load(out)


def test_fine_tuning_keeps_box_rows_and_classes_of_the_same_name(official, tmp_path):
    config = picodet.FAMILY.config(S)
    start = starting_point(
        str(pickled(tmp_path / "w.pdparams", official)), picodet.FAMILY, S, config
    )
    model = picodet.FAMILY.build(config, 2)
    start_from(model, ["unicorn", "car"], start, "it")
    ours, theirs = model.arrays()["head.outputs.1.weight"], official["head.head_cls1.weight"]
    np.testing.assert_array_equal(ours[1:], theirs[[2, *range(80, 112)]])
    assert ours[0].std() < 0.02


@pytest.mark.parametrize("model", [S, "picodet-v2-xs-320"])
def test_heads_are_matched_by_stride(model):
    def built(strides):
        config = picodet.FAMILY.config(model, {"head.strides": strides})
        return picodet.FAMILY.build(config, 1), config

    (source, config), (target, _) = built([16, 32]), built([8, 32, 64])
    fresh = target.arrays()
    card = Card.of("picodet", model, ["a"], config)
    start_from(target, ["a"], Checkpoint(card, config, source.arrays()), "it")

    pixels = paddle.uniform([1, 128, 128, 3], min=0, max=255)
    theirs, ours = ({level.stride: level.raw for level in m(pixels)} for m in (source, target))
    assert {stride: raw.shape[1] for stride, raw in ours.items()} == {8: 16, 32: 4, 64: 2}
    np.testing.assert_array_equal(ours[32], theirs[32])
    for name in ("head.outputs.0.weight", "head.outputs.2.weight"):
        np.testing.assert_array_equal(target.arrays()[name], fresh[name])


def test_wrong_weights_are_an_error_and_never_a_random_start(few_shapes, trained, tmp_path):
    cut = tmp_path / "cut.safetensors"
    cut.write_bytes(trained.best.read_bytes()[:-100])
    for weights, message in [
        ("typo.pdparams", "no such file"),
        (cut, "cut short"),
        (trained.best, "another architecture"),
    ]:
        with pytest.raises(UserError, match=message):
            picodet.train(few_shapes, "picodet-m-320", weights=weights, out=tmp_path / "run")
    with pytest.raises(UserError, match="Use the `picodet` command"):
        ppyolo.load(trained.best)


@pytest.fixture
def server(official, tmp_path, monkeypatch):
    monkeypatch.setenv("PPDETECTORS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    body, requests = pickle.dumps(official), []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            content = b"<html>Sign in</html>" if self.path == "/portal" else body
            self.send_response(404 if self.path == "/missing" else 200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write({"/cut": content[:1000], "/missing": b""}.get(self.path, content))

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{httpd.server_port}", requests
        httpd.shutdown()


def test_a_name_downloads_its_weights_once(server, monkeypatch):
    address, requests = server
    config = picodet.FAMILY.config(S)
    local = replace(config, official=replace(config.official, weights=f"{address}/s.pdparams"))
    monkeypatch.setattr(type(picodet.FAMILY), "config", lambda *_: local)
    assert picodet.load(S).classes[0] == picodet.load(S).classes[0] == "person"
    assert requests == ["/s.pdparams"]


@pytest.mark.parametrize("path", ["/missing", "/cut", "/portal"])
def test_a_failed_download_gives_the_url_and_the_choices(server, path, few_shapes, tmp_path):
    url = server[0] + path
    with pytest.raises(UserError, match=f"(?s){url}.*--weights FILE.*--weights none"):
        picodet.train(
            few_shapes,
            out=tmp_path / "run",
            **QUICK | {"weights": None, "set": {"official.weights": url}},
        )
    assert not [file for file in (tmp_path / "cache/weights").iterdir() if file.suffix != ".lock"]
