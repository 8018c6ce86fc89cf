"""Samples colour profiles across a box's edges. All edges of all views are rows of one array, to save NumPy calls."""

from itertools import pairwise

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.cuboid import Cuboid
from pickcell.perception.detection.photometry import BLACK_OFFSET_LEVELS
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.model import Edges

_SEGMENTS_PER_EDGE = 8
_SAMPLES_PER_SEGMENT = 4
_SAMPLE_POSITIONS = np.linspace(-1, 1, _SEGMENTS_PER_EDGE * _SAMPLES_PER_SEGMENT)
_MIDDLE_SAMPLES = slice(_SAMPLES_PER_SEGMENT // 2, None, _SAMPLES_PER_SEGMENT)
SEGMENT_CENTRES = _SAMPLE_POSITIONS.reshape(_SEGMENTS_PER_EDGE, _SAMPLES_PER_SEGMENT).mean(axis=1)
_CORNER_MARGIN_PX = 5
_CHANNEL_SUM = np.ones(3, np.float32)


def visible_edges(images: list[EdgeImage], box: Cuboid) -> tuple[Edges, Array]:
    """The edges that the cameras see, and the metres per pixel at each."""
    metres_per_pixel = np.array([image.metres_per_pixel for image in images])
    camera_positions = np.array([image.camera.position for image in images])
    edges = Edges.seen_from(camera_positions, box, _CORNER_MARGIN_PX * metres_per_pixel)
    return edges, metres_per_pixel[edges.views]


class Profiles:
    """Its arrays are indexed by edge, segment and offset across the edge."""

    def __init__(
        self, images: list[EdgeImage], edges: Edges, offsets: Array, displacements: Array | None = None
    ) -> None:
        """`offsets` are evenly spaced. `displacements` moves each segment across its edge. Both are in pixels."""
        self._images = images
        self._spacing = float(offsets[1] - offsets[0])
        first_rows = edges.views.searchsorted(np.arange(len(images) + 1))
        self.rows_by_view = [slice(start, stop) for start, stop in pairwise(first_rows)]

        box = edges.box
        points = edges.unit_points(_SAMPLE_POSITIONS) @ (box.size / 2 * box.rotation).T + box.centre
        range_px = offsets[-1]
        across = (edges.across @ box.rotation.T)[:, None] * range_px
        if displacements is None:
            sample_displacements = np.zeros(points.shape[:2], np.float32)
        else:
            sample_displacements = displacements.astype(np.float32).repeat(_SAMPLES_PER_SEGMENT, axis=1)
        line_basis = np.array([np.ones_like(offsets), offsets], np.float32)
        interpolation = cv2.INTER_CUBIC if self._spacing < 1 else cv2.INTER_LINEAR

        self._grids = []
        colours = []
        directions = []
        for image, rows in zip(images, self.rows_by_view, strict=True):
            reach = across[rows] * image.metres_per_pixel
            inner, middle, outer = image.project(np.array([points[rows] - reach, points[rows], points[rows] + reach]))
            direction = (outer - inner) / float(2 * range_px)
            centre = middle + direction * sample_displacements[rows, :, None]
            # By x or y, sample and offset: centre + offset * direction.
            lines = np.array([centre, direction]).reshape(2, -1, 2).T
            grid = np.ascontiguousarray(lines) @ line_basis
            self._grids.append(grid)
            colours.append(_segment_colours(image.pixels, grid, interpolation))
            directions.append(direction[:, _MIDDLE_SAMPLES])

        self._colours = np.concatenate(colours)
        self.gradient = _gradient_magnitude(self._colours, self._spacing)
        """In levels per pixel, at `offsets[1:-1]`."""
        self.directions = np.concatenate(directions)
        """By edge and segment, the image vector of one pixel of offset."""

    def peaks(self) -> Array:
        """The gradient after non-maximum suppression, at `offsets[2:-2]`."""
        before = self.gradient[..., :-2]
        middle = self.gradient[..., 1:-1]
        after = self.gradient[..., 2:]
        return np.where((middle >= before) & (middle > after), middle, 0)

    def pixels(self, view: int) -> Array:
        """The image coordinates of `offsets[1:-1]`, with a row for each segment in that view."""
        x, y = np.ascontiguousarray(self._grids[view][:, _MIDDLE_SAMPLES, 1:-1])
        return cv2.merge([x, y])

    def item_probability(self) -> Array:
        """From the masks, at `offsets[1:-1]`."""
        by_view = [image.item_at(self.pixels(view)) for view, image in enumerate(self._images)]
        return np.concatenate(by_view).reshape(self.gradient.shape)

    def relative_gradient(self, indices: Array) -> Array:
        """At one index of `gradient` in each segment, the signed gradient as a share of the brightness.

        The colour channels are weighted by their squared gradients.
        """
        before, middle, after = (pick(self._colours, indices + step) for step in range(3))
        gradient = (after - before) / (2 * self._spacing)
        weighted = gradient * gradient * gradient / (middle + BLACK_OFFSET_LEVELS)
        return weighted @ _CHANNEL_SUM / (np.square(gradient) @ _CHANNEL_SUM + 1e-3)


def pick(values: Array, indices: Array) -> Array:
    """Of each segment's profile, the value at that segment's own index."""
    return values[np.arange(len(indices))[:, None], np.arange(_SEGMENTS_PER_EDGE), indices]


def _segment_colours(image: Array, grid: Array, interpolation: int) -> Array:
    """The colours across each segment of each edge, averaged along it."""
    x, y = grid
    samples = cv2.remap(image, x, y, interpolation, borderMode=cv2.BORDER_REPLICATE)
    weights = np.full(_SAMPLES_PER_SEGMENT, 1 / _SAMPLES_PER_SEGMENT, np.float32)
    means = weights @ samples.reshape(-1, _SAMPLES_PER_SEGMENT, samples[0].size)
    return means.reshape(-1, _SEGMENTS_PER_EDGE, *samples.shape[1:])


def _gradient_magnitude(colours: Array, spacing: float) -> Array:
    differences = colours[:, :, 2:] - colours[:, :, :-2]
    squares = np.square(differences, out=differences)
    norms = np.sqrt(squares.reshape(-1, 3) @ _CHANNEL_SUM)
    return norms.reshape(squares.shape[:-1]) / (2 * spacing)
