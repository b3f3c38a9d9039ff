"""Files that released versions wrote must keep opening. Add to tests/stored; never rewrite it."""

import json
from pathlib import Path

import numpy as np
import pytest

import picodet

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("name", ["version-1.safetensors", "version-1.onnx"])
def test_a_stored_model_finds_what_it_did(name):
    expected = json.loads((STORED / "shapes.json").read_text())["detections"]
    found = picodet.load(STORED / name).predict(STORED / "shapes.png")
    assert found.labels.tolist() == [row["label"] for row in expected] != []
    np.testing.assert_allclose(found.boxes, [row["box"] for row in expected], atol=0.5)
