"""Finds patches of parallel bars."""

from dataclasses import dataclass

import cv2
import numpy as np

from pickcell.arrays import Array, Image
from pickcell.images import shrunk

_LARGEST_SIDE = 2600
_WINDOW_PX = 15
_MOST_REGIONS = 12


@dataclass(frozen=True, eq=False)
class Region:
    """A rectangle whose first axis crosses the bars."""

    centre: Array
    angle: float
    size: Array

    @property
    def axes(self) -> Array:
        return np.array([[np.cos(self.angle), -np.sin(self.angle)], [np.sin(self.angle), np.cos(self.angle)]])

    def corners(self) -> Array:
        return np.asarray(self.centre + (np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * self.size / 2) @ self.axes.T)

    def contains(self, point: Array) -> bool:
        return bool((np.abs((point - self.centre) @ self.axes) <= self.size / 2 + 3).all())


def locate(grey: Image) -> list[Region]:
    """Likely linear codes, largest first. The image is searched at full size and at each halving."""
    found, level = [], shrunk(grey, _LARGEST_SIDE)
    while min(level.shape) >= 3 * _WINDOW_PX:
        zoom = max(grey.shape) / max(level.shape)
        found += [Region((r.centre + 0.5) * zoom - 0.5, r.angle, r.size * zoom) for r in _regions(level)]
        level = shrunk(level, max(level.shape) // 2)
    kept: list[Region] = []
    for region in sorted(found, key=lambda region: -region.size.prod()):
        if len(kept) < _MOST_REGIONS and not any(other.contains(region.centre) for other in kept):
            kept.append(region)
    return kept


def _regions(grey: Image) -> list[Region]:
    dx, dy = (cv2.Scharr(grey, cv2.CV_32F, *order, scale=1 / 32) for order in ((1, 0), (0, 1)))
    xx, yy, xy, mean_x, mean_y = (
        cv2.blur(part, (_WINDOW_PX, _WINDOW_PX)) for part in (dx * dx, dy * dy, 2 * dx * dy, dx, dy)
    )
    energy = xx + yy
    parallel = (xx - yy) ** 2 + xy**2 > (0.75 * energy) ** 2
    # Across bars the gradients cancel; across a lone edge they do not.
    striped = parallel & (energy > 25) & (mean_x**2 + mean_y**2 < 0.3 * energy)
    mask = cv2.morphologyEx(striped.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (19, 19)))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask)

    regions = []
    for label in 1 + np.argsort(-stats[1:count, cv2.CC_STAT_AREA])[: 3 * _MOST_REGIONS]:
        left, top, width, height, _ = stats[label]
        window = np.s_[top : top + height, left : left + width]
        inside = labels[window] == label
        angle = float(np.arctan2(xy[window][inside].sum(), (xx - yy)[window][inside].sum()) / 2)
        axes = Region(np.zeros(2), angle, np.zeros(2)).axes
        points = (np.argwhere(inside)[:, ::-1] + np.array([left, top])) @ axes
        low, high = points.min(axis=0), points.max(axis=0)
        if high[0] - low[0] >= 45:
            regions.append(Region(axes @ (low + high) / 2, angle, high - low))
    return regions
