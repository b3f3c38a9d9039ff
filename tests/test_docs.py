import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import pytest

import picodet
from picodet.nas.arguments import SEARCH_COMMANDS
from ppcommon.cli.commands import COMMANDS
from ppcommon.cli.parser import build_parser
from tests.samples import QUICK, save_text

pytestmark = pytest.mark.usefixtures("two_threads")

DOCS = Path(__file__).parents[1] / "docs"
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.rglob("*.md"))]


def first_block(page, language):
    return re.search(
        f"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL
    )[1]


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_python_example_runs(few_shapes, picture, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(few_shapes, "cards")
    shutil.copy(picture, "table.jpg")
    train = picodet.train
    monkeypatch.setattr(picodet, "train", lambda data, **options: train(data, **options | QUICK))
    exec(first_block("python.md", "python"), {})
    assert Path("drawn.jpg").exists() and capsys.readouterr().out.count("cards/") == 11


def test_the_readmes_example_runs(few_shapes, picture, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(few_shapes, "cards")
    shutil.copy(picture, "table.jpg")
    monkeypatch.setattr(picodet, "train", partial(picodet.train, **QUICK))
    exec(first_block("../README.md", "python"), {})
    assert Path("drawn.jpg").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_parse(page):
    text = page.read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", text):
        path = page.parent / target if target else page
        assert path.exists() and (not anchor or anchor in anchors_of(path)), (target, anchor)
    for line in re.findall(r"^(?:picodet|ppyolo) .*", text, re.MULTILINE):
        family, *words = shlex.split(line, comments=True)
        commands = COMMANDS + (SEARCH_COMMANDS if family == "picodet" else ())
        assert build_parser(family, commands).parse_args(words).command.name == words[0]


@pytest.mark.parametrize("page", ["architecture.md", "models.md"])
def test_the_source_files_that_are_named_exist(page):
    root = DOCS.parent
    for name in re.findall(r"`([\w/]+(?:\.py|/))`", (DOCS / page).read_text(encoding="utf-8")):
        places = (root, root / "common", root / "common/ppcommon")
        assert any((place / name).exists() for place in places), name


def test_the_config_example_is_valid(tmp_path):
    config = picodet.FAMILY.config(
        save_text(tmp_path / "mine.yml", first_block("training.md", "yaml"))
    )
    assert (config.size, config.nms.max_detections) == ((224, 832), 400)
