"""Decides whether a fitted box is the item, all of it and nothing else, and how sure its size is."""

from dataclasses import replace

import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.codes import Reason
from pickcell.core.errors import RefusalError
from pickcell.core.measurement import Measurement
from pickcell.perception.sizing import causes, seams
from pickcell.perception.sizing.blur import check_sharpness
from pickcell.perception.sizing.faces import faces_of
from pickcell.perception.sizing.fit import Fit, refine
from pickcell.perception.sizing.lid import Flap, Lid
from pickcell.perception.sizing.model import RIGID, cuboid_of
from pickcell.perception.sizing.overrun import runs_past_a_side
from pickcell.perception.sizing.surplus import has_surplus
from pickcell.perception.sizing.twins import are_two_boxes

_OFF_CUBOID_M = 0.005
"""An item that is further from a cuboid is irregular."""
_LARGEST_SIGMA_M, _LARGEST_SIGMA_SHARE = 0.002, 0.005
"""The greater counts, the second as a share of the longest side."""
_LARGEST_IRREGULAR_SIGMA_M = 0.008
_SCALE_ERROR, _EDGE_ERROR_PX = 0.001, 0.3
"""What a good calibration leaves of a side, and what focus and gamma do to all edges alike."""
_RIM_M, _FALL_NOISE_M = 0.006, 0.0003
THIN_M, _CRISP = 0.012, 0.94
"""A padded envelope passes for a lower and smaller box, so one this thin needs that much support to be `ok`."""
_SOFT_EDGE_M = 0.003
SURELY_A_BOX = 0.82


def measure_box(fit: Fit, *, carton: bool) -> Measurement | None:
    """None if the item is no box after all."""
    lid = lid_of(fit)
    flap = lid.lifted_flap() if carton else None
    if flap and flap.lift > _OFF_CUBOID_M:
        fit = refine(fit.images, fit.box, cover=flap.corners)
    box = cuboid_of(fit.box)
    thin = box.height < THIN_M
    if not thin and (carton or fit.is_convincing()):
        check_sharpness(fit)
    if not fit.is_convincing():
        return None
    for image in fit.images:
        if not image.camera.sees(box.corners()).all():
            raise causes.past_the_edge(image)
    if not flap or flap.lift <= _OFF_CUBOID_M:
        check_single(fit, None if flap else lid)
    if has_surplus(fit.images, np.concatenate([box.corners(), *([flap.corners] if flap else [])])):
        if fit.support() < SURELY_A_BOX:
            return None
        raise RefusalError(Reason.ITEMS_TOUCHING, "something stands on or against the box")
    if runs_past_a_side(fit):
        raise RefusalError(Reason.EDGES_UNCLEAR, "the box's edges go on beyond its outline")
    measurement = _enclosing(fit, _sigma(fit), flap)
    if (thin and fit.support() < _CRISP) or (not _is_sure(measurement) and (thin or not carton)):
        sigma = np.hypot(measurement.sigma, _SOFT_EDGE_M)
        measurement = replace(measurement, sigma=tuple(sigma.tolist()), irregular=True)
    if not _is_sure(measurement):
        raise RefusalError(Reason.EDGES_UNCLEAR, "the box's edges are too faint, or too few are in sight")
    if refusal := causes.missing_outline(fit) or causes.unconfirmed_side(fit):
        raise refusal
    if not flap and not measurement.irregular and (refusal := causes.doubtful_side(fit)):
        raise refusal
    return measurement


def check_single(fit: Fit, lid: Lid | None) -> None:
    """Raises `RefusalError` if the box is two items. Give no `lid` if it has a lifted flap, which looks like one."""
    box = cuboid_of(fit.box)
    seams.check_single_within(fit.images, box)
    if are_two_boxes(faces_of(fit.images, box)):
        raise RefusalError(Reason.ITEMS_TOUCHING, "the box has a seam around it, or two like halves: it is two items")
    if lid and lid.carries_something(seam=any(seams.has_seam(image.view) for image in fit.images)):
        raise RefusalError(Reason.ITEMS_TOUCHING, "something lies on top of the box")


def lid_of(fit: Fit) -> Lid:
    return Lid(fit.images, cuboid_of(fit.box), rim_m=_RIM_M + fit.box[RIGID])


def _sigma(fit: Fit) -> Array:
    scale_error = _SCALE_ERROR * cuboid_of(fit.box).size
    return np.sqrt(np.square(fit.sigma) + np.square(scale_error) + (_EDGE_ERROR_PX * fit.metres_per_pixel) ** 2)


def _is_sure(measurement: Measurement) -> bool:
    if measurement.irregular:
        return max(measurement.sigma) <= _LARGEST_IRREGULAR_SIGMA_M
    return max(measurement.sigma) <= max(_LARGEST_SIGMA_M, _LARGEST_SIGMA_SHARE * measurement.cuboid.size.max())


def _enclosing(fit: Fit, sigma: Array, flap: Flap | None) -> Measurement:
    box, (radius, *falls) = cuboid_of(fit.box), fit.box[RIGID : RIGID + 4]
    lift = flap.lift if flap else 0
    sigma[2] = np.hypot(sigma[2], min(0.25 * lift, 0.0005 + 0.04 * lift))
    irregular = bool(max(lift, (2**0.5 - 1) * radius, falls[0] + falls[1], 2 * falls[2]) > _OFF_CUBOID_M)
    if irregular:
        sigma += 0.0015
    # Where the faces are hollow, it is the edges that reach furthest.
    ends, rims, top = 2 * np.maximum(np.negative(falls) - _FALL_NOISE_M, 0)
    box = replace(box, length=box.length + ends + rims, width=box.width + ends + rims, height=box.height + top)
    order = [0, 1, 2] if box.length >= box.width else [1, 0, 2]
    box = replace(box, height=box.height + lift).canonical()
    cup_diameter = 0 if lift > _OFF_CUBOID_M else max(0, box.width - 2 * float(radius))
    return Measurement(box, tuple(sigma[order].tolist()), irregular, cup_diameter)
