"""Finds patches of parallel edges, for the linear codes that the networks miss or mark only in part."""

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.images import shrunk
from pickcell.perception.barcodes.windows import quad_of

_SIDE_PX, _CELL_PX = 800, 4
"""The image is shrunk to this side, and its edges are summed in cells."""
_NOISE = 60.0
"""The squared Sobel gradient of blank paper."""
_LEAST_COHERENCE = 0.72
_LEAST_CELLS, _MOST_PATCHES = 40, 3
_LEAST_LENGTH_PX = 60


def striped_patches(grey: Array) -> list[Array]:
    """Quads whose first side crosses the stripes, the strongest first."""
    small = shrunk(grey, _SIDE_PX)
    if min(small.shape) < 4 * _CELL_PX:
        return []
    tensor = _structure_tensor(small)
    coherence = np.hypot(tensor[..., 0], tensor[..., 1]) / (tensor[..., 2] + _NOISE)
    mask = cv2.morphologyEx((coherence > _LEAST_COHERENCE).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    # A wide bar has no edges inside it.
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=4)
    strengths = np.bincount(labels.ravel(), np.sqrt(tensor[..., 2]).ravel(), count)
    large = [label for label in np.argsort(-strengths) if label and stats[label, cv2.CC_STAT_AREA] >= _LEAST_CELLS]
    quads = []
    for label in large[: 4 * _MOST_PATCHES]:
        rows, columns = np.nonzero(labels == label)
        cos_twice, sin_twice, energy = tensor[rows, columns].sum(axis=0)
        angle = np.arctan2(sin_twice, cos_twice) / 2
        axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        points = (np.column_stack([columns, rows]) + 0.5) * _CELL_PX @ axes.T
        # The ends of the bars are ragged, and digits stand beside them.
        along, spread = points[:, 1].mean(), 1.2 * points[:, 1].std()
        low, high = np.array([[points[:, 0].min(), along - spread], [points[:, 0].max(), along + spread]])
        if high[0] - low[0] > _LEAST_LENGTH_PX and np.hypot(cos_twice, sin_twice) > _LEAST_COHERENCE * energy:
            quads.append(quad_of((low + high) / 2 @ axes, angle, high - low) * len(grey) / len(small) - 0.5)
    return quads[:_MOST_PATCHES]


def _structure_tensor(grey: Array) -> Array:
    """For each cell, the mean squared gradient as a vector of twice its angle, and its size."""
    cells = (grey.shape[1] // _CELL_PX, grey.shape[0] // _CELL_PX)
    whole = grey[: cells[1] * _CELL_PX, : cells[0] * _CELL_PX]
    x, y = cv2.spatialGradient(np.ascontiguousarray(whole))
    xx, yy, xy = (
        cv2.resize(cv2.multiply(a, b, dtype=cv2.CV_32F), cells, interpolation=cv2.INTER_AREA)
        for a, b in ((x, x), (y, y), (x, y))
    )
    return cv2.blur(np.dstack([xx - yy, 2 * xy, xx + yy]), (3, 3))
