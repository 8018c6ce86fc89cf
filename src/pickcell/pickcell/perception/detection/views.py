"""What the detection stage passes on from each camera."""

from dataclasses import dataclass

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.core.images import reduced
from pickcell.perception.detection.detections import Detection
from pickcell.perception.detection.maps import Maps

# The margins' shares are of the item's longer side in the image.
_CROP_MARGIN_SHARE = 0.08
_MIN_CROP_MARGIN_PX = 16
_CROP_ALIGNMENT_PX = 4
"""Sides that can be halved are shrunk faster."""
_CLOSE_UP_MARGIN_SHARE = 0.02
_CLOSE_UP_EXTRA_MARGIN_PX = 2
_CLOSE_UP_SIDE_PX = 160
"""A close-up is halved as long as its shorter side stays at least this long."""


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
        """Whether a pixel of the full frame lies within the convex hull of the item's outline."""
        if self.maps is None:
            return True
        hull = cv2.convexHull(self.maps.outline.astype(np.float32))
        return cv2.pointPolygonTest(hull, pixel.tolist(), measureDist=False) >= 0


@dataclass(frozen=True, eq=False)
class OutlinedView(View):
    """The view of a camera that measures."""

    maps: Maps

    @classmethod
    def cut_from(cls, name: str, frame: Image, detections: list[Detection], maps: Maps) -> "OutlinedView":
        longer_side = np.ptp(maps.outline, axis=0).max()
        margin = max(_MIN_CROP_MARGIN_PX, _CROP_MARGIN_SHARE * longer_side)
        bounds = around(maps.outline, margin).clip(0)
        aligned = _CROP_ALIGNMENT_PX * np.round(bounds / _CROP_ALIGNMENT_PX)
        x0, y0, x1, y1 = aligned.astype(int).tolist()
        return cls(name, frame[y0:y1, x0:x1], (x0, y0), detections, maps)

    def close_up(self) -> Image:
        """The crop, cut down to the item."""
        outline = self.maps.outline - self.origin
        longer_side = np.ptp(outline, axis=0).max()
        margin = _CLOSE_UP_EXTRA_MARGIN_PX + _CLOSE_UP_MARGIN_SHARE * longer_side
        x0, y0, x1, y1 = around(outline, margin).clip(0).astype(int)
        part = self.crop[y0:y1, x0:x1]
        while min(part.shape[:2]) >= 2 * _CLOSE_UP_SIDE_PX:
            height, width = (side // 2 for side in part.shape[:2])
            part = reduced(part[: 2 * height, : 2 * width], (width, height))
        return part


def outlined(views: list[View]) -> list[OutlinedView]:
    return [view for view in views if isinstance(view, OutlinedView)]


def around(points: Array, margin: float | Array) -> Array:
    """x0, y0, x1, y1 of the points' bounding box, with this margin."""
    return np.concatenate([points.min(axis=0) - margin, points.max(axis=0) + margin])
