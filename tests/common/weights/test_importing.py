"""`import` with no options: what it works out, and what it refuses to guess."""

import json
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import paddle
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import picodet
import ppyolo
from ppcommon.errors import UserError
from ppcommon.layers.model import PIXEL_MEAN, PIXEL_STD
from ppcommon.options import checked
from ppcommon.training.history import Run
from ppcommon.training.job import detection_job
from ppcommon.training.settings import TrainSettings
from ppcommon.weights.beside import Beside
from ppcommon.weights.checkpoint import read_checkpoint
from ppcommon.weights.exported.pdiparams import parse_pdiparams
from ppcommon.weights.exported.reading import read_export
from ppcommon.weights.foreign import Foreign, weights_at
from ppcommon.weights.importing import coco_classes, converted
from ppcommon.weights.kernels import kernels_of
from ppcommon.weights.recognising import Architecture
from tests.foreign import distinct_arrays, write_export
from tests.reference import ORACLE, official_weights
from tests.samples import SMALL, save_text

STORED = Path(__file__).parents[2] / "stored"
NAMES = ["fire", "no", "007"]
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 4078620\n"
NARROW = {"neck.width": 24, "head.depth": 1}
OWN_ANCHORS = [[10 * n, 7 * n] for n in range(1, 10)]
EXPORTS = {
    "esnet": ("picodet-s-320", SMALL | {"backbone.ratios": [0.5, 1, 0.75] * 4 + [1]}),
    "shufflenet": ("picodet-shufflenetv2-416", NARROW | {"backbone.activation": "leaky-0.01"}),
    "v2": ("picodet-v2-xs-320", NARROW),
    "tiny": ("ppyolo-tiny-320", {"head.anchors": OWN_ANCHORS, "head.iou_aware": True}),
    "small": ("ppyolo-mobilenetv3-small-320", {"backbone.scale": 0.35, "neck.coord_end": -0.5}),
    "two levels": (
        "ppyolo-mobilenetv3-large-320",
        {"backbone.scale": 0.25, "neck.spp": False, "head.grid_sensitive": False},
    ),
}


def package_of(model):
    return picodet if model.startswith("picodet") else ppyolo


def built(model, changes, classes=3):
    family = package_of(model).FAMILY
    return family.build(family.config(model, changes | {"size": "64x96"}), classes)


def imported(package, path, **options):
    out = package.import_weights(path, out=path.parent / f"{path.name}.safetensors", **options)
    checkpoint = read_checkpoint(out, package.FAMILY)
    out.unlink()
    return checkpoint


def infer_cfg(folder, names=NAMES, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)):
    steps = [
        {"type": "Resize", "target_size": [128, 160], "keep_ratio": False, "interp": 1},
        {"type": "NormalizeImage", "is_scale": True, "mean": list(mean), "std": list(std)},
        {"type": "Permute"},
    ]
    save_text(folder / "infer_cfg.yml", yaml.dump({"Preprocess": steps, "label_list": names}))


@pytest.fixture(scope="module")
def small():
    model = built("picodet-s-320", SMALL)
    distinct_arrays(model)
    return model


@pytest.fixture(scope="module")
def first_export(small, tmp_path_factory):
    return write_export(small, tmp_path_factory.mktemp("export"))


@pytest.fixture
def export(first_export, tmp_path):
    folder = Path(shutil.copytree(first_export, tmp_path / "export"))
    infer_cfg(folder)
    return folder


@pytest.fixture(scope="module")
def official():
    return {
        name: official_weights(f"{name}.tsv")
        for name in ("picodet_s_320_coco", "ppyolo_tiny_650e_coco")
    }


@pytest.fixture
def pico(official, tmp_path):
    """A user's PicoDet-S of three classes."""
    arrays = official["picodet_s_320_coco"]
    three = {name: array[77:] if "head_cls" in name else array for name, array in arrays.items()}
    (tmp_path / "run").mkdir()
    (tmp_path / "run/best_model.pdparams").write_bytes(pickle.dumps(three))
    return tmp_path / "run"


@pytest.fixture
def tiny(official, tmp_path):
    """A user's PP-YOLO Tiny, of three classes or of two with IoU Aware."""
    arrays = official["ppyolo_tiny_650e_coco"]
    three = {name: array[:24] if "yolo_output" in name else array for name, array in arrays.items()}
    (tmp_path / "run").mkdir()
    (tmp_path / "run/model.pdparams").write_bytes(pickle.dumps(three))
    return tmp_path / "run"


