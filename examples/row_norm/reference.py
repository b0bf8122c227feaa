"""What row_norm computes."""

import numpy as np
from numpy.typing import NDArray


def row_norm(x: NDArray[np.floating], gamma: NDArray[np.floating], epsilon: float) -> object:
    wide = x.astype(np.float32)
    return wide / np.sqrt(np.mean(wide * wide, axis=1, keepdims=True) + epsilon) * gamma
