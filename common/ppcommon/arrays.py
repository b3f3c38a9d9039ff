"""Names for the NumPy types used throughout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Weights = dict[str, NDArray[np.float32]]
Size = tuple[int, int]  # height, width