@pytest.mark.parametrize("table", sorted(ORACLE.glob("keys/*.tsv")), ids=lambda table: table.stem)
def test_every_official_detector_is_recognised_by_its_shapes(table):
    family = package_of(table.stem).FAMILY
    rows = (line.split("\t") for line in table.read_text().splitlines())
    arrays = {name: np.zeros([*map(int, shape.split("x"))], np.float32) for name, shape in rows}
    foreign = Foreign(table.with_name("model.pdparams"), converted(arrays, family))
    _, config = Architecture.of(foreign, family).nearest()
    assert Path(config.official.weights).stem == table.stem


@settings(max_examples=8)
@given(
    st.sampled_from(["esnet", "lcnet", "mobilenet-v3", "shufflenet-v2"]),
    st.sampled_from([0.35, 0.5, 1.0]),
    st.sampled_from([("csp-pan", 3), ("csp-pan", 4), ("lc-pan", 4), ("plain", 3)]),
    st.sampled_from([16, 48, 88]),
    st.integers(1, 3),
    st.booleans(),
    st.sampled_from([1, 16, 32, 160]),
)
def test_any_picodet_is_recognised(backbone, scale, neck, width, depth, aligned, classes):
    changes = {
        "backbone": {"kind": backbone, "scale": scale},
        "neck": {"kind": neck[0], "levels": neck[1], "width": width},
        "head": {"depth": depth, "aligned": aligned},
    }
    kernels = kernels_of(built("picodet-s-320", changes, classes).state_dict())
    again = built("picodet-s-320", picodet.FAMILY.recognise(kernels), classes)
    assert kernels_of(again.state_dict()) == kernels


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(EXPORTS)))
def test_an_export_comes_back_whole(seed, kind, tmp_path):
    name, changes = EXPORTS[kind]
    model = built(name, changes, classes=32)  # as many as a PicoDet has box channels
    arrays, names = distinct_arrays(model), [f"class {n}" for n in range(32)]
    infer_cfg(write_export(model, tmp_path / "export", seed), names)
    found = imported(package_of(name), tmp_path / "export")
    assert found.weights.keys() == arrays.keys()
    assert [name for name in arrays if not np.array_equal(found.weights[name], arrays[name])] == []
    ours, theirs = found.config, model.config
    assert (ours.neck, ours.head) == (theirs.neck, theirs.head)
    assert kind == "esnet" or ours.backbone == theirs.backbone  # several ratios give one width
    card = found.card
    assert (list(card.classes), card.size, card.interpolation) == (names, (64, 96), "bilinear")
    assert (card.nms.method, card.nms.iou) == ("greedy", 0.55) and card.nms.score < 0.3


def test_the_command_imports_a_folder_that_then_runs_and_trains(export, command, few_shapes):
    status, _, errors = command("predict", export, STORED / "shapes.png")
    assert status == 2 and f"picodet import {export} --out" in errors
    assert command("import", export, "--out", "a.safetensors")[:2] == (0, "a.safetensors\n")
    assert picodet.load("a.safetensors").classes == tuple(NAMES)
    assert command("import", export)[0] == 2
    job = detection_job(picodet.FAMILY, few_shapes, TrainSettings(weights=str(export)), None)
    assert job.config.neck.width == 32 and job.start.card.classes == tuple(NAMES)


def test_paddle_3s_json_is_read(tmp_path):
    layers = paddle.nn.Conv2D(3, 4, 3, 2, 1, bias_attr=False), paddle.nn.BatchNorm2D(4)
    network = paddle.nn.Sequential(*layers, paddle.nn.LeakyReLU(0.1), paddle.nn.Conv2D(4, 6, 1))
    for tensor in network.state_dict().values():
        tensor.set_value(paddle.rand(tensor.shape))
    network.eval()
    paddle.jit.save(
        network, str(tmp_path / "inference"), [paddle.static.InputSpec([-1, 3, 32, 64])]
    )
    program, found = read_export(weights_at(tmp_path))
    assert list(program.fed.values()) == [(-1, 3, 32, 64)]
    links = [(link.stride, link.activation, set(link.sources)) for link in found.wiring.values()]
    assert links == [(2, "leaky 0.1", set()), (1, "linear", {"0000"})]
    ours = ["0000.weight", *(f"0000.norm.{p}" for p in ("weight", "bias", "mean", "variance"))]
    for name, tensor in zip(
        [*ours, "0001.weight", "0001.bias"], network.state_dict().values(), strict=True
    ):
        np.testing.assert_array_equal(found.weights[name], tensor.numpy())


