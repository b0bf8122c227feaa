"""What center computes."""

import numpy as np
from numpy.typing import NDArray


def center(x: NDArray[np.floating]) -> object:
    return x - np.float32(x.mean(dtype=np.float64))
