"""The smallest upright box around an item that is no box."""

from dataclasses import replace

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.codes import Reason
from pickcell.core.cuboid import Cuboid
from pickcell.core.errors import RefusalError
from pickcell.core.measurement import Measurement
from pickcell.perception.detection.plane_sweep import top_height
from pickcell.perception.detection.visual_hull import TangentPlanes, smallest_rectangle
from pickcell.perception.sizing import refusals
from pickcell.perception.sizing.boxes import check_single, lid_of
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.fit import Fit
from pickcell.perception.sizing.model import Z_AXIS
from pickcell.perception.sizing.quantiles import median
from pickcell.perception.sizing.solid import Solid, fit_solid

_PILLOW_LABELS = ("polybag", "envelope")
"""These have no flat top, and a box on their pinched rims would be too small."""
_MAX_BORDER_SHARE = 0.005
"""Of an outline, on the frame's border."""
_MAX_SOLID_RMS_M = 0.0035
"""An item whose outlines are further from the solid, such as a drill, has no known surface for a cup."""
_CUP_GIVE_M = 0.004
"""A cup seals on a surface that falls away by this much."""
_ALONG_SIDE_COSINE_TOLERANCE = 0.03
"""A tangent plane runs along a side if the cosine between their normals is within this of the best plane's."""

# The outlines confirm a fitted box if each side agrees within this length plus this share of the side.
_AGREEMENT_M = 0.008
_AGREEMENT_SHARE = 0.02
_EDGE_FIT_WEIGHT = 2
"""Against 1 for the box from the outlines."""

_ON_FACET_MASK_PX = 2
"""An outline may be off by this much, and a facet's lowest vertex must not be lost to that."""

_SWEPT_HEIGHTS = 24
_SWEEP_BELOW_M = 0.008
_SWEEP_ABOVE_M = 0.004
# Print is on the top if it is less than this length plus this many sigmas below the solid's.
_PRINT_BELOW_TOP_M = 0.003
_PRINT_BELOW_TOP_SIGMAS = 2

_MIN_SIGMA_M = 0.0015
_MAX_SIGMA_M = 0.009
_SOLID_RMS_SHARE = 0.7
_SOLID_SIGMA_SHARE = 0.7
"""The solid's priors are wide, so as not to bias it, and its own sigma is wider than its errors."""


def measure_irregular(images: list[EdgeImage], label: str | None, fit: Fit | None = None) -> Measurement:
    """`label` is the detector's class of the item, and `fit` a box that has too few inliers to stand alone."""
    for image in images:
        if image.view.maps.share_on_border(image.camera.width, image.camera.height) > _MAX_BORDER_SHARE:
            raise refusals.out_of_view(image)
    tangents = TangentPlanes.of([image.cone for image in images])
    hull = _consistent_hull(tangents)
    solid, height = _solid_and_height(images, tangents, hull, pillow=label in _PILLOW_LABELS)
    contacts, normals = tangents.contacts(solid.support_points(tangents.normals), hull)
    box = _box_around_contacts(contacts, normals, solid, height)
    length_sigma, width_sigma, height_sigma = _size_sigma(images, solid, box.yaw).tolist()
    if box.width > box.length:
        length_sigma, width_sigma = width_sigma, length_sigma
    box = box.canonical()

    if fit and solid.is_boxy and _sizes_agree(box, fit.cuboid.canonical()):
        check_single(fit, lid_of(fit))
        box = _weighted_mean(box, fit.cuboid.canonical())
    elif label == "carton" and (solid.is_boxy or solid.rms_residual_m > _MAX_SOLID_RMS_M):
        raise refusals.no_box_fits(images, box)
    sigma = (length_sigma, width_sigma, height_sigma)
    if np.max(sigma) > _MAX_SIGMA_M:
        raise RefusalError(Reason.WEAK_GEOMETRY, "the cameras' outlines leave the item's shape too uncertain")
    cup_diameter = _cup_diameter(solid)
    cup_centre = (float(solid.shape.x), float(solid.shape.y)) if cup_diameter else ()
    return Measurement(
        box, sigma, irregular=True, cup_diameter=cup_diameter, cup_centre=cup_centre, outline=_outline(contacts)
    )


def _outline(contacts: Array) -> tuple[tuple[float, ...], ...]:
    corners = cv2.convexHull(contacts[:, :2].astype(np.float32)).reshape(-1, 2)
    return tuple(map(tuple, corners.tolist()))


