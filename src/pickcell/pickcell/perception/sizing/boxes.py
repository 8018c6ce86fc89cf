"""Checks that a fitted box is the whole item and nothing else, and gives its size and uncertainty."""

from dataclasses import replace

import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.codes import Reason
from pickcell.core.errors import RefusalError
from pickcell.core.measurement import Measurement
from pickcell.perception.sizing import fit_checks, refusals, seams
from pickcell.perception.sizing.blur import check_sharpness
from pickcell.perception.sizing.faces import faces_of
from pickcell.perception.sizing.fit import Fit, refine
from pickcell.perception.sizing.flap import Flap, lifted_flap
from pickcell.perception.sizing.lid import Lid
from pickcell.perception.sizing.model import BULGES, EDGE_RADIUS
from pickcell.perception.sizing.overrun import runs_past_a_side
from pickcell.perception.sizing.surplus import has_surplus, misses_part_of_item
from pickcell.perception.sizing.twins import are_two_boxes

SURE_BOX_INLIER_RATIO = 0.82
THIN_M = 0.012
_MIN_THIN_INLIER_RATIO = 0.94
"""A padded envelope passes for a lower and smaller box, so a thin box needs this many inliers to be `ok`."""
_MAX_OFF_CUBOID_M = 0.005
"""An item that is further from a cuboid is irregular."""
_LID_MARGIN_M = 0.006
_BULGE_NOISE_M = 0.0003

# A box's sigma may reach the greater of these two.
_MAX_SIGMA_M = 0.002
_MAX_SIGMA_SHARE_OF_LONGEST_SIDE = 0.005
_MAX_IRREGULAR_SIGMA_M = 0.008

_SCALE_SIGMA_SHARE = 0.001
"""The error that a good calibration leaves, as a share of a side."""
_EDGE_BIAS_SIGMA_PX = 0.3
"""Focus and gamma move all edges alike."""
_SOFT_EDGE_SIGMA_M = 0.003
_OFF_CUBOID_SIGMA_M = 0.0015
# The sigma of a flap's lift is a base plus a share of the lift, up to a larger share.
_LIFT_SIGMA_BASE_M = 0.0005
_LIFT_SIGMA_SHARE = 0.04
_MAX_LIFT_SIGMA_SHARE = 0.25


def measure_box(fit: Fit, *, carton: bool) -> Measurement | None:
    """None if the item turns out not to be a box."""
    lid = lid_of(fit)
    flap = lifted_flap(lid) if carton else None
    if flap and flap.lift > _MAX_OFF_CUBOID_M:
        fit = refine(fit.images, fit.parameters, occluder=flap.corners)
    thin = fit.cuboid.height < THIN_M
    if not thin and (carton or fit.is_convincing()):
        check_sharpness(fit)
    if not fit.is_convincing():
        return None

    corners = fit.cuboid.corners()
    for image in fit.images:
        if not image.camera.sees(corners).all():
            raise refusals.out_of_view(image)
    if not flap:
        check_single(fit, lid)
    elif flap.lift <= _MAX_OFF_CUBOID_M:
        check_single(fit, lid=None)
    if flap:
        corners = np.concatenate([corners, flap.corners])
    if has_surplus(fit.images, corners):
        if fit.inlier_ratio() < SURE_BOX_INLIER_RATIO:
            return None
        raise RefusalError(Reason.ITEMS_TOUCHING, "something stands on or against the box")
    if misses_part_of_item(fit.images, corners):
        raise RefusalError(Reason.VIEWS_DISAGREE, "two views show much more of the item than the box that fits")
    if runs_past_a_side(fit):
        raise RefusalError(Reason.EDGES_UNCLEAR, "the box's edges go on beyond its outline")

    measurement = _enclosing_box(fit, flap)
    may_be_padded = thin and fit.inlier_ratio() < _MIN_THIN_INLIER_RATIO
    may_be_soft = (thin or not carton) and not _is_precise(measurement)
    if may_be_padded or may_be_soft:
        sigma = np.hypot(measurement.sigma, _SOFT_EDGE_SIGMA_M)
        measurement = replace(measurement, sigma=tuple(sigma.tolist()), irregular=True)
    if not _is_precise(measurement):
        raise RefusalError(Reason.EDGES_UNCLEAR, "the box's edges are too faint, or too few are in sight")
    fit_checks.check_top_is_seen(fit)
    fit_checks.check_weakly_observed_sides(fit)
    if not flap and not measurement.irregular:
        fit_checks.check_sides_are_unambiguous(fit)
    return measurement


