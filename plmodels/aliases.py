"""Short names for the types that every layer passes around."""

from os import PathLike

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
FilePath = str | PathLike[str]
