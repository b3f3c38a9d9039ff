"""What an int8 model is calibrated and trained on."""

from collections.abc import Sequence

import numpy as np

from ppcommon.arrays import Array
from ppcommon.runtime.media.pictures import read_picture
from ppcommon.runtime.pipeline import Pipeline
from ppcommon.runtime.tiling import first_looks


def inputs_like_the_devices(source: Pipeline, files: Sequence[str]) -> Array:
    """[N, H, W, 3], one from each file. A model that looks in tiles gets one of its looks."""
    random, card = np.random.default_rng(0), source.card

    def one_look(file: str, side: int) -> Array:
        picture = read_picture(file)[0]
        size = picture.shape[:2]
        windows = first_looks(size, card.geometry.tile(side))
        window = windows[random.integers(len(windows))]
        return source.preprocess(picture, card.geometry.view(size, window))

    return np.stack([one_look(f, card.tile) if card.tile else source.read(f)[0] for f in files])
