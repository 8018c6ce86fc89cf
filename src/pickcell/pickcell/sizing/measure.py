"""Measures the item, and accepts the size only if one box explains all three views."""

from dataclasses import dataclass

import cv2
import numpy as np

from pickcell.arrays import Array
from pickcell.cuboid import Cuboid
from pickcell.detection.change import CHANGED
from pickcell.detection.views import View
from pickcell.errors import RefusalError, Status
from pickcell.rig.files import Rig
from pickcell.sizing.edges import EdgeImage
from pickcell.sizing.fit import Fit, best_fit, contradicted
from pickcell.sizing.guesses import guesses
from pickcell.sizing.silhouette import silhouette_mismatch

SHORTEST_M, LONGEST_M = 0.015, 1.2
_LARGEST_SIGMA_M = 0.0025
_LEAST_SUPPORT = 0.55
_LEAST_MEAN_SUPPORT = 0.8
_SURE_SCORE = 0.55


@dataclass(frozen=True)
class Measurement:
    cuboid: Cuboid
    sigma: tuple[float, ...]
    """Standard deviations of length, width and height, in metres."""


def measure(rig: Rig, views: list[View]) -> Measurement:
    """Raises `RefusalError` unless the views show one whole box."""
    cameras, focus = [rig.cameras[view.name] for view in views], rig.focus
    if sum(_cartons(view) > 1 for view in views) >= 2:
        raise RefusalError(Status.SEVERAL, "more than one parcel is on the table")
    images = [EdgeImage(rig.cameras[view.name], view, rig.empty[view.name], focus) for view in views]
    if not (starts := guesses(cameras, views)):
        raise _explain(views, "the item has no clear outline")
    fit = best_fit(images, starts)
    if doubt := _doubt(fit, views, images):
        raise _explain(views, doubt)

    cuboid = Cuboid(*fit.box.tolist())
    for camera, view in zip(cameras, views, strict=True):
        if not camera.sees(cuboid.corners()).all():
            raise RefusalError(Status.OUT_OF_VIEW, f"the item reaches past the edge of the {view.name} view")
    for camera, view in zip(cameras, views, strict=True):
        if mismatch := silhouette_mismatch(camera, view, cuboid):
            raise _cut_off(views) or mismatch
    if cuboid.size.min() < SHORTEST_M or cuboid.size.max() > LONGEST_M:
        limits = f"{SHORTEST_M * 1000:.0f} to {LONGEST_M * 1000:.0f} mm"
        raise RefusalError(Status.OUT_OF_RANGE, f"a side is outside the range of {limits}")
    order = [0, 1, 2] if cuboid.length >= cuboid.width else [1, 0, 2]
    return Measurement(cuboid.canonical(), tuple(fit.sigma[order].tolist()))


def _doubt(fit: Fit, views: list[View], images: list[EdgeImage]) -> str | None:
    for view, image, support in zip(views, images, fit.outline_support, strict=True):
        if not len(support) or support.mean() < _LEAST_SUPPORT or contradicted(image, fit.box):
            return f"no box fits the edges in the {view.name} view"
    if np.concatenate(fit.outline_support).mean() < _LEAST_MEAN_SUPPORT or fit.sigma.max() > _LARGEST_SIGMA_M:
        return "too few of the box's edges can be seen"
    return None


def _explain(views: list[View], doubt: str) -> RefusalError:
    """The likeliest cause of a failed fit."""
    if any(_cartons(view) > 1 for view in views) or _patches(views[0]) > 1:
        return RefusalError(Status.SEVERAL, "more than one item is on the table")
    return _cut_off(views) or RefusalError(Status.UNRELIABLE, f"{doubt}: the item is no box, or a camera has moved")


def _cut_off(views: list[View]) -> RefusalError | None:
    for view in views:
        border = np.concatenate([view.change[0], view.change[-1], view.change[:, 0], view.change[:, -1]])
        if np.count_nonzero(border == CHANGED) > 5:
            return RefusalError(Status.OUT_OF_VIEW, f"the item reaches past the edge of the {view.name} view")
    return None


def _cartons(view: View) -> int:
    """How many cartons the detector is sure of, not counting a face that it found inside a carton."""
    boxes: list[Array] = []
    for box in (np.array(found.box) for found in view.detections if found.score >= _SURE_SCORE):
        if all(_overlap(box, other) < 0.8 for other in boxes):
            boxes.append(box)
    return len(boxes)


def _overlap(a: Array, b: Array) -> float:
    common = np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0).prod()
    return float(common / min((a[2:] - a[:2]).prod(), (b[2:] - b[:2]).prod()))


def _patches(view: View) -> int:
    solid = cv2.morphologyEx((view.change == CHANGED).astype(np.uint8), cv2.MORPH_OPEN, np.ones((15, 15), np.uint8))
    apart = cv2.connectedComponents(view.change)[1]
    return len(np.unique(apart[solid > 0]))
