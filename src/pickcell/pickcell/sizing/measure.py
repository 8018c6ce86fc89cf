"""Measures the item, and gives a size only if one body explains all three views."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from pickcell.arrays import Array
from pickcell.cuboid import Cuboid
from pickcell.detection.change import CHANGED
from pickcell.detection.views import View
from pickcell.errors import RefusalError, Status
from pickcell.rig.files import Rig
from pickcell.sizing import causes
from pickcell.sizing.edges import EdgeImage
from pickcell.sizing.enclosure import enclose
from pickcell.sizing.fit import Fit, best_fit, refine
from pickcell.sizing.guesses import yaws
from pickcell.sizing.lid import Flap, Lid
from pickcell.sizing.model import RIGID, cuboid_of
from pickcell.sizing.ratio import by_ratio
from pickcell.sizing.silhouette import is_round, notch_m, outlines, silhouette, squareness, surplus_m2

SHORTEST_M, LONGEST_M = 0.015, 1.2
_OFF_CUBOID_M = 0.005
"""An item that is further from a cuboid is irregular."""
_LARGEST_SIGMA_M = 0.002
_LEAST_SUPPORT, _LEAST_SUPPORT_IN_A_VIEW = 0.7, 0.55
_MOST_SURPLUS_M2, _MOST_UNEVEN_M2 = 0.0003, 0.0033
_MOST_SLACK_M = 0.008
_SHALLOW_M = 0.015
_ROUND = 0.35
"""An outline that is less square is no box's."""


@dataclass(frozen=True)
class Measurement:
    cuboid: Cuboid
    sigma: tuple[float, ...]
    """Standard deviations of length, width and height, in metres."""
    irregular: bool = False
    """The item is no cuboid, and lies within this one."""

    def interval(self, axis: int) -> tuple[float, float]:
        """The least and the most that a side of the item may be."""
        side, doubt = float(self.cuboid.size[axis]), 2 * self.sigma[axis]
        return max(side - doubt, side / 3), side + doubt * (not self.irregular)


def measure(rig: Rig, views: list[View]) -> Measurement:
    """Raises `RefusalError` unless the views, of which the first is the top one, show one whole item."""
    if sum(causes.cartons(view) > 1 for view in views) >= 2:
        raise RefusalError(Status.SEVERAL, "more than one parcel is on the table")
    if rig.standard_part:
        if refusal := causes.cut_off(views):
            raise refusal
        box, sigma = by_ratio(rig.standard_part, views, rig.empty)
        return Measurement(_in_range(box), tuple(sigma.tolist()))
    focus = rig.focus
    images = [EdgeImage(rig.cameras[view.name], view, rig.empty[view.name], focus) for view in views]
    fit = best_fit(images, yaws(images[0]))
    return (fit and _as_box(images, fit)) or _as_irregular(images, fit)


def _in_range(box: Cuboid) -> Cuboid:
    if box.size.min() < SHORTEST_M or box.size.max() > LONGEST_M:
        limits = f"{SHORTEST_M * 1000:.0f} to {LONGEST_M * 1000:.0f} mm"
        raise RefusalError(Status.OUT_OF_RANGE, f"a side is outside the range of {limits}")
    return box


