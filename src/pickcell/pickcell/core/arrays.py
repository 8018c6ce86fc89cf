"""Names for the arrays that are passed around."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Image = NDArray[Any]
"""Height x width x 3 bytes in RGB order, unless a function says that it takes grey."""