@pytest.mark.parametrize("order", ["abc", "cab"])
def test_arrays_are_in_the_order_of_their_names_or_of_the_graph(order):
    stored = {"c": (3,), "a": (1,), "b": (2,)}
    tensors = (paddle.full(stored[name], ord(name), "float32") for name in order)
    data = b"".join(paddle.base.core.save_dense_tensor_to_memory(t.get_tensor()) for t in tensors)
    assert {k: chr(int(v[0])) for k, v in parse_pdiparams(data, stored).items()} == {
        k: k for k in "abc"
    }
    with pytest.raises(ValueError, match="not the 3 that the graph"):
        parse_pdiparams(data, stored | {"a": (4,)})


@pytest.mark.parametrize("inside", [False, True])
def test_other_standardising_gives_the_same_first_map(inside, small, tmp_path):
    mean, std = np.array([0.5, 0.1, 0]), np.array([0.5, 1, 2])
    folder = write_export(
        small, tmp_path / "e", standardising=inside and (1 / 255 / std, -mean / std)
    )
    infer_cfg(folder, **({} if inside else {"mean": mean.tolist(), "std": std.tolist()}))
    pixels = np.random.default_rng(0).uniform(0, 255, (3, 3, 3))

    def first(weights, standardised):
        y = np.einsum("oihw,hwi->o", weights["backbone.stem.weight"], standardised)
        return y - weights["backbone.stem.norm.mean"]

    np.testing.assert_allclose(
        first(imported(picodet, folder).weights, (pixels - PIXEL_MEAN) / PIXEL_STD),
        first(small.arrays(), (pixels / 255 - mean) / std),
        atol=1e-5,
    )


@pytest.mark.parametrize(
    ("swapped", "message"),
    [
        ({"hard_swish": "relu6"}, "convolution 2 takes relu6"),
        ({"hard_swish": "relu"}, r"convolution 1 \(24×3×3×3, relu\) has no match"),
        ({"batch_norm": "affine_channel"}, "has no BatchNorm"),
        ({"nearest_interp_v2": "dequantize_linear"}, "is quantised"),
    ],
)
def test_a_graph_that_computes_something_else_is_refused(swapped, message, small, tmp_path):
    with pytest.raises(UserError, match=message):
        imported(picodet, write_export(small, tmp_path / "e", swapped=swapped), classes=NAMES)


def test_the_wrong_model_or_family_is_refused(export, pico):
    with pytest.raises(UserError, match="another architecture"):
        imported(picodet, export, model="picodet-s-320")
    for folder in (export, pico):
        with pytest.raises(UserError, match=r"picodet model, use that command.*--model"):
            imported(ppyolo, folder)


