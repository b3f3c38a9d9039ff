import inspect
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest

import picodet
import ppyolo
from picodet.nas.arguments import SEARCH_COMMANDS
from picodet.nas.settings import SearchSettings
from ppcommon.cli.commands import COMMANDS
from ppcommon.inference.options import PredictOptions
from ppcommon.options import declared
from ppcommon.training.settings import TrainSettings, resumed_settings
from tests.samples import QUICK

pytestmark = pytest.mark.usefixtures("two_threads")

ROOT = Path(__file__).parents[3]
MODEL, PICTURE = ROOT / "tests/stored/version-1.onnx", ROOT / "tests/stored/shapes.png"


@pytest.fixture(scope="module")
def stored():
    return picodet.load(MODEL, threads=1, runtime="onnxruntime")


@pytest.mark.parametrize(
    ("name", "positional", "wrong", "nearest"),
    [
        ("train", "data model", "epoch", "epochs"),
        ("load", "model", "thread", "threads"),
        ("check", "data images size", "sizes", "size"),
        ("import_weights", "file model out classes", "clases", "classes"),
        ("bench", "models picture runs", "run", "runs"),
        ("search", "data budget", "candidate", "candidates"),
        ("probes", "data out format precision", "spaces", "space"),
        ("latency", "folder threads runtime", "runtimes", "runtime"),
        ("pretrain", "data model", "batches", "batch"),
        ("predict", "source threshold", "treshold", "threshold"),
        ("stream", "sources threshold", "tiles", "tile"),
        ("evaluate", "data split images", "splits", "split"),
        ("export", "format out data precision", "maxdrop", "max_drop"),
    ],
)
def test_a_call_has_a_signature_and_names_the_nearest_keyword(
    name, positional, wrong, nearest, stored
):
    call = getattr(picodet, name, None) or getattr(stored, name)
    parameters = inspect.signature(call).parameters.values()
    assert [p.name for p in parameters if p.kind != p.KEYWORD_ONLY] == positional.split()
    with pytest.raises(picodet.UserError, match=f"no option '{wrong}'. Did you mean '{nearest}'"):
        call("something", **{wrong: 1})


@pytest.mark.parametrize("name", ["predict", "stream"])
def test_the_written_out_signatures_follow_their_declaration(name, stored):
    written = dict(inspect.signature(getattr(stored, name)).parameters)
    for own in ("source", "sources", "on_error", "labels", "every", "out"):
        written.pop(own, None)
    assert [(p.name, p.annotation, p.default) for p in written.values()] == [
        (key, each.parameter.annotation, each.parameter.default)
        for key, each in declared(PredictOptions).items()
    ]


def test_values_are_checked_and_numpys_are_taken(stored):
    expected = stored.predict(PICTURE, 0.25, classes=["disc"])
    found = stored.predict(PICTURE, np.float32(0.25), classes=expected.labels[:1])
    assert len(found) and found.to_dict() == expected.to_dict()
    assert picodet.load(model=MODEL, threads=np.int64(1), device=None).threads == 1
    for options, message in [
        ({"epochs": "many"}, "epochs cannot be 'many'"),
        ({"recipe": "papers"}, "Did you mean 'paper'"),
        ({"callbacks": print}, "list of functions"),
        ({"out": object()}, "out cannot be"),
    ]:
        with pytest.raises(picodet.UserError, match=message):
            picodet.train("nowhere", **options)


def test_mypy_checks_a_users_program(tmp_path):
    program = """
from pathlib import Path
import picodet, ppyolo
def stop(epoch: picodet.Epoch) -> bool: return epoch.number > 2
run: ppyolo.Run = ppyolo.train(Path("d"), "m", epochs=3, out=Path("o"), callbacks=[stop])
detector: picodet.Detector = picodet.load(model=run.best, threads=1)
found: picodet.Detections = detector.predict("a.jpg", 0.3, classes=["a"], agnostic=True, tile=64)
several: list[picodet.Detections] = detector.predict(["a"], classes="a", agnostic=True, tile=64)
scores: picodet.Evaluation = detector.evaluate("d", "val", judge="pycocotools")
path: Path = detector.export("onnx", "out", "d", precision="int8")
written: picodet.PreLabels = detector.predict("d", labels="voc", out="o")
for found in detector.stream(name for name in "ab"): found.boxes
picodet.search("d", "8ms", space="paper", epochs=2).best.exists()
picodet.train("d", epoch=3)  # wrong
picodet.train("d", epochs="3")  # wrong
detector.export("onnx", precision="int4")  # wrong
detector.predict("a.jpg", tiles=3)  # wrong
picodet.load("m").nothing  # wrong
picodet.nothing  # wrong
"""
    (tmp_path / "program.py").write_text(program)
    line = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "program.py"]
    output = subprocess.run(line, cwd=ROOT, capture_output=True, text=True).stdout
    faulted = {int(row.split(":")[1]) for row in output.splitlines() if ": error:" in row}
    assert faulted == {n for n, row in enumerate(program.split("\n"), 1) if "# wrong" in row}, (
        output
    )


@pytest.mark.parametrize("package", [picodet, ppyolo])
def test_the_public_names_need_no_paddle(package):
    program = (
        f"import sys; sys.modules['paddle'] = None; from {package.__name__} import *; "
        "print(__version__, *(kind.__name__ for kind in (Detector, Detections, Run, Evaluation)))"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output == f"{metadata.version('ppdetectors')} Detector Detections Run Evaluation\n"


def test_the_version_and_each_commands_help(command, capfd):
    with pytest.raises(SystemExit, match="0"):
        command("--version", family="ppyolo")
    assert capfd.readouterr().out == f"ppyolo {ppyolo.__version__}\n"
    for each in COMMANDS + SEARCH_COMMANDS:
        with pytest.raises(SystemExit, match="0"):
            command(each.name, "--help")
        shown = "".join(capfd.readouterr().out.split())
        options = [field.option for kind in each.kinds for field in declared(kind).values()]
        assert all("".join(option.help.split()) in shown for option in options if option)


def test_what_a_resumed_run_may_change():
    began = {"epochs": 5, "seed": 3, "size": 64, "set": {"a": 1}, "weights": "none"}
    began |= {"threads": 2, "minutes": 1, "patience": 4, "val": "old"}
    given = {"size": "64", "set": {"a": "1"}, "weights": "other", "threads": 1, "val": "new"}
    assert resumed_settings(TrainSettings, given, began) == TrainSettings(
        epochs=5, seed=3, size=64, set={"a": 1}, weights="none", threads=1, patience=4, val="new"
    )
    for change in ({"seed": 0}, {"set": {"a": 2}}, {"strategy": "random"}):
        with pytest.raises(picodet.UserError, match=f"began with {next(iter(change))}"):
            resumed_settings(SearchSettings, change, began)


def test_a_callback_stops_the_run(few_shapes, tmp_path):
    options = QUICK | {"epochs": 5, "threads": 1}
    run = picodet.train(few_shapes, out=tmp_path, callbacks=[lambda e: e.number == 2], **options)
    assert isinstance(run, picodet.Run) and [epoch.number for epoch in run.history] == [1, 2]


def test_bench_is_a_call():
    [timing] = picodet.bench(MODEL, runs=2, threads=1, runtime="onnxruntime")
    assert (timing.model, timing.runtime, timing.threads) == (str(MODEL), "onnxruntime", 1)
    assert timing.milliseconds["total"].keys() == {"median", "p95"}
