"""Finds patches of parallel edges, for the linear codes that the networks miss or mark only in part."""

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.images import shrunk
from pickcell.perception.barcodes.polygons import axes_at, quad_of

_SIDE_PX = 800
"""The image is shrunk to this side. The other sizes are in its pixels then."""
_CELL_PX = 4
"""Gradients are averaged in squares of this side."""
_MIN_SIDE_CELLS = 4
_NEIGHBOURHOOD_CELLS = (3, 3)
_NOISE_ENERGY = 60.0
"""The squared Sobel gradient of blank paper."""
_MIN_COHERENCE = 0.72
_MIN_AREA_CELLS = 40
_MIN_LENGTH_PX = 60
_HALF_HEIGHT_SIGMAS = 1.2
"""The ends of the bars are ragged, and digits stand beside them, so the height comes from the cells' spread."""
_MAX_PATCHES = 3
_MAX_CANDIDATES = 4 * _MAX_PATCHES


def striped_patches(grey: Array) -> list[Array]:
    """Quads whose first side crosses the stripes, the strongest first."""
    small = shrunk(grey, _SIDE_PX)
    if min(small.shape) < _MIN_SIDE_CELLS * _CELL_PX:
        return []
    tensor = _structure_tensor(small)
    cos_twice, sin_twice, energy = np.moveaxis(tensor, -1, 0)
    coherence = np.hypot(cos_twice, sin_twice) / (energy + _NOISE_ENERGY)
    kernel = np.ones(_NEIGHBOURHOOD_CELLS, np.uint8)
    mask = cv2.morphologyEx((coherence > _MIN_COHERENCE).astype(np.uint8), cv2.MORPH_OPEN, kernel)
    # A wide bar has no edges inside it.
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, kernel)

    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=4)
    strengths = np.bincount(labels.ravel(), np.sqrt(energy).ravel(), count)
    areas = stats[:, cv2.CC_STAT_AREA]
    background = 0
    large = [label for label in np.argsort(-strengths) if label != background and areas[label] >= _MIN_AREA_CELLS]
    quads = []
    for label in large[:_MAX_CANDIDATES]:
        quad = _quad_around(labels == label, tensor)
        if quad is not None:
            quads.append(quad * len(grey) / len(small) - 0.5)
    return quads[:_MAX_PATCHES]


def _quad_around(patch: Array, tensor: Array) -> Array | None:
    """None if the patch is short, or its edges as a whole are not parallel."""
    rows, columns = np.nonzero(patch)
    cos_twice, sin_twice, energy = tensor[rows, columns].sum(axis=0)
    angle = np.arctan2(sin_twice, cos_twice) / 2
    axes = axes_at(angle)
    cell_centres = (np.column_stack([columns, rows]) + 0.5) * _CELL_PX
    across, along = (cell_centres @ axes.T).T
    half_height = _HALF_HEIGHT_SIGMAS * along.std()
    low = np.array([across.min(), along.mean() - half_height])
    high = np.array([across.max(), along.mean() + half_height])
    if np.ptp(across) > _MIN_LENGTH_PX and np.hypot(cos_twice, sin_twice) > _MIN_COHERENCE * energy:
        return quad_of((low + high) / 2 @ axes, angle, high - low)
    return None


def _structure_tensor(grey: Array) -> Array:
    """For each cell: the mean squared gradient as a vector at twice its angle, and the gradient's energy."""
    rows = grey.shape[0] // _CELL_PX
    columns = grey.shape[1] // _CELL_PX
    whole_cells = grey[: rows * _CELL_PX, : columns * _CELL_PX]
    dx, dy = cv2.spatialGradient(np.ascontiguousarray(whole_cells))

    def mean_product(a: Array, b: Array) -> Array:
        return cv2.resize(cv2.multiply(a, b, dtype=cv2.CV_32F), (columns, rows), interpolation=cv2.INTER_AREA)

    xx = mean_product(dx, dx)
    yy = mean_product(dy, dy)
    xy = mean_product(dx, dy)
    return cv2.blur(np.dstack([xx - yy, 2 * xy, xx + yy]), _NEIGHBOURHOOD_CELLS)
