"""The first stage of an inspection: cuts what stands on the table out of the three frames."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from pickcell.arrays import Array, Image
from pickcell.detection.change import CHANGED, Background, around
from pickcell.detection.detector import Detection, Detector
from pickcell.detection.hull import Hull
from pickcell.errors import RefusalError, Status
from pickcell.images import reduced, size_within
from pickcell.rig.files import Rig

_WORKING_SIDE, _CLOSE_UP_SIDE = 700, 160
_MARGIN_PX = 16
_LEAST_AREA_PX = 60
_CONTEXT, _DETECTION_SIDE = 0.35, 192
"""The detector sees only what changed, with this share more on each side, in at most so many pixels."""


@dataclass(frozen=True, eq=False)
class View:
    """What one camera saw on the table."""

    name: str
    detections: list[Detection]
    change: Array
    """The item's change map, over the whole frame at a lower resolution."""
    crop: Image
    origin: tuple[int, int]
    """The crop's top left pixel in the full frame."""
    gain: tuple[float, ...]
    """Each channel's exposure, relative to the empty view."""
    zoom: float
    """The full frame's pixels for each pixel of `change`."""

    def shows_item_at(self, pixel: Array) -> bool:
        """Whether a pixel of the full frame lies within the item's outline."""
        changed = cv2.findNonZero(self.change)
        return cv2.pointPolygonTest(cv2.convexHull(changed), (pixel / self.zoom).tolist(), False) >= 0

    def close_up(self) -> Image:
        """The crop, cut down to its only detection or else to what changed, without the shadow if that can be told."""
        sure = (self.change == CHANGED).astype(np.uint8)
        item = sure if cv2.countNonZero(sure) > 0.3 * cv2.countNonZero(self.change) else self.change
        x, y, width, height = np.multiply(cv2.boundingRect(item), self.zoom)
        box = np.array(self.detections[0].box if len(self.detections) == 1 else (x, y, x + width, y + height))
        x0, y0, x1, y1 = np.maximum(box - self.origin * 2 + self.zoom * np.array([-4, -4, 4, 4]), 0).astype(int)
        part = self.crop[y0:y1, x0:x1]
        while min(part.shape[:2]) >= 2 * _CLOSE_UP_SIDE:
            height, width = (side // 2 for side in part.shape[:2])
            part = reduced(part[: 2 * height, : 2 * width], (width, height))
        return part


def at_working_size(image: Image) -> Image:
    return reduced(image, size_within(image, _WORKING_SIDE))


class ItemFinder:
    def __init__(self, rig: Rig, detector: Detector) -> None:
        self._rig, self._detector = rig, detector
        empty = {name: at_working_size(image) for name, image in rig.empty.items()}
        self._backgrounds = {name: Background(image) for name, image in empty.items()}
        cameras = {name: rig.cameras[name].resized(*image.shape[1::-1]) for name, image in empty.items()}
        self._hull = Hull(cameras, rig.focus)

    def __call__(self, images: Mapping[str, Image]) -> list[View]:
        for name, image in images.items():
            self._rig.check_size(name, image, f"the {name} frame")
        small = {name: at_working_size(image) for name, image in images.items()}
        changes, gains = {}, {}
        for name, image in small.items():
            changes[name], gains[name], moved = self._backgrounds[name].compare(image)
            if moved:
                raise RefusalError(Status.UNRELIABLE, f"the {name} camera has moved since its empty view was taken")
            if gains[name].min() < 0.2 or gains[name].max() > 5:
                raise RefusalError(Status.UNRELIABLE, f"the {name} view is far darker or brighter than its empty view")
        items = self._hull.on_table(changes)
        if min(np.count_nonzero(change) for change in items.values()) < _LEAST_AREA_PX:
            raise self._why_no_item(changes, items)
        found = self._detect(small, items)
        return [_view(name, images[name], items[name], gains[name], found[name]) for name in images]

    def _detect(self, images: dict[str, Image], items: dict[str, Array]) -> dict[str, list[Detection]]:
        parts = {name: around(item, round(_CONTEXT * max(cv2.boundingRect(item)[2:]))) for name, item in items.items()}
        found = self._detector.in_each([images[name][part] for name, part in parts.items()], _DETECTION_SIDE)
        return {
            name: [one.moved(1, (columns.start, rows.start)) for one in detections]
            for (name, (rows, columns)), detections in zip(parts.items(), found, strict=True)
        }

    def _why_no_item(self, changes: dict[str, Array], items: dict[str, Array]) -> RefusalError:
        if np.count_nonzero(items["top"]) >= _LEAST_AREA_PX:
            return RefusalError(Status.OUT_OF_VIEW, "not every camera sees the item")
        if np.count_nonzero(changes["top"] == CHANGED) >= 10 * _LEAST_AREA_PX:
            return RefusalError(Status.UNRELIABLE, "the top camera sees something that the others do not")
        without_top = self._hull.on_table(changes | {"top": np.full_like(changes["top"], CHANGED)})
        if min(np.count_nonzero(change == CHANGED) for change in without_top.values()) >= 10 * _LEAST_AREA_PX:
            return RefusalError(Status.UNRELIABLE, "the top camera does not see what the others do")
        return RefusalError(Status.EMPTY, "nothing is on the table")


def _view(name: str, image: Image, change: Array, gain: Array, found: list[Detection]) -> View:
    """`found` is in the pixels of `change`."""
    scale = np.divide(image.shape[1::-1], change.shape[::-1])
    x, y, width, height = cv2.boundingRect(change)
    boxes, detections = [(x, y, x + width, y + height)], []
    for one in found:
        x0, y0, x1, y1 = (round(side) for side in one.box)
        if np.count_nonzero(change[y0:y1, x0:x1]) > 0.25 * (x1 - x0) * (y1 - y0):
            boxes.append((x0, y0, x1, y1))
            detections.append(one.moved(scale, (0, 0)))
    outer = np.array([np.min(boxes, axis=0)[:2] - _MARGIN_PX, np.max(boxes, axis=0)[2:] + _MARGIN_PX]) * scale
    # Sides that can be halved are shrunk faster.
    (x0, y0), (x1, y1) = (4 * np.maximum(outer / 4, 0).round()).astype(int).tolist()
    return View(name, detections, change, image[y0:y1, x0:x1], (x0, y0), tuple(gain.tolist()), float(scale[0]))
