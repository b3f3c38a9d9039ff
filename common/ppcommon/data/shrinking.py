"""One batch for two inputs."""

import cv2
import numpy as np

from ppcommon.arrays import Size
from ppcommon.data.loader import SMALLEST_SIDE, Batch


def shrunk(batch: Batch, full: Size, size: Size) -> Batch:
    """A batch that was drawn for the input `full`, stretched to what it would be for `size`."""
    if full == size:
        return batch
    drawn = np.array(batch.images.shape[1:3])  # a recipe may vary it
    least = np.minimum(drawn, min(SMALLEST_SIDE, *size))
    height, width = np.maximum(drawn + size - full, least).tolist()
    images = [cv2.resize(each, (width, height), interpolation=cv2.INTER_CUBIC) for each in batch[0]]
    scale = np.tile((width, height) / drawn[::-1], 2).astype(np.float32)
    if batch.unlabelled is not None:
        regions, flags = np.split(batch.unlabelled, [4], axis=2)
        batch = batch._replace(unlabelled=np.concatenate([regions * scale, flags], axis=2))
    return batch._replace(images=np.stack(images), boxes=batch.boxes * scale)
