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

_MIN_VIEWS = 2
_MIN_VIEWS_FOR_CARTON = 1
"""A carton that no box fits is probably two."""
_SILHOUETTE_MARGIN_KERNEL = np.ones((15, 15), np.uint8)
_SURE_SCORE = 0.5
_NESTED_SHARE = 0.8
"""Two detections are of the same item if one has this share of its box in the other's."""
_MIN_SEAM_PX_PER_OUTLINE_PX = 0.2


def check_single_within(images: list[EdgeImage], box: Cuboid) -> None:
    """As `check_single`, but ignores what lies beside the box, such as a scrap of paper in its mask."""
    if not any(_shows_several(image.view) for image in images):
        return
    views = [_within_silhouette(image, box) for image in images]
    if any(_shows_several(view) for view in views):
        check_single(views)


def check_single(views: list[OutlinedView], *, carton: bool = False) -> None:
    """Raises `RefusalError` if enough views show several items or a seam. `carton` is for one that no box fits."""
    suspect_views = [view for view in views if _shows_several(view) or has_seam(view)]
    min_views = _MIN_VIEWS_FOR_CARTON if carton else _MIN_VIEWS
    if len(suspect_views) >= min_views:
        raise RefusalError(Reason.ITEMS_TOUCHING, "two items stand against or on top of each other")


def has_seam(view: OutlinedView) -> bool:
    seam_px = np.count_nonzero(view.maps.seam > LIKELY)
    return bool(seam_px > _MIN_SEAM_PX_PER_OUTLINE_PX * len(view.maps.outline))


def _shows_several(view: OutlinedView) -> bool:
    return _count_detected(view) > 1 or view.maps.count_large_pieces() > 1


def _within_silhouette(image: EdgeImage, box: Cuboid) -> OutlinedView:
    view = image.view
    corners = view.maps.from_frame(image.camera.project(box.corners()))
    hull = cv2.convexHull(corners.round().astype(np.int32))
    silhouette = cv2.fillConvexPoly(np.zeros_like(view.maps.item), hull, [1])
    silhouette = cv2.erode(silhouette, _SILHOUETTE_MARGIN_KERNEL)
    detections = [found for found in view.detections if view.maps.at(silhouette, found.middle)]
    return replace(view, detections=detections, maps=view.maps.only(silhouette))


def _count_detected(view: OutlinedView) -> int:
    """How many items the detector is sure of."""
    kept: list[Detection] = []
    for found in view.detections:
        if found.score >= _SURE_SCORE and not (kept and _is_nested(found, kept)):
            kept.append(found)
    return len(kept)


def _is_nested(found: Detection, others: list[Detection]) -> bool:
    shares = [*shares_inside([found], others), *shares_inside(others, [found])]
    return bool(max(shares) >= _NESTED_SHARE)
