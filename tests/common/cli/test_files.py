"""The rule itself: a file written is new, or is ours and unchanged."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppcommon import files, ledger
from ppcommon.errors import UserError
from ppcommon.files import atomic, fresh_folder, is_ours, output_folder


def write(path, text):
    with atomic(path) as scratch:
        scratch.write_text(text)


STEPS = st.tuples(
    st.sampled_from(["we write", "user writes", "user deletes", "folder is copied"]),
    st.sampled_from(["a", "b\n\udce9" if sys.platform == "linux" else "bé"]),
    st.sampled_from(["1", "2", "3"]),
)


@given(st.lists(STEPS, max_size=12))
def test_only_what_we_last_wrote_is_replaced(steps):
    with tempfile.TemporaryDirectory() as root:
        folder, ours, content = Path(root, "first"), {}, {}
        folder.mkdir()
        for number, (step, name, text) in enumerate(steps):
            if step == "we write" and name in content and content[name] != ours.get(name):
                with pytest.raises(UserError, match="will not be replaced"):
                    write(folder / name, text)
            elif step == "we write":
                write(folder / name, text)
                ours[name] = content[name] = text
            elif step == "user writes":
                (folder / name).write_text(text)
                content[name] = text
            elif step == "user deletes":
                (folder / name).unlink(missing_ok=True)
                content.pop(name, None)
            else:
                folder = shutil.copytree(folder, Path(root, str(number)))
            present = {f.name: f.read_text() for f in folder.iterdir() if f.name != ledger.LEDGER}
            assert present == content


def test_an_edit_back_to_an_earlier_output_is_an_edit(tmp_path):
    for text in ("", "a false alarm"):
        write(tmp_path / "label", text)
    (tmp_path / "label").write_text("")
    with pytest.raises(UserError, match="has been changed"):
        write(tmp_path / "label", "a false alarm")


@pytest.mark.parametrize("calls", range(3))
def test_kills_leave_our_file_ours(calls, tmp_path, monkeypatch):
    """Twice running, before the first record, before the rename, and after it."""
    path = tmp_path / "file"
    write(path, "first")
    for text in ("second", "third"):
        left = iter(range(calls))

        def dying(function, left=left):
            def call(*arguments):
                if next(left, None) is None:
                    raise KeyboardInterrupt
                return function(*arguments)

            return call

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(files, "record", dying(files.record))
            patch.setattr(Path, "replace", dying(Path.replace))
            write(path, text)
        assert is_ours(path) and path.read_text() == (text if calls == 2 else "first")


def test_a_line_that_was_cut_short_costs_no_other(tmp_path):
    write(tmp_path / "a", "1")
    with (tmp_path / ledger.LEDGER).open("a") as file:
        file.write('["a", "12')
    write(tmp_path / "b", "2")
    copy = shutil.copytree(tmp_path, tmp_path / "copy")
    assert all(is_ours(folder / name) for folder in (tmp_path, copy) for name in "ab")


def test_a_folder_made_anew_forgets_the_old_one(tmp_path):
    write(tmp_path / "out/a", "1")
    shutil.rmtree(tmp_path / "out")
    write(tmp_path / "other/a longer name", "2")
    (tmp_path / "other").rename(tmp_path / "out")
    (tmp_path / "out/a").write_text("1")
    assert not is_ours(tmp_path / "out/a") and is_ours(tmp_path / "out/a longer name")


def test_each_line_is_read_once_and_old_lines_do_not_pile_up(tmp_path, monkeypatch):
    read, loads = [], ledger.json.loads
    monkeypatch.setattr(ledger.json, "loads", lambda line: read.append(line) or loads(line))
    for number in range(50):
        write(tmp_path / "many" / str(number), "1")
    assert len(read) == 50
    monkeypatch.setattr(ledger, "_SPARE_LINES", 5)
    write(tmp_path / "once", "1")
    for number in range(50):
        write(tmp_path / "often", str(number))
    assert len((tmp_path / ledger.LEDGER).read_text().splitlines()) <= 14
    assert is_ours(tmp_path / "once") and is_ours(tmp_path / "often")


@pytest.mark.posix
def test_links_pipes_and_folders_stay_and_an_empty_file_is_filled(tmp_path):
    write(tmp_path / "ours", "1")
    (tmp_path / "link").symlink_to("ours")
    (tmp_path / "broken").symlink_to("nowhere")
    (tmp_path / "folder").mkdir()
    os.mkfifo(tmp_path / "pipe")
    for name in ("link", "broken", "folder", "pipe"):
        with pytest.raises(UserError, match="is already there"):
            write(tmp_path / name, "2")
    (tmp_path / "empty").touch()
    write(tmp_path / "empty", "2")
    assert (tmp_path / "empty").read_text() == "2"


def test_a_new_folder_is_one_commands_alone_and_goes_if_unused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [fresh_folder(Path("runs/a")).name for _ in range(2)] == ["a", "a-2"]
    with pytest.raises(KeyError), output_folder(None, "b"):
        raise KeyError
    assert not Path("runs/b").exists()