def _as_box(images: list[EdgeImage], fit: Fit) -> Measurement | None:
    """None if the fit is not sound."""
    if fit.support() < _LEAST_SUPPORT_IN_A_VIEW:
        return None
    lid = Lid(images, cuboid_of(fit.box), rim_m=0.006 + fit.box[RIGID])
    if flap := lid.lifted_flap():
        fit = refine(images, fit.box, cover=flap.corners) if flap.lift > _OFF_CUBOID_M else fit
    if fit.support() < _LEAST_SUPPORT or fit.least_support() < _LEAST_SUPPORT_IN_A_VIEW:
        return None

    box = cuboid_of(fit.box)
    bodies = [box.corners(), *([flap.corners] if flap else [])]
    for image in images:
        if not image.camera.sees(np.concatenate(bodies)).all():
            raise causes.past_the_edge(image.view)
    if surplus_m2(images, bodies) > _MOST_SURPLUS_M2 or (not flap and lid.uneven_m2() > _MOST_UNEVEN_M2):
        if fit.support() < causes.BOX_SUPPORT or _round_from_above(images):
            return None
        several = RefusalError(Status.SEVERAL, "something is beside or on top of the box")
        raise causes.cut_off([image.view for image in images]) or causes.moved_camera(images, fit) or several
    _in_range(box)
    if fit.sigma.max() > _LARGEST_SIGMA_M:
        raise RefusalError(Status.UNRELIABLE, "the box's edges are too faint or too blurred to measure it")
    if refusal := causes.missing_outline(images, fit) or (not flap and causes.doubtful_side(images, fit)):
        raise refusal
    return _enclosing(box, fit, flap)


def _round_from_above(images: list[EdgeImage]) -> bool:
    """Remnants of shadow have corners, so what is surely the item is tried too, if that is nearly all of it."""
    top = images[0]
    whole, sure = (
        outlines(top, mask)[:1] for mask in (silhouette(images, top), (top.view.change == CHANGED).astype(np.uint8))
    )
    if not whole or (sure and cv2.contourArea(sure[0]) < 0.85 * cv2.contourArea(whole[0])):
        sure = []
    return any(is_round(top, outline) and notch_m(top, outline) < _SHALLOW_M for outline in whole + sure)


def _enclosing(box: Cuboid, fit: Fit, flap: Flap | None) -> Measurement:
    radius, *falls = fit.box[RIGID : RIGID + 4]
    lift, sigma = flap.lift if flap else 0, fit.sigma.copy()
    sigma[2] = np.hypot(sigma[2], min(0.25 * lift, 0.0005 + 0.04 * lift))
    irregular = bool(max(lift, (2**0.5 - 1) * radius, falls[0] + falls[1], 2 * falls[2]) > _OFF_CUBOID_M)
    if irregular:
        sigma += 0.0015
    length, width, height = (box.size + np.array([0, 0, lift]) + sigma * 1.3 * irregular).tolist()
    order = [0, 1, 2] if length >= width else [1, 0, 2]
    box = replace(box, length=length, width=width, height=height).canonical()
    return Measurement(box, tuple(sigma[order].tolist()), irregular)


def _as_irregular(images: list[EdgeImage], fit: Fit | None) -> Measurement:
    """A box that failed to fit must not pass for an irregular item, whose size is far looser."""
    patches: list[list[Array]] = [outlines(image, silhouette(images, image)) for image in images]
    if refusal := causes.apart(images, patches[0]) or causes.cut_off([image.view for image in images]):
        raise refusal
    if not all(patches):
        raise RefusalError(Status.UNRELIABLE, "the item hardly differs from the background")
    square = squareness(images, patches, yaws(images[0]))
    if square > _ROUND and (refusal := causes.moved_camera(images, fit)):
        raise refusal
    around = enclose(images, [np.concatenate(view) for view in patches])
    rimmed = [np.concatenate(outlines(image, silhouette(images, image, rims=True))) for image in images]
    # The rims make sure that the box contains a grey item, and either kind of outline may show that the views agree.
    if wider := enclose(images, rimmed):
        around = replace(wider, slack=min(wider.slack, around.slack if around else np.inf))
    boxes = None if _round_from_above(images) else causes.boxes(images, patches, square, fit.support() if fit else 0)
    if not around or around.slack > _MOST_SLACK_M:
        # Outlines also disagree where boxes are as pale as the table, but then all views share their edges.
        if boxes and fit and fit.least_support() > 0.5:
            raise boxes
        raise RefusalError(Status.UNRELIABLE, "the item's outlines in the three views disagree: has a camera moved?")
    if boxes:
        raise boxes
    return Measurement(_in_range(around.cuboid), tuple((0.65 * around.excess).tolist()), irregular=True)
