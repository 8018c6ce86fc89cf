"""What the network should answer for one training image."""

from collections.abc import Collection
from dataclasses import dataclass

import cv2
import numpy as np

from pickcell.core.arrays import Array

UNKNOWN = 255
"""Among the owners, a pixel that the labels say nothing about."""
_SOME_ITEM = 254
"""A pixel in the middle of a box that has no outline."""
_HAND = 253
_BOX_CORE_SHARE = 0.7
"""The axes of the ellipse that counts as item, as shares of its box's sides."""
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Target:
    boxes: Array
    """Rows of x0, y0, x1, y1 in pixels, and the class."""
    owners: Array
    """For each pixel the number of the item that it shows, from 1, or 0 for the background."""

    def maps(self) -> Array:
        """Planes at half size: each cell's share of item, seam and hand, of known and of outlined, and the outlines."""
        known = self.owners != UNKNOWN
        item = known & (self.owners > 0)
        square = np.ones((3, 3), np.uint8)
        highest = cv2.dilate(self.owners * item, square)  # The product masks all that is no item.
        lowest = cv2.erode(np.where(item, self.owners, np.uint8(UNKNOWN)), square)
        seam = cv2.dilate((highest > lowest).view(np.uint8), square)
        hand = self.owners == _HAND
        outlined = known & (self.owners != _SOME_ITEM)
        planes = (item, seam, hand, known, outlined)
        shares = [cv2.resize(255 * plane.view(np.uint8), None, None, 0.5, 0.5, cv2.INTER_AREA) for plane in planes]
        near_outline = cv2.morphologyEx(shares[0], cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
        return np.array([*shares, near_outline]) / np.float32(255)


def owners_of_outlines(outlines: list[Array], size: tuple[int, int], hands: Collection[int] = ()) -> Array:
    """The outlines are in pixels, and `hands` are places among them. The smaller of two is taken to be in front."""
    owners = np.zeros(size[::-1], np.uint8)
    areas = [cv2.contourArea(outline.astype(np.float32)) for outline in outlines]
    for index in np.argsort(areas)[::-1].tolist():
        points = np.round((outlines[index] - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
        owner = _HAND if index in hands else index % (_HAND - 1) + 1
        cv2.fillPoly(owners, [points], [owner], shift=_SUBPIXEL_BITS)
    return owners


def owners_of_boxes(boxes: Array, size: tuple[int, int]) -> Array:
    """Only the middle of a box is surely item. What is outside may be too, as some labels cover only one face."""
    owners = np.full(size[::-1], UNKNOWN, np.uint8)
    for x0, y0, x1, y1 in boxes[:, :4].tolist():
        centre = ((x0 + x1) / 2, (y0 + y1) / 2)
        axes = (_BOX_CORE_SHARE * (x1 - x0), _BOX_CORE_SHARE * (y1 - y0))
        cv2.ellipse(owners, (centre, axes, 0), [_SOME_ITEM], cv2.FILLED)
    return owners
