import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file

import picodet
from tests.samples import SMALL


@pytest.fixture
def stripes(tmp_path):
    """Classes that no crop, mirror or change of colour turns into each other."""
    random = np.random.default_rng(0)
    for name, shape in {"across": (12, 1, 3), "down": (1, 12, 3), "plain": (1, 1, 3)}.items():
        (tmp_path / "stripes" / name).mkdir(parents=True)
        for number in range(48):
            picture = Image.fromarray(random.integers(0, 256, shape, np.uint8))
            picture.resize((72, 64), Image.NEAREST).save(tmp_path / f"stripes/{name}/{number}.png")
    return tmp_path / "stripes"


def test_a_pretrained_backbone_classifies_and_starts_a_detector(stripes, few_shapes, tmp_path):
    result = picodet.pretrain(
        stripes,
        size=64,
        epochs=20,
        batch=16,
        set=SMALL | {"finetune.rate": 5e-4},
        out=tmp_path / "pretrained",
    )
    assert result.accuracy > 0.8
    frozen = {"finetune.rate": 1e-9}
    run = picodet.train(
        few_shapes, weights=result.backbone, size=64, epochs=1, set=frozen, out=tmp_path / "run"
    )
    stems = (load_file(file)["backbone.stem.weight"] for file in (run.best, result.backbone))
    np.testing.assert_allclose(*stems, atol=1e-6)


def test_a_folder_without_classes_is_refused(command, stripes):
    status, _, errors = command("pretrain", stripes / "down")
    assert status == 2 and "at least two classes" in errors
