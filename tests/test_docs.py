import re
import shutil
from pathlib import Path

import picodet
from tests.samples import QUICK, save_text

DOCS = Path(__file__).parents[1] / "docs"


def first_block(page, language):
    return re.search(
        f"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL
    )[1]


def test_the_python_example_runs(few_shapes, picture, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(few_shapes, "cards")
    shutil.copy(picture, "table.jpg")
    train = picodet.train
    monkeypatch.setattr(picodet, "train", lambda data, **options: train(data, **options | QUICK))
    exec(first_block("python.md", "python"), {})
    assert Path("drawn.jpg").exists() and capsys.readouterr().out.count("cards/") == 11


def test_the_config_example_is_valid(tmp_path):
    config = picodet.FAMILY.config(
        save_text(tmp_path / "mine.yml", first_block("training.md", "yaml"))
    )
    assert (config.size, config.nms.max_detections) == ((224, 832), 400)
