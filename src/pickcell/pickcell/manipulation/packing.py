"""Finds room for a parcel in a bin."""

from collections.abc import Callable, Collection

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter

from pickcell.core.arrays import Array
from pickcell.core.block import Block

_CELL_M = 0.01
_GAP_M = 0.015
ABOVE_RIM_M = 0.03
"""How far the contents may stick out of a bin."""


def find_place(inside: Block, contents: list[Block], size: Array, uneven: Collection[Block] = ()) -> Block | None:
    """The lowest place where the parcel lies flat and clear of the others, or None if there is none.

    Nothing is set on the `uneven` contents.
    """
    corner = inside.centre - inside.size / 2
    heights = np.full((inside.size[:2] / _CELL_M + 1e-6).astype(int), corner[2])
    for block in sorted(contents, key=lambda block: (block in uneven, block.top)):
        half = _footprint(block.size, block.yaw) / 2
        x0, y0 = np.floor((block.centre[:2] - half - corner[:2]) / _CELL_M).astype(int)
        x1, y1 = np.ceil((block.centre[:2] + half - corner[:2]) / _CELL_M).astype(int)
        heights[x0:x1, y0:y1] = inside.top + 1 if block in uneven else block.top

    places = []
    for yaw in (0.0, np.pi / 2):
        cells = np.ceil((_footprint(size, yaw) + 2 * _GAP_M) / _CELL_M).astype(int)
        if (cells > heights.shape).any():
            continue
        base, quarter = _over_windows(maximum_filter, heights, cells), cells // 4
        # A parcel does not tip if the middle half of it is carried.
        lowest = _over_windows(minimum_filter, heights, cells - 2 * quarter)[quarter[0] :, quarter[1] :]
        fits = (lowest[: base.shape[0], : base.shape[1]] > base - 0.002) & (base + size[2] <= inside.top + ABOVE_RIM_M)
        if fits.any():
            at = np.unravel_index(np.where(fits, base, np.inf).argmin(), base.shape)
            centre = np.array([*(corner[:2] + (at + cells / 2) * _CELL_M), base[at] + size[2] / 2])
            places.append(Block(centre, size, yaw))
    return min(places, key=lambda place: (round(place.top, 3), place.centre[0]), default=None)


def _over_windows(extreme: Callable[..., Array], heights: Array, cells: Array) -> Array:
    """For each window that fits into the bin, by its first corner."""
    counts = heights.shape - cells + 1
    return extreme(heights, cells)[cells[0] // 2 :, cells[1] // 2 :][: counts[0], : counts[1]]


def _footprint(size: Array, yaw: float) -> Array:
    return size[1::-1] if yaw else size[:2]
