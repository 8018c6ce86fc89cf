"""Samples the views across a box's edges. All edges of all views are rows of one array, which saves NumPy calls."""

from itertools import pairwise

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.cuboid import Cuboid
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.model import Edges

STRETCHES = 8
"""Each edge is searched in this many stretches."""
_SAMPLES = 4
_CORNER_PX = 5
_ALONG = np.linspace(-1, 1, STRETCHES * _SAMPLES)
MIDDLES = _ALONG.reshape(STRETCHES, _SAMPLES).mean(axis=1)
_SUM = np.ones(3, np.float32)


def edges_of(images: list[EdgeImage], box: Cuboid) -> tuple[Edges, Array]:
    """The edges in sight, and the size of a pixel at each."""
    scales = np.array([image.metres_per_pixel for image in images])
    edges = Edges.seen_from(np.array([image.camera.position for image in images]), box, _CORNER_PX * scales)
    return edges, scales[edges.views]


class Profiles:
    """By edge, stretch and offset. `offsets` are evenly spaced pixels across the edges, and their ends are lost."""

    def __init__(self, images: list[EdgeImage], edges: Edges, offsets: Array, shifts: Array | None = None) -> None:
        """`shifts` moves the middle of each stretch across its edge."""
        box, spacing = edges.box, float(offsets[1] - offsets[0])
        points = edges.unit_points(_ALONG) @ (box.size / 2 * box.rotation).T + box.centre
        across = (edges.across @ box.rotation.T)[:, None] * offsets[-1]
        moves = np.zeros(points.shape[:2], np.float32) if shifts is None else shifts.astype("f").repeat(_SAMPLES, 1)
        basis = np.array([offsets * 0 + 1, offsets], np.float32)
        self.rows = [slice(*ends) for ends in pairwise(edges.views.searchsorted(np.arange(len(images) + 1)))]
        """Each view's."""
        interpolation = cv2.INTER_CUBIC if spacing < 1 else cv2.INTER_LINEAR
        self._grids, colours, directions = [], [], []
        for image, rows in zip(images, self.rows, strict=True):
            step = across[rows] * image.metres_per_pixel
            inner, middle, outer = image.project(np.array([points[rows] - step, points[rows], points[rows] + step]))
            step = (outer - inner) / float(2 * offsets[-1])
            lines = np.array([middle + step * moves[rows, :, None], step]).reshape(2, -1, 2).T
            self._grids.append(grid := np.ascontiguousarray(lines) @ basis)
            colours.append(_sampled(image.pixels, grid, interpolation))
            directions.append(step[:, _SAMPLES // 2 :: _SAMPLES])

        self._colours, self._spacing = np.concatenate(colours), spacing
        self.strength = _steepness(self._colours, spacing)
        """The change of colour per pixel."""
        self.directions = np.concatenate(directions)
        """By edge and stretch, one step of the offsets in the image."""

    def peaks(self) -> Array:
        """The strength where it peaks, and else zero. It leaves out the first and the last offset."""
        middle = self.strength[..., 1:-1]
        return middle * ((middle >= self.strength[..., :-2]) & (middle > self.strength[..., 2:]))

    def pixels(self, view: int) -> Array:
        """A row for each stretch in that view."""
        return cv2.merge(list(np.ascontiguousarray(self._grids[view][:, _SAMPLES // 2 :: _SAMPLES, 1:-1])))

    def rise(self, places: Array) -> Array:
        """At one offset of each stretch, the change per pixel as a share of the brightness."""
        before, middle, after = (pick(self._colours, places + step) for step in range(3))
        slope = (after - before) / (2 * self._spacing)
        return (slope * slope * slope / (middle + 10)) @ _SUM / (np.square(slope) @ _SUM + 1e-3)


def pick(values: Array, places: Array) -> Array:
    """Of each stretch, the value at its own offset."""
    return values[np.arange(len(places))[:, None], np.arange(STRETCHES), places]


def _sampled(image: Array, grid: Array, interpolation: int) -> Array:
    """The colours across each stretch of each edge, averaged along it."""
    samples = cv2.remap(image, grid[0], grid[1], interpolation, borderMode=cv2.BORDER_REPLICATE)
    means = np.full(_SAMPLES, 1 / _SAMPLES, np.float32) @ samples.reshape(-1, _SAMPLES, samples[0].size)
    return means.reshape(-1, STRETCHES, *samples.shape[1:])


def _steepness(colours: Array, spacing: float) -> Array:
    steps = colours[:, :, 2:] - colours[:, :, :-2]
    return np.sqrt(np.square(steps, out=steps).reshape(-1, 3) @ _SUM).reshape(steps.shape[:3]) / (2 * spacing)
