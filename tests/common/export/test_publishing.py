import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ppcommon.errors import UserError
from ppcommon.export import publishing
from ppcommon.runtime.exports import find_export

NAMES = {
    "onnx": ["model.onnx", "model.onnx.json"],
    "ncnn": ["model.param", "model.bin", "model.param.json"],
    "lite": ["model.nb", "model.nb.json"],
}


def publish(folder, format_name, model):
    """Each file holds its model's name."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        for name in NAMES[format_name]:
            Path(scratch, name).write_text(model)
        return publishing.publish(Path(scratch, NAMES[format_name][0]), folder, format_name, model)


def contents(folder):
    return {file.name: file.read_text() for file in folder.glob("[!.]*")}


def test_one_models_formats_gather_and_another_model_displaces_them_all(tmp_path):
    out = tmp_path / "out"
    for format_name in ("onnx", "ncnn", "onnx"):
        publish(out, format_name, "old")
    assert contents(out) == dict.fromkeys(NAMES["onnx"] + NAMES["ncnn"], "old")
    (out / "model.txt").write_text("notes")
    assert publish(out, "lite", "new") == find_export(out) == out / "model.nb"
    assert contents(out) == dict.fromkeys(NAMES["lite"], "new") | {"model.txt": "notes"}


@pytest.mark.parametrize("name", ["model.param.json", "model.onnx", "model.nb"])
def test_a_users_file_that_would_go_or_be_loaded_stops_it_all(name, tmp_path):
    out = tmp_path / "out"
    publish(out, "ncnn", "old")
    (out / name).write_text("mine")
    before = contents(out)
    with pytest.raises(UserError, match="will not be replaced"):
        publish(out, "lite", "new")
    assert contents(out) == before


def test_exports_at_once_leave_one_model(tmp_path):
    out = tmp_path / "out"
    with ThreadPoolExecutor(6) as pool:
        jobs = [pool.submit(publish, out, f, model) for model in "abcd" for f in NAMES]
        assert all(job.result() for job in jobs)
    found = contents(out)
    assert len(set(found.values())) == 1
    assert all(len({name in found for name in names}) == 1 for names in NAMES.values())


@pytest.mark.parametrize("moves", range(3))
def test_a_kill_leaves_no_export_half_there_and_the_next_one_works(moves, tmp_path, monkeypatch):
    out, left, move = tmp_path / "out", iter(range(moves)), publishing.move_into_place
    publish(out, "onnx", "old")

    def dying(*paths):
        if next(left, None) is None:
            raise KeyboardInterrupt
        move(*paths)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(publishing, "move_into_place", dying)
        publish(out, "ncnn", "new")
    assert find_export(out) is None
    publish(out, "ncnn", "newer")
    assert contents(out) == dict.fromkeys(NAMES["ncnn"], "newer")
