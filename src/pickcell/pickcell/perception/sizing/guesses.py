"""Initial estimates of the box, from planes through the cameras that are tangent to the masks' outlines."""

import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.cuboid import Cuboid
from pickcell.perception.detection.visual_hull import TangentPlanes
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.model import box_between
from pickcell.perception.sizing.robust_fit import robust_fit

_YAW_STEP_DEG = 2
_YAW_STEP_RAD = np.radians(_YAW_STEP_DEG)
_YAWS_RAD = np.arange(90 // _YAW_STEP_DEG) * _YAW_STEP_RAD
_LEVEL_AXES = np.dstack([Cuboid(0, 0, yaw, 0, 0, 0).rotation[:2, :2] for yaw in _YAWS_RAD])
"""The directions of the length and the width, by coordinate, side and yaw."""

# The scale of the Cauchy loss in each round of reweighting, in pixels of the masks.
_BOX_LOSS_SCALES_PX = (12, 5, 2.5, 1.5, 1.5)
_YAW_LOSS_SCALES_PX = (5, 2.5)
_DAMPING_PX2_PER_M2 = 1e-3

_OUTLINE_STRIDE = 2
_RAYS_PER_OUTLIER = 80
"""A tangent runs along a whole edge, so the few rays that reach furthest are only the mask's raggedness."""
_MIN_FORWARD_SHARE = 0.2
"""Seen along an axis, each ray must go this share of the mean ray's way forward, or the axis gives no tangents."""

# The unknowns of `guess`, in metres: the box's bounds along its own axes, and one image's shift.
_LOW_XY = slice(0, 2)
_HIGH_XYZ = slice(2, 5)
_SHIFT = slice(5, 7)


def best_yaw(images: list[EdgeImage]) -> float:
    """The yaw at which a box follows the outlines best, all the way round."""
    tangents = TangentPlanes.of([image.cone for image in images])
    normals = tangents.normals / tangents.pixel_m[:, None]
    by_half_sides = np.abs(normals[:, :2] @ _LEVEL_AXES.reshape(2, -1)).reshape(len(normals), 2, -1)
    by_height = np.maximum(normals[:, 2:], 0)
    # Every image may shift freely, so that a turned camera does not turn the box.
    by_shifts = _shift_coefficients(images, normals, tangents.views).reshape(len(normals), -1)
    shared = np.concatenate([by_height, by_shifts], axis=1)
    distances = tangents.distances / tangents.pixel_m
    _, losses = robust_fit(shared, by_half_sides, distances, _YAW_LOSS_SCALES_PX, _DAMPING_PX2_PER_M2)

    # The vertex of a parabola through the least loss and its neighbours.
    best = int(losses.argmin())
    before = losses[best - 1]
    after = losses[(best + 1) % len(losses)]
    curvature = before + after - 2 * losses[best]
    return float(_YAWS_RAD[best] + _YAW_STEP_RAD * (before - after) / (2 * curvature + 1e-9))


def guess(images: list[EdgeImage], yaw: float, *, allow_shift: bool = False) -> tuple[list[EdgeImage], Array]:
    """The images, and the parameters of the box that touches as many of the outlines' tangent planes as it can.

    With `allow_shift`, the one image that gains most by it is shifted to fit, as when its camera has been turned.
    """
    table_from_box = Cuboid(0, 0, yaw, 0, 0, 0).rotation
    by_view = [_axis_tangents(image.outline_rays()[::_OUTLINE_STRIDE] @ table_from_box) for image in images]
    views = np.arange(len(images)).repeat([len(normals) for normals in by_view])
    pixel_m = np.array([image.metres_per_mask_pixel for image in images])
    normals = np.concatenate(by_view) / pixel_m[views, None]
    table_normals = normals @ table_from_box.T
    positions = np.array([image.camera.position for image in images])
    distances = (table_normals * positions[views]).sum(axis=1)

    by_bounds = np.concatenate([np.minimum(normals[:, :2], 0), np.maximum(normals, 0)], axis=1)
    # One linear problem for each view that might be the one to shift.
    by_shift = _shift_coefficients(images, table_normals, views) if allow_shift else np.zeros((len(views), 2, 1))
    solutions, losses = robust_fit(by_bounds, by_shift, distances, _BOX_LOSS_SCALES_PX, _DAMPING_PX2_PER_M2)

    best = int(losses.argmin())
    solution = solutions[best]
    shifted = list(images)
    shifted[best] = images[best].shifted(solution[_SHIFT] / images[best].metres_per_pixel)
    return shifted, box_between(yaw, np.append(solution[_LOW_XY], 0), solution[_HIGH_XYZ])


def _shift_coefficients(images: list[EdgeImage], normals: Array, views: Array) -> Array:
    """By plane, shift to the right or down, and image: how far that shift moves the plane."""
    image_axes = np.array([image.camera.table_from_camera[:, :2] for image in images])
    coefficients = np.zeros((len(normals), 2, len(images)))
    coefficients[np.arange(len(normals)), :, views] = (normals[:, :, None] * image_axes[views]).sum(axis=1)
    return coefficients


def _axis_tangents(rays: Array) -> Array:
    """The outward unit normals of the planes through the camera that touch these rays and run along an axis."""
    x, y, z = (np.ones(len(rays)) @ rays / len(rays)).tolist()
    # A row for each axis: the mean ray as seen along that axis, and its perpendicular.
    forward = np.array([[0, y, z], [x, 0, z], [x, y, 0]])
    sideways = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    depths = forward @ rays.T
    usable = depths.min(axis=1) > _MIN_FORWARD_SHARE * np.square(forward).sum(axis=1)
    forward = forward[usable]
    sideways = sideways[usable]
    slopes = np.sort(sideways @ rays.T / depths[usable], axis=1)
    outliers = len(rays) // _RAYS_PER_OUTLIER
    lowest = slopes[:, outliers, None]
    highest = slopes[:, -1 - outliers, None]
    normals = np.concatenate([sideways - highest * forward, lowest * forward - sideways])
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)
