"""The probability maps that EODNet's mask head gives for a window of a frame."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image

LIKELY = 128
"""A probability of one half. The maps hold probabilities as bytes."""
LIKELY_SEAM = 90
"""Seams are thin, so the network is seldom as sure of them."""
_TANGENT_REACH_POINTS = 2
_KEPT_MARGIN_PX = 3
_MIN_POLYGON_SHARE = 0.25
"""Of the detection's box."""
_POLYGON_TOLERANCE_PX = 1
_MIN_PIECE_SHARE = 0.06
"""Of the mask."""
_NEIGHBOURS_KERNEL = np.ones((3, 3), np.uint8)
_THIN_LINE_KERNEL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_BYTES = np.arange(256, dtype=np.uint8)
_LOGITS_BY_BYTE = np.log((_BYTES + np.float32(1)) / (np.float32(256) - _BYTES))


@dataclass(frozen=True, eq=False)
class Maps:
    item: Array
    """The probability that a pixel shows an item."""
    seam: Array
    """The probability that two items meet there."""
    window: tuple[float, ...]
    """x0, y0, x1, y1 of what the maps cover, in pixels of the frame."""
    hand: Array | None = None
    """The probability that a pixel shows a hand or a sleeve. Only the maps of a whole frame have it."""
    picture: Image | None = None
    """What the network was shown, on the grid of the maps. Only the detection stage has it."""

    @cached_property
    def mask(self) -> Array:
        return (self.item >= LIKELY).view(np.uint8)

    @cached_property
    def scale(self) -> Array:
        """The frame's pixels for each pixel of the maps, in x and y."""
        x0, y0, x1, y1 = self.window
        height, width = self.item.shape
        return np.array([(x1 - x0) / width, (y1 - y0) / height])

    @cached_property
    def zoom(self) -> float:
        """The mean of `scale`."""
        return sum(self.scale.tolist()) / 2

    @cached_property
    def outline(self) -> Array:
        """The points of the mask's contours, in order and in pixels of the frame. Empty if the mask is."""
        contours, _ = cv2.findContours(self.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        if not contours:
            return np.zeros((0, 2))
        # As complex numbers, x + iy, the points are turned outwards by a product with i.
        points = np.concatenate(contours, dtype=float).view(complex).ravel()
        reach = _TANGENT_REACH_POINTS
        closed = points.take(np.arange(-reach, len(points) + reach), mode="wrap")
        tangents = closed[2 * reach :] - closed[: -2 * reach]
        # A contour runs through the centres of the last pixels, half a pixel inside the mask's edge.
        on_edge = points + 0.5j * tangents / np.maximum(np.abs(tangents), 1)
        return self.to_frame(on_edge.view(float).reshape(-1, 2))

    @cached_property
    def bounds(self) -> tuple[float, ...]:
        """x0, y0, x1, y1 of the outline, which must not be empty."""
        return bounds_of(self.outline)

    @property
    def span_px(self) -> float:
        """The longer side of the `bounds`."""
        x0, y0, x1, y1 = self.bounds
        return max(x1 - x0, y1 - y0)

    @cached_property
    def outside_px(self) -> Array:
        """How far each pixel lies outside the mask's edge, in pixels of the maps. All within it have -0.5."""
        # The distance is measured between pixel centres, and the edge is half a pixel nearer.
        return cv2.distanceTransform(1 - self.mask, cv2.DIST_L2, cv2.DIST_MASK_3) - 0.5

    @cached_property
    def distance(self) -> Array:
        """The signed distance from the mask's edge, in pixels of the frame. Negative inside."""
        inside = cv2.distanceTransform(self.mask, cv2.DIST_L2, cv2.DIST_MASK_3)
        return (self.outside_px - inside + self.mask) * np.float32(self.zoom)

    def to_frame(self, pixels: Array) -> Array:
        return pixels * self.scale + self._first_centre

    def from_frame(self, pixels: Array) -> Array:
        return (pixels - self._first_centre) / self.scale

    def at(self, values: Array, pixels: Array) -> Array:
        """Of an array that is shaped like the maps, the values nearest to these pixels of the frame."""
        nearest = np.rint(self.from_frame(pixels)).astype(int)
        return values.take(np.ravel_multi_index((nearest[..., 1], nearest[..., 0]), values.shape, mode="clip"))

    def from_grid(self, window: tuple[float, ...], size: tuple[int, ...]) -> Array:
        """The affine transform to the maps' pixels from those of a grid of this width and height over a window."""
        x0, y0, x1, y1 = window
        step_x = (x1 - x0) / size[0]
        step_y = (y1 - y0) / size[1]
        scale_x, scale_y = self.scale.tolist()
        first_x = (x0 + step_x / 2 - self.window[0]) / scale_x - 0.5
        first_y = (y0 + step_y / 2 - self.window[1]) / scale_y - 0.5
        return np.array([[step_x / scale_x, 0, first_x], [0, step_y / scale_y, first_y]])

    def logits_in(self, window: tuple[float, ...], size: tuple[int, ...]) -> Array:
        """The item's logits, resampled to a grid of this width and height over a window of the frame."""
        maps_from_grid = self.from_grid(window, size)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        item = cv2.warpAffine(self.item, maps_from_grid, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return cv2.LUT(item, _LOGITS_BY_BYTE)

    def share_on_border(self, width: int, height: int) -> float:
        """The share of the outline that lies on the border of a frame of this size."""
        x0, y0, x1, y1 = self.bounds
        if min(x0 + 0.5, y0 + 0.5, width - 0.5 - x1, height - 0.5 - y1) >= self.zoom:
            return 0.0
        from_top_left = self.outline + 0.5
        from_bottom_right = np.array([width, height]) - 0.5 - self.outline
        from_border = np.minimum(from_top_left, from_bottom_right).min(axis=1)
        return float(np.mean(from_border < self.zoom))

    def pieces(self) -> tuple[int, Array]:
        """The connected components of the mask cut along its seams: their number, and each pixel's label from 1."""
        count, labels = self._pieces
        return count - 1, labels

    def count_large_pieces(self) -> int:
        count, labels = self.pieces()
        if count <= 1:
            return count
        areas = np.bincount(labels.ravel())[1:]
        return int(np.count_nonzero(areas > _MIN_PIECE_SHARE * areas.sum()))

    def only(self, kept: Array) -> "Maps":
        """The maps, blank except on the `kept` pixels and the seams beside them."""
        near = cv2.dilate(kept.astype(np.uint8), _NEIGHBOURS_KERNEL, iterations=_KEPT_MARGIN_PX)
        return replace(self, item=self.item * near, seam=self.seam * near)

    def weighed(self, log_odds: float | Array) -> "Maps":
        """With other evidence added to the item's log-odds. Thin lines, such as the rim of a shadow, are removed."""
        prior_odds = (self.item + np.float32(0.5)) / (np.float32(255.5) - self.item)
        odds = prior_odds * np.exp(log_odds, dtype=np.float32)
        item = cv2.convertScaleAbs(odds / (1 + odds), alpha=255)
        return replace(self, item=cv2.morphologyEx(item, cv2.MORPH_OPEN, _THIN_LINE_KERNEL))

    def polygon_in(self, box: tuple[float, ...]) -> Array | None:
        """The outline of the one item that a detection's box holds, if the mask shows one."""
        corners = self.from_frame(np.reshape(box, (2, 2)) - 0.5) + 0.5
        (x0, y0), (x1, y1) = np.rint(corners).clip(0).astype(int).tolist()
        inside = self._without_seams()[y0:y1, x0:x1]
        contours, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(x0, y0))
        largest = max(contours, key=cv2.contourArea, default=None)
        if largest is None or cv2.contourArea(largest) < _MIN_POLYGON_SHARE * inside.size:
            return None
        polygon = cv2.approxPolyDP(largest, _POLYGON_TOLERANCE_PX, closed=True)[:, 0]
        return self.to_frame(polygon) + 0.5

    @cached_property
    def _first_centre(self) -> Array:
        """That of the maps' top left pixel, in the frame."""
        scale_x, scale_y = self.scale.tolist()
        return np.array([self.window[0] + (scale_x - 1) / 2, self.window[1] + (scale_y - 1) / 2])

    @cached_property
    def _pieces(self) -> tuple[int, Array]:
        return cv2.connectedComponents(self._without_seams(), connectivity=4)

    def _without_seams(self) -> Array:
        return self.mask & (self.seam < LIKELY_SEAM)


def bounds_of(points: Array) -> tuple[float, ...]:
    """x0, y0, x1, y1 of their bounding box."""
    # NumPy is slow to reduce across short rows.
    coordinates = np.ascontiguousarray(points.T)
    return (*coordinates.min(axis=1).tolist(), *coordinates.max(axis=1).tolist())