def _consistent_hull(tangents: TangentPlanes) -> Array:
    hull = tangents.hull()
    if hull is None or tangents.disagreement(hull) > 1:
        raise RefusalError(Reason.VIEWS_DISAGREE, "the item's outlines in the views do not fit together")
    return hull


def _solid_and_height(
    images: list[EdgeImage], tangents: TangentPlanes, hull: Array, *, pillow: bool
) -> tuple[Solid, float]:
    highest = float(hull[:, Z_AXIS].max())
    lowest = _least_height(tangents, hull)
    around_hull = Cuboid(*smallest_rectangle(hull), highest)
    solid = fit_solid(tangents, around_hull, pillow=pillow)
    height = float(np.clip(solid.shape.height, lowest, highest))

    # Print gives the height of the patch that carries it, which need not be the highest.
    print_height = height_of_print(images, lowest, highest)
    lowest_top = height - _PRINT_BELOW_TOP_M - _PRINT_BELOW_TOP_SIGMAS * solid.sigma[Z_AXIS]
    if print_height is not None and print_height > lowest_top:
        solid = fit_solid(tangents, around_hull, pillow=pillow, height=print_height)
        height = max(print_height, lowest)
    return solid, height


def _least_height(tangents: TangentPlanes, hull: Array) -> float:
    """The item touches each plane somewhere, so it is at least as high as that facet's lowest vertex."""
    depths = -tangents.normals @ hull.T
    on_facet = depths <= depths.min(axis=1, keepdims=True) + _ON_FACET_MASK_PX * tangents.pixel_m[:, None]
    lowest_by_facet = np.where(on_facet, hull[:, Z_AXIS], np.inf).min(axis=1)
    return float(lowest_by_facet.max())


def height_of_print(images: list[EdgeImage], lowest: float, highest: float) -> float | None:
    cameras = {image.view.name: image.camera for image in images}
    heights = np.linspace(lowest - _SWEEP_BELOW_M, highest + _SWEEP_ABOVE_M, _SWEPT_HEIGHTS)
    return top_height(cameras, [image.view for image in images], heights)


def _box_around_contacts(contacts: Array, normals: Array, solid: Solid, height: float) -> Cuboid:
    """A contact's depth along its line of sight is a guess, so each side uses only the planes that run along it."""
    yaw = solid.shape.yaw if solid.rms_residual_m < _MAX_SOLID_RMS_M else smallest_rectangle(contacts).yaw
    axes = Cuboid(0, 0, yaw, 0, 0, 0).rotation[:, :2]
    side_normals = np.hstack([axes, -axes])
    cosines = normals @ side_normals
    along_side = cosines > cosines.max(axis=0) - _ALONG_SIDE_COSINE_TOLERANCE
    extents = contacts @ side_normals
    right, far, left, near = (median(extent[used]) for extent, used in zip(extents.T, along_side.T, strict=True))
    x, y, _ = axes @ ((right - left) / 2, (far - near) / 2)
    return Cuboid(x, y, yaw, right + left, far + near, height)


def _size_sigma(images: list[EdgeImage], solid: Solid, yaw: float) -> Array:
    """Along the axes of a box with this yaw, which need not be the solid's."""
    box_from_solid = Cuboid(0, 0, solid.shape.yaw - yaw, 0, 0, 0).rotation
    solid_sigma = np.linalg.norm(box_from_solid * solid.sigma, axis=1)
    pixel_m = max(image.metres_per_mask_pixel for image in images)
    common_sigma = np.linalg.norm([_MIN_SIGMA_M, pixel_m, _SOLID_RMS_SHARE * solid.rms_residual_m])
    return np.hypot(common_sigma, _SOLID_SIGMA_SHARE * solid_sigma)


def _sizes_agree(by_outlines: Cuboid, by_edges: Cuboid) -> bool:
    tolerance_m = _AGREEMENT_M + _AGREEMENT_SHARE * by_edges.size
    return bool((np.abs(by_outlines.size - by_edges.size) < tolerance_m).all())


def _weighted_mean(by_outlines: Cuboid, by_edges: Cuboid) -> Cuboid:
    """Outlines make a box a little too large, and the edges of a soft one a little too small."""
    size = (by_outlines.size + _EDGE_FIT_WEIGHT * by_edges.size) / (1 + _EDGE_FIT_WEIGHT)
    length, width, height = size.tolist()
    return replace(by_edges, length=length, width=width, height=height)


def _cup_diameter(solid: Solid) -> float:
    return solid.width_at(_CUP_GIVE_M) if solid.rms_residual_m < _MAX_SOLID_RMS_M else 0
