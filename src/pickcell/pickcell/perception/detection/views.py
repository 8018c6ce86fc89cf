"""What the detection stage passes on from each camera."""

from dataclasses import dataclass

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.core.images import reduced
from pickcell.perception.detection.detections import Detection
from pickcell.perception.detection.maps import Maps

_CLOSE_UP_SIDE = 160
_CLOSE_UP_MARGIN, _CROP_MARGIN = 0.02, 0.08
"""Shares of the item's longer side in the image."""
_LEAST_CROP_MARGIN_PX = 16


@dataclass(frozen=True, eq=False)
class View:
    name: str
    crop: Image
    origin: tuple[int, int]
    """The crop's top left pixel in the full frame."""
    detections: list[Detection]
    maps: Maps | None
    """None if the camera gives only barcodes."""

    def shows_item_at(self, pixel: Array) -> bool:
        """Whether a pixel of the full frame lies within the item's outline."""
        if self.maps is None:
            return True
        return cv2.pointPolygonTest(cv2.convexHull(self.maps.outline.astype(np.float32)), pixel.tolist(), False) >= 0


@dataclass(frozen=True, eq=False)
class OutlinedView(View):
    """The view of a camera that measures."""

    maps: Maps

    @classmethod
    def cut_from(cls, name: str, frame: Image, detections: list[Detection], maps: Maps) -> "OutlinedView":
        margin = max(_LEAST_CROP_MARGIN_PX, _CROP_MARGIN * np.ptp(maps.outline, axis=0).max())
        # Sides that can be halved are shrunk faster.
        x0, y0, x1, y1 = (4 * np.round(around(maps.outline, margin).clip(0) / 4)).astype(int).tolist()
        return cls(name, frame[y0:y1, x0:x1], (x0, y0), detections, maps)

    def close_up(self) -> Image:
        """The crop, cut down to the item."""
        outline = self.maps.outline - self.origin
        x0, y0, x1, y1 = around(outline, 2 + _CLOSE_UP_MARGIN * np.ptp(outline, axis=0).max()).clip(0).astype(int)
        part = self.crop[y0:y1, x0:x1]
        while min(part.shape[:2]) >= 2 * _CLOSE_UP_SIDE:
            height, width = (side // 2 for side in part.shape[:2])
            part = reduced(part[: 2 * height, : 2 * width], (width, height))
        return part


def outlined(views: list[View]) -> list[OutlinedView]:
    return [view for view in views if isinstance(view, OutlinedView)]


def around(points: Array, margin: float | Array) -> Array:
    """x0, y0, x1, y1 of the box that holds the points with this margin."""
    return np.concatenate([points.min(axis=0) - margin, points.max(axis=0) + margin])
