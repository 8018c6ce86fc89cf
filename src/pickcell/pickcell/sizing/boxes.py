"""Decides whether a fitted box is the item, all of it and nothing else, and how sure its size is."""

from dataclasses import replace

import numpy as np

from pickcell.arrays import Array
from pickcell.errors import Reason, RefusalError
from pickcell.sizing import causes, seams
from pickcell.sizing.blur import smear_m
from pickcell.sizing.fit import Fit, refine
from pickcell.sizing.lid import Flap, Lid
from pickcell.sizing.measurement import Measurement
from pickcell.sizing.model import RIGID, cuboid_of

_OFF_CUBOID_M = 0.005
"""An item that is further from a cuboid is irregular."""
_LARGEST_SIGMA_M, _LARGEST_SIGMA_SHARE = 0.002, 0.005
"""The greater counts, the second as a share of the longest side."""
_SCALE_ERROR, _EDGE_ERROR_PX = 0.001, 0.3
"""What a good calibration leaves of a side, and what focus and gamma do to all edges alike."""
_SURPLUS_M, _SURPLUS_PX = 0.005, 4
"""A mask that reaches past the box by more than both, the second in its own pixels, shows more than the box."""
_MOST_UNEVEN_M2 = 0.0033
_MOST_SMEAR_M, _MOST_SMEAR_PX = 0.007, 4.5
_RIM_M = 0.006
_THIN_M, _CRISP = 0.012, 0.94
"""A padded envelope passes for a lower and smaller box, so one this thin needs that much support."""


def measure_box(fit: Fit, *, carton: bool) -> Measurement | None:
    """None if the item is no box after all."""
    lid = Lid(fit.images, cuboid_of(fit.box), rim_m=_RIM_M + fit.box[RIGID])
    flap = lid.lifted_flap() if carton else None
    if flap and flap.lift > _OFF_CUBOID_M:
        fit = refine(fit.images, fit.box, cover=flap.corners)
    if not fit.is_convincing() or (fit.box[5] < _THIN_M and fit.support() < _CRISP):
        return None
    box = cuboid_of(fit.box)
    for image in fit.images:
        if not image.camera.sees(box.corners()).all():
            raise causes.past_the_edge(image)
    if seams.is_cut_in_two(fit.images, box):
        raise RefusalError(Reason.ITEMS_TOUCHING, "a seam runs around the box: it is two items")
    if carton and not flap and lid.uneven_m2() > _MOST_UNEVEN_M2:
        raise RefusalError(Reason.ITEMS_TOUCHING, "something lies on top of the box")
    if _has_surplus(fit, np.concatenate([box.corners(), *([flap.corners] if flap else [])])):
        return None
    sigma = _sigma(fit)
    if refusal := causes.missing_outline(fit) or (not flap and causes.doubtful_side(fit)):
        raise refusal
    return _enclosing(fit, sigma, flap)


def _has_surplus(fit: Fit, corners: Array) -> bool:
    """One mask may have taken in a shadow, but two views that see more than the box are believed."""
    beyond = [
        np.percentile(image.beyond_m(corners), 96) > max(_SURPLUS_M, _SURPLUS_PX * image.metres_per_mask_pixel)
        for image in fit.images
    ]
    return bool(sum(beyond) >= max(2, len(beyond) / 2))


def _sigma(fit: Fit) -> Array:
    """Raises `RefusalError` if it is too large."""
    size, smear = fit.box[3:RIGID], smear_m(fit)
    pixel_m = float(np.mean([image.metres_per_pixel for image in fit.images]))
    if smear > max(_MOST_SMEAR_M, _MOST_SMEAR_PX * pixel_m):
        raise RefusalError(Reason.BLURRED, f"the box's edges are smeared over {1000 * smear:.0f} mm: did it move?")
    sigma = np.sqrt(np.square(fit.sigma) + np.square(_SCALE_ERROR * size) + (_EDGE_ERROR_PX * pixel_m) ** 2)
    if sigma.max() > max(_LARGEST_SIGMA_M, _LARGEST_SIGMA_SHARE * size.max()):
        raise RefusalError(
            Reason.EDGES_UNCLEAR, "the box's edges are too faint, or too few are in sight, to measure it"
        )
    return sigma


def _enclosing(fit: Fit, sigma: Array, flap: Flap | None) -> Measurement:
    box, (radius, *falls) = cuboid_of(fit.box), fit.box[RIGID : RIGID + 4]
    lift = flap.lift if flap else 0
    sigma[2] = np.hypot(sigma[2], min(0.25 * lift, 0.0005 + 0.04 * lift))
    irregular = bool(max(lift, (2**0.5 - 1) * radius, falls[0] + falls[1], 2 * falls[2]) > _OFF_CUBOID_M)
    if irregular:
        sigma += 0.0015
    order = [0, 1, 2] if box.length >= box.width else [1, 0, 2]
    box = replace(box, height=box.height + lift).canonical()
    cup_diameter = 0 if lift > _OFF_CUBOID_M else max(0, box.width - 2 * float(radius))
    return Measurement(box, tuple(sigma[order].tolist()), irregular, cup_diameter)