@pytest.mark.parametrize("file", ["model.pdmodel", "model.pdiparams"])
def test_a_damaged_export_is_named(file, export):
    whole = (export / file).read_bytes()
    for content in (whole[: len(whole) // 2], b"<html>Sign in</html>" * 9, b""):
        (export / file).write_bytes(content)
        with pytest.raises(UserError, match=file):
            imported(picodet, export)
    (export / file).unlink()
    with pytest.raises(UserError, match=file):
        imported(picodet, export)


def test_names_of_the_wrong_length_are_never_cut_to_fit(export):
    infer_cfg(export, list(coco_classes()))
    with pytest.raises(UserError, match=r"3 classes.*infer_cfg.yml has 80 names.*--classes"):
        imported(picodet, export)
    assert imported(picodet, export, classes=list("abc")).card.classes == tuple("abc")
    save_text(export / "label_list.txt", "\n".join(NAMES))
    assert imported(picodet, export).card.classes == tuple(NAMES)


def test_a_name_that_would_break_a_list_of_names_is_refused(export):
    infer_cfg(export, ["a", "b\nc", "d"])
    with pytest.raises(UserError, match="control character"):
        imported(picodet, export)


def test_yaml_beside_weights_may_merge_and_repeat_keys_but_not_explode(tmp_path):
    def size():
        beside = Beside(tmp_path / "model.pdparams", "", 3)
        return beside.stated("sizes", lambda each: each.get(int, "Resize.target_size")).value

    text = "a: 1\na: 2\nusual: &usual !Tag {target_size: 416}\nResize: {<<: *usual}"
    save_text(tmp_path / "model.yml", text)
    assert size() == 416
    save_text(tmp_path / "model.yml", f"a: &a [{'1,' * 1100}]\nanchor_masks: [{'*a,' * 1100}]")
    with pytest.raises(UserError, match="aliases expand"):
        size()


def test_a_graph_of_too_many_ops_is_refused(tmp_path):
    ops = [{"#": "1.relu", "I": [], "O": [], "A": []}] * 10_001
    graph = json.dumps({"program": {"regions": [{"blocks": [{"ops": ops}]}]}})
    with pytest.raises(UserError, match="over 10,000 ops"):
        read_export(save_text(tmp_path / "model.json", graph))


def test_a_config_gives_size_nms_and_its_data_sets_names(pico):
    reader = "EvalReader:\n  sample_transforms:\n  - Decode: {}\n  - Resize: {target_size: [%d, %d], interp: 2}\n"
    save_text(pico / "reader.yml", reader % (320, 320))
    mine = "_BASE_: [reader.yml]\narchitecture: PicoDet\nnum_classes: 3\nPicoHead: {nms: {nms_threshold: 0.5}}\n"
    data = "TrainDataset: !COCODataSet {dataset_dir: data, anno_path: train.json}\n"
    save_text(pico / "mine.yml", mine + data + reader % (416, 416))
    save_text(pico / "for_coco.yml", "num_classes: 80\n" + reader % (640, 640))
    save_text(pico / "for_yolo.yml", "architecture: YOLOv3\n" + reader % (608, 608))
    categories = [{"id": 9 - n, "name": name} for n, name in enumerate(NAMES)]
    save_text(pico.parent / "data/train.json", json.dumps({"categories": categories}))
    card = imported(picodet, pico).card
    assert (card.model, card.size, card.classes) == ("picodet-s-416", (416, 416), tuple(NAMES))
    assert (card.nms.iou, card.interpolation) == (0.5, "bicubic")
    assert imported(picodet, pico, model="picodet-s-320").card.size == (320, 320)
    save_text(pico / "also_mine.yml", reader % (192, 192))
    with pytest.raises(UserError, match="different sizes"):
        imported(picodet, pico)
    save_text(pico / "for_npus.yml", "PicoHead: {}\nCSPPAN: {act: relu6}")
    (pico / "mine.yml").rename(pico / "best_model.yml")
    assert imported(picodet, pico).card == card


@pytest.mark.parametrize("text", ["CSPPAN: {act: relu6}", "PicoHead: {cell_offset: 0}"])
def test_a_config_that_computes_something_else_is_refused(text, pico):
    save_text(pico / "best_model.yml", text)
    with pytest.raises(UserError, match=r"relu6|cell_offset"):
        imported(picodet, pico, classes=NAMES)


def test_bare_weights_say_what_is_assumed_and_what_must_be_given(pico, command):
    status, _, errors = command("import", pico, "--out", "a.safetensors")
    assert status == 2 and "has 3 classes" in errors and "--classes FILE" in errors
    save_text(Path("names.txt"), "\n".join(NAMES))
    status, _, errors = command("import", pico, "--out", "a.safetensors", "--classes", "names.txt")
    assert status == 0 and "320×320 is assumed" in errors


def test_anchors_and_iou_aware_are_never_guessed(tiny):
    with pytest.raises(UserError, match=r"anchors.*--model: ppyolo-tiny-320"):
        imported(ppyolo, tiny, classes=NAMES)
    with pytest.raises(UserError, match=r"3 classes, but 2 names.*head.iou_aware: true"):
        imported(ppyolo, tiny, model="ppyolo-tiny-320", classes=NAMES[:2])

    resize = {"Resize": {"target_size": (416, 416), "interp": "AREA", "keep_ratio": False}}
    paddlex = {
        "Model": "PPYOLOTiny",
        "Transforms": [resize],
        "_Attributes": {"labels": NAMES[:2], "num_classes": 2},
        "_init_params": {"anchors": np.array(OWN_ANCHORS), "use_iou_aware": True, "scale_x_y": 1.0},
    }
    save_text(tiny / "model.yml", yaml.dump(paddlex))
    found = imported(ppyolo, tiny)
    assert (found.card.model, found.card.classes) == ("ppyolo-tiny-416", ("fire", "no"))
    usual, anchors = ppyolo.FAMILY.config("ppyolo-tiny-416").head, tuple(map(tuple, OWN_ANCHORS))
    assert found.config.head == replace(
        usual, anchors=anchors, iou_aware=True, grid_sensitive=False
    )


@pytest.mark.parametrize(("classes", "end"), [(80, 1), (3, -0.5)])
def test_only_cocos_weights_are_taken_to_have_the_wide_coordinates(
    classes, end, few_shapes, tmp_path
):
    name, changes = "ppyolo-mobilenetv3-small-320", {"neck.spp": False}
    file, names = tmp_path / "w.npz", list(coco_classes())[:classes]
    arrays = built(name, changes, classes).arrays()
    for layer in [key.removesuffix("position") for key in arrays if key.endswith("position")]:
        both = [arrays[f"{layer}weight"], arrays.pop(f"{layer}position")]  # as upstream has them
        arrays[f"{layer}weight"] = np.concatenate(both, axis=1)
    np.savez(file, **arrays)
    job = detection_job(
        ppyolo.FAMILY, few_shapes, TrainSettings(model=name, weights=str(file), set=changes), None
    )
    assert job.config.neck.coord_end == end
    own = save_text(tmp_path / "own.yml", f"base: {name}\nneck.spp: false")
    assert imported(ppyolo, file, model=own, classes=names).config.neck.coord_end == 1


@pytest.mark.parametrize(
    ("files", "meant"),
    [
        (["9.pdparams", "best_model.pdparams", "model_final.pdparams"], "best_model.pdparams"),
        (["epoch_1/model.pdparams", "best_model/model.pdparams"], "best_model/model.pdparams"),
        (["any/model.pdiparams", "any/model.pdmodel"], "any/model.pdmodel"),
        (["9.pdparams", "19.pdparams"], None),
    ],
)
def test_which_weights_a_folder_means(files, meant, tmp_path):
    for file in files:
        save_text(tmp_path / file, "")
    if meant:
        assert weights_at(tmp_path) == tmp_path / meant
    else:
        with pytest.raises(UserError, match="several models"):
            weights_at(tmp_path)


@pytest.mark.parametrize(
    "file",
    ["w.pdparams", "w.npz", "w.safetensors", "export/model.pdmodel", "export/model.pdiparams"],
)
def test_a_git_lfs_pointer_is_named(file, export, few_shapes, tmp_path):
    pointer = save_text(tmp_path / file, POINTER)
    for use in (
        lambda: imported(picodet, pointer),
        lambda: picodet.train(few_shapes, weights=pointer, out=tmp_path / "run"),
    ):
        with pytest.raises(UserError, match=f"{file} is a Git LFS pointer"):
            use()


@pytest.mark.parametrize("file", ["best.safetensors", "model.onnx", "w.pdparams"])
def test_a_git_lfs_pointer_is_named_as_a_model(file, tmp_path):
    with pytest.raises(UserError, match="Git LFS pointer"):
        picodet.load(save_text(tmp_path / file, POINTER))


def test_a_run_or_its_folder_stands_for_its_best_checkpoint(few_shapes, tmp_path):
    best = Path(shutil.copy(STORED / "version-1.safetensors", tmp_path / "best.safetensors"))
    stored = read_checkpoint(best, picodet.FAMILY)
    run = Run(tmp_path, best, tmp_path / "last.safetensors", 0, 0, [], {})
    assert picodet.load(run).card == picodet.load(tmp_path).card == stored.card
    for weights in (run, tmp_path):
        job = detection_job(
            picodet.FAMILY, few_shapes, checked(TrainSettings, {"weights": weights}), None
        )
        assert job.start.card == stored.card and job.config.backbone == stored.config.backbone
