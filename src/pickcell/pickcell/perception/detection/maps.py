"""The probability maps that EODNet's mask head gives for a window of a frame."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.core.images import reduced
from pickcell.perception.detection.detections import BOTTOM_RIGHT, TOP_LEFT

LIKELY = 128
"""A probability of one half. The maps hold probabilities as bytes."""
LIKELY_SEAM = 90
"""Seams are thin, so the network is seldom as sure of them."""
_TANGENT_REACH_POINTS = 2
_KEPT_MARGIN_PX = 3
_MIN_POLYGON_SHARE = 0.25
"""Of the detection's box."""
_POLYGON_TOLERANCE_PX = 1
_NEIGHBOURS_KERNEL = np.ones((3, 3), np.uint8)
_THIN_LINE_KERNEL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


@dataclass(frozen=True, eq=False)
class Maps:
    item: Array
    """The probability that a pixel shows an item."""
    seam: Array
    """The probability that two items meet there."""
    window: tuple[float, ...]
    """x0, y0, x1, y1 of what the maps cover, in pixels of the frame."""
    hand: Array | None = None
    """The probability that a pixel shows a hand or a sleeve. Only the detection stage has it."""

    @cached_property
    def mask(self) -> Array:
        return (self.item >= LIKELY).view(np.uint8)

    @cached_property
    def scale(self) -> Array:
        """The frame's pixels for each pixel of the maps, in x and y."""
        return _size_of(self.window) / self.item.shape[::-1]

    @property
    def zoom(self) -> float:
        """The mean of `scale`."""
        return float(self.scale.mean())

    @cached_property
    def outline(self) -> Array:
        """The points of the mask's contours, in order and in pixels of the frame. Empty if the mask is."""
        contours, _ = cv2.findContours(self.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        if not contours:
            return np.zeros((0, 2))
        points = np.concatenate(contours)[:, 0]
        # A contour runs through the centres of the last pixels, half a pixel inside the mask's edge.
        tangents = np.roll(points, -_TANGENT_REACH_POINTS, axis=0) - np.roll(points, _TANGENT_REACH_POINTS, axis=0)
        outward = tangents[:, ::-1] * (-1, 1) / np.maximum(np.linalg.norm(tangents, axis=1, keepdims=True), 1)
        return self.to_frame(points + outward / 2)

    @cached_property
    def distance(self) -> Array:
        """The signed distance from the mask's edge, in pixels of the frame. Negative inside."""
        outside = cv2.distanceTransform(1 - self.mask, cv2.DIST_L2, cv2.DIST_MASK_3)
        inside = cv2.distanceTransform(self.mask, cv2.DIST_L2, cv2.DIST_MASK_3)
        # Both are measured between pixel centres, and the edge is half a pixel nearer.
        return (outside - inside + self.mask - 0.5) * np.float32(self.zoom)

    def to_frame(self, pixels: Array) -> Array:
        return (pixels + 0.5) * self.scale + self.window[TOP_LEFT] - 0.5

    def from_frame(self, pixels: Array) -> Array:
        return (pixels + 0.5 - self.window[TOP_LEFT]) / self.scale - 0.5

    def at(self, values: Array, pixels: Array) -> Array:
        """Of an array that is shaped like the maps, the values nearest to these pixels of the frame."""
        last_pixel = np.array(values.shape[::-1]) - 1
        nearest = np.rint(self.from_frame(pixels)).clip(0, last_pixel).astype(int)
        return values[nearest[..., 1], nearest[..., 0]]

    def logits_in(self, window: tuple[float, ...], size: tuple[int, ...]) -> Array:
        """The item's logits, resampled to a grid of this width and height over a window of the frame."""
        steps = _size_of(window) / size
        first_centre = self.from_frame(window[TOP_LEFT] + steps / 2 - 0.5)
        maps_from_grid = np.column_stack([np.diag(steps / self.scale), first_centre])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        item = cv2.warpAffine(self.item, maps_from_grid, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return np.log((item + np.float32(1)) / (np.float32(256) - item))

    def picture_from(self, frame: Image) -> Image:
        """What the frame shows on the grid of the maps."""
        x0, y0, x1, y1 = map(round, self.window)
        return reduced(frame[y0:y1, x0:x1], self.item.shape[::-1])

    def share_on_border(self, width: int, height: int) -> float:
        """The share of the outline that lies on the border of a frame of this size."""
        from_top_left = self.outline + 0.5
        from_bottom_right = np.array([width, height]) - 0.5 - self.outline
        from_border = np.minimum(from_top_left, from_bottom_right).min(axis=1)
        return float(np.mean(from_border < self.zoom))

    def pieces(self) -> tuple[int, Array]:
        """The connected components of the mask cut along its seams: their number, and each pixel's label from 1."""
        count, labels = cv2.connectedComponents(self._without_seams(), connectivity=4)
        return count - 1, labels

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

    def _without_seams(self) -> Array:
        return self.mask & (self.seam < LIKELY_SEAM)


def _size_of(window: tuple[float, ...]) -> Array:
    return np.subtract(window[BOTTOM_RIGHT], window[TOP_LEFT])