def check_single(fit: Fit, lid: Lid | None) -> None:
    """Raises `RefusalError` if the box is two items. Give no `lid` if it has a lifted flap, which looks like one."""
    box = fit.cuboid
    seams.check_single_within(fit.images, box)
    if are_two_boxes(faces_of(fit.images, box)):
        raise RefusalError(Reason.ITEMS_TOUCHING, "the box has a seam around it, or two like halves: it is two items")
    if lid:
        seam = any(seams.has_seam(image.view) for image in fit.images)
        if lid.carries_something(seam=seam):
            raise RefusalError(Reason.ITEMS_TOUCHING, "something lies on top of the box")


def lid_of(fit: Fit) -> Lid:
    return Lid(fit.images, fit.cuboid, margin_m=_LID_MARGIN_M + fit.parameters[EDGE_RADIUS])


def _is_precise(measurement: Measurement) -> bool:
    if measurement.irregular:
        limit_m = _MAX_IRREGULAR_SIGMA_M
    else:
        limit_m = max(_MAX_SIGMA_M, _MAX_SIGMA_SHARE_OF_LONGEST_SIDE * measurement.cuboid.size.max())
    return max(measurement.sigma) <= limit_m


def _enclosing_box(fit: Fit, flap: Flap | None) -> Measurement:
    lift = flap.lift if flap else 0
    radius = fit.parameters[EDGE_RADIUS]
    bulges = fit.parameters[BULGES]
    horizontal_bulge, vertical_bulge, top_bulge = bulges
    off_cuboid_m = max(lift, (2**0.5 - 1) * radius, horizontal_bulge + vertical_bulge, 2 * top_bulge)
    irregular = bool(off_cuboid_m > _MAX_OFF_CUBOID_M)

    # A negative bulge is a hollow face, whose edges reach further than its middle.
    horizontal_hollow, vertical_hollow, top_hollow = 2 * np.maximum(-bulges - _BULGE_NOISE_M, 0)
    fitted = fit.cuboid
    box = replace(
        fitted,
        length=fitted.length + horizontal_hollow + vertical_hollow,
        width=fitted.width + horizontal_hollow + vertical_hollow,
        height=fitted.height + top_hollow + lift,
    )

    sigma = _size_sigma(fit, lift)
    if irregular:
        sigma += _OFF_CUBOID_SIGMA_M
    length_sigma, width_sigma, height_sigma = sigma.tolist()
    if box.width > box.length:
        length_sigma, width_sigma = width_sigma, length_sigma
    box = box.canonical()

    flat_width = max(0, box.width - 2 * float(radius))
    cup_diameter = 0 if lift > _MAX_OFF_CUBOID_M else flat_width
    return Measurement(box, (length_sigma, width_sigma, height_sigma), irregular, cup_diameter)


def _size_sigma(fit: Fit, lift: float) -> Array:
    """The fit's own standard deviations, with the errors that its residuals cannot show."""
    scale_sigma = _SCALE_SIGMA_SHARE * fit.cuboid.size
    edge_bias_sigma = _EDGE_BIAS_SIGMA_PX * fit.metres_per_pixel
    lift_sigma = min(_MAX_LIFT_SIGMA_SHARE * lift, _LIFT_SIGMA_BASE_M + _LIFT_SIGMA_SHARE * lift)
    length, width, height = np.sqrt(np.square(fit.sigma) + np.square(scale_sigma) + edge_bias_sigma**2)
    return np.array([length, width, np.hypot(height, lift_sigma)])
