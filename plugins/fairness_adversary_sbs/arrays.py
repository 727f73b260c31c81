"""Names for the kinds of array that the solvers pass around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Integers = NDArray[np.int64]
Bins = NDArray[np.uint8]
Nodes = NDArray[np.uint16]
Flags = NDArray[np.bool_]
