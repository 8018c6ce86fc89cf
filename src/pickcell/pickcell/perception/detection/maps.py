"""What EODNet's mask head says about each pixel of a part of a frame."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.core.images import reduced

LIKELY = 128
"""A chance of one half. The maps hold chances as bytes."""
_SEAM = 90
"""Seams are thin, so the network is seldom as sure of them."""
_SQUARE = np.ones((3, 3), np.uint8)
_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


@dataclass(frozen=True, eq=False)
class Maps:
    item: Array
    """The chance that a pixel shows an item."""
    seam: Array
    """The chance that two items meet there."""
    window: tuple[float, ...]
    """x0, y0, x1, y1 of what the maps cover, in pixels of the frame."""
    hand: Array | None = None
    """The chance that a pixel shows a hand or a sleeve. Only the detection stage has it."""

    @cached_property
    def mask(self) -> Array:
        return (self.item >= LIKELY).view(np.uint8)

    @cached_property
    def scale(self) -> Array:
        """The frame's pixels for each pixel of the maps, in x and y."""
        return np.subtract(self.window[2:], self.window[:2]) / self.item.shape[::-1]

    @property
    def zoom(self) -> float:
        return float(self.scale.mean())

    @cached_property
    def outline(self) -> Array:
        """The points around the mask, in order and in pixels of the frame. Empty if the mask is."""
        contours = cv2.findContours(self.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        if not contours:
            return np.zeros((0, 2))
        points = np.concatenate(contours)[:, 0]
        # A contour runs through the middles of the last pixels, half a pixel inside the mask's edge.
        along = np.roll(points, -2, axis=0) - np.roll(points, 2, axis=0)
        outward = along[:, ::-1] * (-1, 1) / np.maximum(np.linalg.norm(along, axis=1, keepdims=True), 1)
        return self.to_frame(points + outward / 2)

    @cached_property
    def distance(self) -> Array:
        """How far each pixel is outside the mask, in pixels of the frame. Negative inside."""
        outside, inside = (cv2.distanceTransform(mask, cv2.DIST_L2, 3) for mask in (1 - self.mask, self.mask))
        return (outside - inside + self.mask - 0.5) * np.float32(self.zoom)

    def to_frame(self, pixels: Array) -> Array:
        return (pixels + 0.5) * self.scale + self.window[:2] - 0.5

    def from_frame(self, pixels: Array) -> Array:
        return (pixels + 0.5 - self.window[:2]) / self.scale - 0.5

    def at(self, values: Array, pixels: Array) -> Array:
        """Of an array that is shaped like the maps, the values nearest to these pixels of the frame."""
        places = np.rint(self.from_frame(pixels)).clip(0, np.array(values.shape[::-1]) - 1).astype(int)
        return values[places[..., 1], places[..., 0]]

    def logits_in(self, window: tuple[float, ...], size: tuple[int, ...]) -> Array:
        """Of the item, on a grid of this width and height over a window of the frame."""
        steps = np.subtract(window[2:], window[:2]) / size
        matrix = np.column_stack([np.diag(steps / self.scale), self.from_frame(window[:2] + steps / 2 - 0.5)])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        chances = cv2.warpAffine(self.item, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return np.log((chances + np.float32(1)) / (np.float32(256) - chances))

    def picture_from(self, frame: Image) -> Image:
        """What the frame shows on the grid of the maps."""
        x0, y0, x1, y1 = map(round, self.window)
        return reduced(frame[y0:y1, x0:x1], self.item.shape[::-1])

    def share_on_border(self, width: int, height: int) -> float:
        """Of the outline, in a frame of this size."""
        inside = np.minimum(self.outline + 0.5, np.array([width, height]) - 0.5 - self.outline).min(axis=1)
        return float(np.mean(inside < self.zoom))

    def pieces(self) -> tuple[int, Array]:
        """The mask cut along its seams: how many pieces there are, and each pixel's number from 1."""
        count, numbers = cv2.connectedComponents(self._without_seams(), connectivity=4)
        return count - 1, numbers

    def only(self, kept: Array) -> "Maps":
        """Without what is not among the `kept` pixels or on the seams beside them."""
        near = cv2.dilate(kept.astype(np.uint8), _SQUARE, iterations=3)
        return replace(self, item=self.item * near, seam=self.seam * near)

    def weighed(self, log_odds: float | Array) -> "Maps":
        """With other evidence added to the item's odds. It leaves no thin lines, such as the rim of a shadow."""
        odds = (self.item + np.float32(0.5)) / (np.float32(255.5) - self.item) * np.exp(log_odds, dtype=np.float32)
        item = cv2.convertScaleAbs(odds / (1 + odds), alpha=255)
        return replace(self, item=cv2.morphologyEx(item, cv2.MORPH_OPEN, _DISC))

    def polygon_in(self, box: tuple[float, ...]) -> Array | None:
        """The outline of the one item that a detection's box holds, if the mask shows one."""
        corners = np.reshape(box, (2, 2))
        (x0, y0), (x1, y1) = np.rint(self.from_frame(corners - 0.5) + 0.5).clip(0).astype(int).tolist()
        inside = self._without_seams()[y0:y1, x0:x1]
        contours = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(x0, y0))[0]
        largest = max(contours, key=cv2.contourArea, default=None)
        if largest is None or cv2.contourArea(largest) < 0.25 * inside.size:
            return None
        return self.to_frame(cv2.approxPolyDP(largest, 1, True)[:, 0]) + 0.5

    def _without_seams(self) -> Array:
        return self.mask * (self.seam < _SEAM)
