"""Tests for the reasons why no single box fits the views. Each gives its refusal, or None."""

from itertools import product

import cv2
import numpy as np

from pickcell.arrays import Array
from pickcell.detection.change import CHANGED
from pickcell.detection.views import View
from pickcell.errors import RefusalError, Status
from pickcell.sizing.edges import EdgeImage
from pickcell.sizing.fit import Fit, best_fit
from pickcell.sizing.guesses import yaws
from pickcell.sizing.model import EDGES, cuboid_of
from pickcell.sizing.profiles import Profiles, edges_of
from pickcell.sizing.silhouette import notch_m, surplus_m2

_SURE_SCORE = 0.55
BOX_SUPPORT = 0.75
"""No bottle or can has this many edges where a box would."""
_PAIR_SUPPORT, _DISSENT = 0.8, 0.65
_SIDE_SUPPORT, _RIVAL_SUPPORT, _BEYOND_DOUBT = 0.58, 0.7, 0.94
_RIVAL_MOVES_M, _RIVAL_REACH_PX = np.arange(4, 22) / 1000, 14
_DEEP_NOTCH_M = 0.026


def past_the_edge(view: View) -> RefusalError:
    return RefusalError(Status.OUT_OF_VIEW, f"the item reaches past the edge of the {view.name} view")


def cut_off(views: list[View]) -> RefusalError | None:
    for view in views:
        border = np.concatenate([view.change[0], view.change[-1], view.change[:, 0], view.change[:, -1]])
        if np.count_nonzero(border == CHANGED) > 5:
            return past_the_edge(view)
    return None


def apart(images: list[EdgeImage], top_patches: list[Array]) -> RefusalError | None:
    """From above, two solid patches, or one with a narrow waist."""
    mask = cv2.drawContours(np.zeros_like(images[0].view.change), top_patches, -1, [1], cv2.FILLED)
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
    lobes = cv2.connectedComponents((depth > 0.45 * depth.max()).astype(np.uint8))[1]
    areas = np.array([[cv2.contourArea(patch), cv2.contourArea(cv2.convexHull(patch))] for patch in top_patches])
    solid = sum(area > 0.85 * hull and area > 0.05 * areas.max() for area, hull in areas)
    if solid > 1 or len(np.unique(lobes[depth > 0.7 * depth.max()])) > 1:
        return RefusalError(Status.SEVERAL, "more than one item is on the table")
    return None


def moved_camera(images: list[EdgeImage], fit: Fit | None) -> RefusalError | None:
    """Two views agree on a box, and on there being nothing else, and the third sees its edges elsewhere."""
    if fit and fit.least_support() > _DISSENT:
        return None
    found = []
    for image in images:
        others = [other for other in images if other is not image]
        pair = best_fit(others, yaws(images[0]))
        if pair and pair.least_support() > _PAIR_SUPPORT and not surplus_m2(others, [cuboid_of(pair.box).corners()]):
            found.append((pair.support(), image.view.name))
    if not found:
        return None
    if any(cartons(image.view) > 1 for image in images):
        return RefusalError(Status.SEVERAL, "more than one parcel is on the table")
    return RefusalError(Status.UNRELIABLE, f"the {max(found)[1]} view disagrees with the others: has a camera moved?")


def missing_outline(images: list[EdgeImage], fit: Fit) -> RefusalError | None:
    """A moved camera can make a low box look taller, whose top then stands in the air in another view."""
    seen = fit.seen
    missing = seen.outline & (EDGES[seen.numbers, 2] > 0) & (fit.agrees.mean(axis=1) <= 0.25) & ~seen.hidden.any(axis=1)
    for number, image in enumerate(images):
        if missing[seen.views == number].sum() > 1:
            return RefusalError(
                Status.UNRELIABLE, f"the {image.view.name} view does not show the box's top where the others do"
            )
    return None


def doubtful_side(images: list[EdgeImage], fit: Fit) -> RefusalError | None:
    """A side with few of its edges in sight, or with as good an outline further out, may have been fitted to print."""
    doubt = RefusalError(Status.UNRELIABLE, "a side of the box cannot be told from the print or the shadow near it")
    sides = list(product((0, 1), (-1, 1)))
    if any(fit.support(EDGES[fit.seen.numbers, axis] == sign) < _SIDE_SUPPORT for axis, sign in sides):
        return doubt
    if fit.support() >= _BEYOND_DOUBT:
        return None
    edges, scales = edges_of(images, cuboid_of(fit.box))
    found = Profiles(images, edges, np.arange(-_RIVAL_REACH_PX - 2, _RIVAL_REACH_PX + 3.0)).peaks() > 2
    shares = (found[..., 1:] | found[..., :-1]).mean(axis=1)[:, _RIVAL_REACH_PX - 1 :]
    for axis, sign in sides:
        rows = np.flatnonzero(edges.outline & (EDGES[edges.numbers, axis] == sign))
        pixels = np.outer(np.abs(edges.across[rows, axis]) / scales[rows], _RIVAL_MOVES_M)
        apart, seen = pixels > 1.5, shares[rows[:, None], pixels.round().astype(int).clip(0, _RIVAL_REACH_PX)]
        if ((apart.sum(axis=0) > 1) & ((seen * apart).sum(axis=0) >= _RIVAL_SUPPORT * apart.sum(axis=0))).any():
            return doubt
    return None


def boxes(images: list[EdgeImage], patches: list[list[Array]], square: float, support: float) -> RefusalError | None:
    """The outlines are those of boxes, although no single one fits."""
    notch = max(notch_m(image, view[0]) for image, view in zip(images, patches, strict=True))
    boxy = square + support > 1.35 or (
        min(square + 0.1, support) > 0.5 and sum(cartons(image.view) > 0 for image in images) > 1
    )
    notched = notch > _DEEP_NOTCH_M / (2 if boxy else 1)
    if any(cartons(image.view) > 1 for image in images) or (notched and square > 0.5 and square + support > 1.15):
        return RefusalError(Status.SEVERAL, "the outline is that of more than one box")
    if boxy or support > BOX_SUPPORT or square > 0.8:
        return RefusalError(Status.UNRELIABLE, "the item looks like a box, but none fits its edges in all views")
    return None


def cartons(view: View) -> int:
    """How many cartons the detector is sure of, not counting a face that it found inside a carton."""
    kept: list[Array] = []
    for box in (np.array(found.box) for found in view.detections if found.score >= _SURE_SCORE):
        if all(_overlap(box, other) < 0.8 for other in kept):
            kept.append(box)
    return len(kept)


def _overlap(a: Array, b: Array) -> float:
    common = np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0).prod()
    return float(common / min((a[2:] - a[:2]).prod(), (b[2:] - b[:2]).prod()))
