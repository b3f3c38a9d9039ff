import pytest

import picodet
import ppyolo
from ppcommon.config_files import shipped, write_config
from ppcommon.errors import UserError
from ppcommon.text import read_yaml
from tests.samples import save_text

ALIASES = "".join(f"a{n}: &a{n} [{{}}]\n" for n in range(1, 10))


@pytest.mark.parametrize("name", shipped())
def test_a_shipped_config_inherits_once_and_survives_being_written(name, tmp_path):
    family = (picodet if name.startswith("picodet") else ppyolo).FAMILY
    write_config(family.config(name), tmp_path / "whole.yml")
    assert family.config(tmp_path / "whole.yml") == family.config(name)
    base = read_yaml(shipped()[name]).get("base")
    assert base is None or "base" not in read_yaml(shipped()[base])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_users_config(tmp_path, encoding):
    text = "base: picodet-m-416\r\nsize: 224x832\r\nfinetune:\r\n  rate: 1e-3\r\n  augment.flip: True\r\n"
    config = picodet.FAMILY.config(save_text(tmp_path / "mine.yml", text, encoding))
    assert (config.size, config.neck.width, config.finetune.rate) == ((224, 832), 128, 0.001)
    assert config.finetune.augment.flip and config.finetune.augment.mosaic == 0.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("neck: {widht: 64}", "Did you mean 'neck.width'"),
        ("rate: 0.1", "Did you mean 'finetune.rate'"),
        ("base: picodet-s-32", "Did you mean 'picodet-s-320'"),
        ("size: 300", "multiple of 32"),
        ("size: 64000", "4096"),
        ("finetune.rate: 0,001", "finetune.rate"),
        ("size: 320\nsize: 416", "twice"),
        ("size: !!python/object/apply:os.getcwd []", "tags are not read"),
        ("a: &a [1, *a]", "inside what it stands for"),
        (
            "a0: &a0 x\n" + ALIASES.format(*[", ".join(["*a{0}"] * 9).format(n) for n in range(9)]),
            "expand",
        ),
        (
            "a0: &a0 x\n" + ALIASES.format(*["[" * 9 + f"*a{n}" + "]" * 9 for n in range(9)]),
            "nested",
        ),
        ("a: " + "[" * 500, "nested"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        picodet.FAMILY.config(save_text(tmp_path / "mine.yml", text))


def test_aliases_and_merges_give_the_plain_files_values(tmp_path):
    text = "a: &a {x: 1, y: &y [2]}\nb: {<<: *a, x: 3}\nc: *y"
    assert read_yaml(save_text(tmp_path / "a.yml", text)) == {
        "a": {"x": "1", "y": ["2"]},
        "b": {"x": "3", "y": ["2"]},
        "c": ["2"],
    }
