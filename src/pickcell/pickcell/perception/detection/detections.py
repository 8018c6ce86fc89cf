"""An item's box in a photo, and the ways in which the boxes of several runs are joined."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from pickcell.core.arrays import Array

_MAX_OVERLAP = 0.55
_MAX_DETECTIONS = 300


@dataclass(frozen=True)
class Detection:
    label: str
    score: float
    box: tuple[float, ...]
    """x0, y0, x1, y1 in pixels."""

    @property
    def middle(self) -> Array:
        return np.reshape(self.box, (2, 2)).mean(axis=0)

    def moved(self, scale: ArrayLike, shift: ArrayLike) -> "Detection":
        """Scaled first. Each is one number, or one for x and one for y."""
        return replace(self, box=tuple((np.reshape(self.box, (2, 2)) * scale + shift).ravel().tolist()))

    @property
    def longer_side(self) -> float:
        x0, y0, x1, y1 = self.box
        return max(x1 - x0, y1 - y0)


def best_of(boxes: Array, scores: Array) -> list[int]:
    """Non-maximum suppression: the rows that no better one overlaps, best first."""
    rectangles = np.column_stack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    return list(cv2.dnn.NMSBoxes(rectangles.tolist(), scores.tolist(), 0, _MAX_OVERLAP))[:_MAX_DETECTIONS]


def merged(detections: list[Detection]) -> list[Detection]:
    scores = np.array([found.score for found in detections])
    return [detections[row] for row in best_of(_boxes(detections), scores)]


def averaged(runs: list[list[Detection]]) -> list[Detection]:
    """Each box with its mean score over the runs, where a run that lacks it gives zero. Best first."""
    kept = merged([found for run in runs for found in run])
    totals = np.zeros(len(kept))
    for run in runs:
        common = _common_areas(kept, run)
        same = common > _MAX_OVERLAP * (_areas(kept)[:, None] + _areas(run) - common)
        totals += (same * [found.score for found in run]).max(axis=1, initial=0)
    means = [replace(found, score=total / len(runs)) for found, total in zip(kept, totals.tolist(), strict=True)]
    return sorted(means, key=lambda found: -found.score)


def shares_inside(parts: list[Detection], wholes: list[Detection]) -> Array:
    """For each part, the most of its box that lies in one of the wholes."""
    return _common_areas(parts, wholes).max(axis=1, initial=0) / _areas(parts)


def _boxes(detections: list[Detection]) -> Array:
    return np.reshape([found.box for found in detections], (-1, 4))


def _areas(detections: list[Detection]) -> Array:
    boxes = _boxes(detections)
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)


def _common_areas(rows: list[Detection], columns: list[Detection]) -> Array:
    first, second = _boxes(rows)[:, None], _boxes(columns)
    sides = np.minimum(first[..., 2:], second[:, 2:]) - np.maximum(first[..., :2], second[:, :2])
    return sides.clip(0).prod(axis=2)
