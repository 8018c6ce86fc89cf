"""Tells two items that touch from one, by the detector's boxes and seams."""

from dataclasses import replace

import cv2
import numpy as np

from pickcell.core.codes import Reason
from pickcell.core.cuboid import Cuboid
from pickcell.core.errors import RefusalError
from pickcell.perception.detection.detections import Detection, shares_inside
from pickcell.perception.detection.maps import LIKELY
from pickcell.perception.detection.views import OutlinedView
from pickcell.perception.sizing.edges import EdgeImage

_TOUCHING = "two items stand against or on top of each other"
_RIM = np.ones((15, 15), np.uint8)
_SURE_SCORE = 0.5
_NESTED = 0.8
"""A detection that has this share of its box in a better one's is a part of the same item."""
_LEAST_PIECE = 0.06
"""Of the mask."""
_LEAST_SEAM = 0.2
"""Pixels of seam for each pixel of the outline."""


def check_single_within(images: list[EdgeImage], box: Cuboid) -> None:
    """What lies beside the box, such as a scrap of paper in its mask, does not count here."""
    if any(_shows_several(image.view) for image in images):
        views = [_within(image, box) for image in images]
        if any(map(_shows_several, views)):
            check_single(views)


def check_single(views: list[OutlinedView], *, carton: bool = False) -> None:
    """A `carton` that no box fits is probably two, so then one view's word is enough."""
    hints = sum(_shows_several(view) or has_seam(view) for view in views)
    if hints >= (1 if carton else 2):
        raise RefusalError(Reason.ITEMS_TOUCHING, _TOUCHING)


def _shows_several(view: OutlinedView) -> bool:
    return _count_detected(view) > 1 or _count_pieces(view) > 1


def _within(image: EdgeImage, box: Cuboid) -> OutlinedView:
    view = image.view
    outline = cv2.convexHull(view.maps.from_frame(image.camera.project(box.corners())).round().astype(np.int32))
    silhouette = cv2.fillConvexPoly(np.zeros_like(view.maps.item), outline, [1])
    silhouette = cv2.erode(silhouette, _RIM)
    detections = [found for found in view.detections if view.maps.at(silhouette, found.middle)]
    return replace(view, detections=detections, maps=view.maps.only(silhouette))


def has_seam(view: OutlinedView) -> bool:
    return bool(np.count_nonzero(view.maps.seam > LIKELY) > _LEAST_SEAM * len(view.maps.outline))


def _count_detected(view: OutlinedView) -> int:
    """How many items the detector is sure of."""
    kept: list[Detection] = []
    for found in view.detections:
        if found.score >= _SURE_SCORE and not _is_nested(found, kept):
            kept.append(found)
    return len(kept)


def _count_pieces(view: OutlinedView) -> int:
    """Into how many pieces its seams cut the mask."""
    areas = np.bincount(view.maps.pieces()[1].ravel())[1:]
    return int(np.count_nonzero(areas > _LEAST_PIECE * areas.sum()))


def _is_nested(found: Detection, others: list[Detection]) -> bool:
    shares = [*shares_inside([found], others), *shares_inside(others, [found])]
    return bool(max(shares) >= _NESTED)
