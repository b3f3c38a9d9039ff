"""What Windows and macOS do otherwise, acted out on any system."""

import ast
import ntpath
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from ppcommon import systems
from ppcommon.data import listing
from ppcommon.errors import CannotWrite
from ppcommon.files import write_json
from ppcommon.runtime.media import walking
from ppcommon.training.history import Epoch, History
from ppcommon.training.journal import Journal
from tests.samples import save_text

pytestmark = pytest.mark.usefixtures("two_threads")

ROOT = Path(__file__).parents[2]


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(systems, "WINDOWS", True)
    monkeypatch.setattr(systems, "_PAUSES", (0, 0))
    for name in ("commonpath", "splitdrive"):
        monkeypatch.setattr(systems, name, getattr(ntpath, name))


def hold_open(monkeypatch, name, tries):
    """Replacing that file fails so many times."""
    left, replace = [tries], Path.replace

    def refusing(source, target):
        if target.name == name and left[0]:
            left[0] -= 1
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refusing)


def test_a_file_that_is_open_for_a_moment_is_still_replaced(windows, tmp_path, monkeypatch):
    write_json(path := tmp_path / "a.json", 1)
    hold_open(monkeypatch, "a.json", 5)
    with pytest.raises(CannotWrite, match="Access is denied"):
        write_json(path, 2)
    assert path.read_text() == "1"
    write_json(path, 3)
    assert path.read_text() == "3"


def test_a_history_that_is_open_in_a_spreadsheet_stops_no_run(
    windows, tmp_path, monkeypatch, capfd
):
    journal, history = Journal(tmp_path), History()
    monkeypatch.setattr(Journal, "_plot", lambda *_: None)
    for number in (1, 2, 3):
        if number == 2:
            hold_open(monkeypatch, "history.csv", 3)
        history.epochs.append(Epoch(number, {"box": 1.0}, 0.1, 8, 1.0, 0.0))
        journal.record(history, final=number == 3)
    assert capfd.readouterr().err.count("open in another program") == 1
    assert len((tmp_path / "history.csv").read_text().splitlines()) == 4


def test_paths_may_be_on_two_drives_or_at_the_root_of_one(windows, monkeypatch):
    assert systems.common_folder([r"C:\data\a", r"D:\data\b", r"c:\data\c"]) == r"C:\data"
    monkeypatch.setattr(listing, "os", SimpleNamespace(sep="\\"))
    assert list(listing.folders_above(r"E:\images\a.jpg")) == [r"E:\images", "E:\\"]


def test_a_hint_can_be_pasted_into_windows_terminal(windows):
    assert systems.as_typed("eval", r"runs\best", "my data") == r'eval runs\best "my data"'


def test_a_drive_that_numbers_no_files_is_walked_whole(tmp_path, monkeypatch):
    files = [str(save_text(tmp_path / name / "x.txt", "")) for name in "ab"]
    unnumbered = {"stat": lambda _: SimpleNamespace(st_dev=0, st_ino=0)}
    monkeypatch.setattr(walking, "os", SimpleNamespace(**vars(os) | unnumbered))
    assert list(walking.walk(tmp_path)) == files


SHARING = """
import sys, picodet
from concurrent.futures import ThreadPoolExecutor
detector = picodet.load(sys.argv[1], threads=2)
print(*set(ThreadPoolExecutor(4).map(lambda _: len(detector.predict(sys.argv[2])), range(24))))
"""


def test_threads_share_a_checkpoint_without_openmp(stored):
    files = ROOT / "tests/stored/version-1.safetensors", ROOT / "tests/stored/shapes.png"
    environment = os.environ | {"NUMBA_THREADING_LAYER": "workqueue"}
    found = subprocess.check_output([sys.executable, "-c", SHARING, *files], env=environment)
    assert int(found) == len(stored.predict(files[1])) > 0


def leaves_the_encoding_to_the_system(call):
    name = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
    keywords = {each.arg for each in call.keywords}
    texts = [each.value for each in call.args if isinstance(getattr(each, "value", 0), str)]
    if name in ("read_text", "write_text") and isinstance(call.func, ast.Attribute):
        return "encoding" not in keywords
    if name == "open" and (texts or not call.args or isinstance(call.func, ast.Name)):
        return "encoding" not in keywords and not any("b" in text for text in texts)
    return "text" in keywords and "encoding" not in keywords and name in dir(subprocess)


def test_text_is_never_in_the_systems_own_encoding():
    faults = [
        f"{path}:{node.lineno}"
        for package in ("common", "picodet", "ppyolo")
        for path in (ROOT / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and leaves_the_encoding_to_the_system(node)
    ]
    assert not faults
