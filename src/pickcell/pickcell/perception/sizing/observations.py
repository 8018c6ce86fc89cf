"""Subpixel edge detection near a box's predicted edges, which gives the fit its residuals and their Jacobian."""

from dataclasses import dataclass

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.model import BLOOM, WEAR, cuboid_of
from pickcell.perception.sizing.profiles import SEGMENT_CENTRES, Profiles, pick, visible_edges

_STEP_PX = 0.5
_FLANK_PX = 2
"""A profile reaches this far past the search range, to include the flank of a peak."""
_MIN_GRADIENT_LEVELS_PER_PX = 1.5
_CLEAR_GRADIENT_LEVELS_PER_PX = 2 * _MIN_GRADIENT_LEVELS_PER_PX
_GRADIENT_EXPONENT = 0.3
"""A strong edge counts only a little more than a near one."""
_OCCLUDER_MARGIN_PX = 1.5

_SHARPEST_BLUR_PX = 0.8
_TYPICAL_WIDTH_PERCENTILE = 40
"""A little under the median, since neighbours only widen an edge."""
_DEFAULT_WIDTH_PX = 1.0
_UNBOUNDED_HALF_WIDTH_PX = 2 * _FLANK_PX
"""Stands in where the gradient does not fall to half within the profile."""
_MAX_WIDTH_DEVIATION_PX = 1.5
_CROWDING_FALLOFF_PER_BLUR = 0.4


@dataclass(frozen=True)
class EdgeObservations:
    """One row for each edge in each view; from `jacobian` on, a column for each segment. Lengths are in pixels."""

    views: Array
    midpoints: Array
    """On a box from -1 to 1."""
    on_silhouette: Array
    metres_per_pixel: Array
    blur: Array
    """The typical width of a gradient peak in the edge's view."""
    crowding: Array
    """How far the edge may be pulled by its neighbour, across a face that is seen almost edge-on."""
    jacobian: Array
    """Of the predicted position, by each parameter of the box and then by each view's image shift in x and y."""
    residuals: Array
    """The observed position across the edge, less the predicted one."""
    gradient: Array
    """In levels per pixel. Zero where no edge was found."""
    width_deviation: Array
    """How much the peak's width differs from the typical one, as when print runs close beside it."""
    occluded: Array

    @property
    def found(self) -> Array:
        return self.gradient > 0

    def residuals_after(self, step: Array) -> Array:
        return self.residuals - self.jacobian @ step


def observe_edges(
    images: list[EdgeImage], parameters: Array, range_px: float, occluder: Array | None = None
) -> EdgeObservations:
    """The likeliest edge within `range_px` of each segment, unless the convex body `occluder` hides it."""
    # The gradient and its peaks each lose one offset at either end.
    steps = round((range_px + _FLANK_PX) / _STEP_PX) + 2
    offsets = np.arange(-steps, steps + 1) * _STEP_PX
    edges, metres_per_pixel = visible_edges(images, cuboid_of(parameters))
    geometry_jacobian = edges.jacobian(SEGMENT_CENTRES) / metres_per_pixel[:, None, None]
    displacements_by_wear = geometry_jacobian[..., WEAR] @ parameters[WEAR]
    profiles = Profiles(images, edges, offsets, displacements_by_wear)

    peak_indices, found = _best_peaks(profiles, offsets, range_px)
    before, peak, after = (pick(profiles.gradient, peak_indices + step) for step in (-1, 0, 1))
    # A parabola through these three gives the subpixel position and the width.
    curvature = np.maximum(2 * peak - before - after, 1e-6)
    vertex = ((after - before) / (2 * curvature)).clip(-1, 1)
    positions = offsets[1:-1][peak_indices] + _STEP_PX * vertex
    widths = _STEP_PX * np.sqrt(peak / curvature)

    occluded = np.zeros(positions.shape, bool) if occluder is None else _occluded(images, profiles, occluder)
    gradient = np.where(found & ~occluded, peak, 0)
    clear = gradient > _CLEAR_GRADIENT_LEVELS_PER_PX
    blur = _typical_by_view(widths, clear, profiles)[edges.views]
    half_widths = _outer_half_widths(profiles, offsets, peak_indices, positions)
    typical_half_widths = _typical_by_view(half_widths, clear, profiles)[edges.views]
    width_deviation = np.minimum(np.abs(half_widths - typical_half_widths[:, None]), _MAX_WIDTH_DEVIATION_PX)
    clearance_px = edges.clearance_m / metres_per_pixel
    crowding = clearance_px * np.exp(-np.square(_CROWDING_FALLOFF_PER_BLUR * clearance_px / blur))

    excess_blur = np.maximum(blur**2 - _SHARPEST_BLUR_PX**2, 0)
    bloom_jacobian = -excess_blur[:, None] * profiles.relative_gradient(peak_indices)
    shift_jacobian = _shift_jacobian(profiles, edges.views, len(images))
    return EdgeObservations(
        views=edges.views,
        midpoints=edges.midpoints,
        on_silhouette=edges.on_silhouette,
        metres_per_pixel=metres_per_pixel,
        blur=blur,
        crowding=crowding,
        jacobian=np.concatenate([geometry_jacobian, bloom_jacobian[..., None], shift_jacobian], axis=-1),
        residuals=positions - parameters[BLOOM] * bloom_jacobian,
        gradient=gradient,
        width_deviation=width_deviation,
        occluded=occluded,
    )


def _best_peaks(profiles: Profiles, offsets: Array, range_px: float) -> tuple[Array, Array]:
    """For each segment, the index of its best peak in `profiles.gradient`, and whether it has one at all."""
    peaks = profiles.peaks()
    peak_offsets = offsets[2:-2]
    nearness = np.exp(-np.square(peak_offsets / range_px))
    nearness[np.abs(peak_offsets) > range_px] = 0
    weights = (nearness ** (1 / _GRADIENT_EXPONENT)).astype(np.float32)
    scores = np.where(peaks > _MIN_GRADIENT_LEVELS_PER_PX, peaks * weights, 0)
    best = scores.argmax(axis=-1)
    return best + 1, pick(scores, best) > 0


def _occluded(images: list[EdgeImage], profiles: Profiles, occluder: Array) -> Array:
    """By edge and segment, whether its centre is in the silhouette of the convex body with these corners."""
    depths_px = []
    for view, image in enumerate(images):
        silhouette = cv2.convexHull(image.project(occluder))
        pixels = profiles.pixels(view)
        centres = pixels[:, pixels.shape[1] // 2].tolist()
        depths_px += [cv2.pointPolygonTest(silhouette, centre, measureDist=True) for centre in centres]
    return np.reshape(depths_px, (-1, len(SEGMENT_CENTRES))) > -_OCCLUDER_MARGIN_PX


def _outer_half_widths(profiles: Profiles, offsets: Array, peak_indices: Array, positions: Array) -> Array:
    """The half width at half maximum of each peak, on the side of the higher offsets."""
    gradient = profiles.gradient
    half_maximum = pick(gradient, peak_indices) / 2
    past_peak = np.arange(gradient.shape[-1]) > peak_indices[..., None]
    first_below = (past_peak & (gradient < half_maximum[..., None])).argmax(axis=-1)
    above = pick(gradient, first_below - 1)
    below = pick(gradient, first_below)
    # The gradient starts at the second offset, so this is the offset of `above`.
    last_above_px = offsets[first_below]
    crossings = last_above_px + _STEP_PX * (above - half_maximum) / np.maximum(above - below, 1e-6)
    return np.where(first_below == 0, _UNBOUNDED_HALF_WIDTH_PX, crossings - positions)


def _typical_by_view(widths: Array, clear: Array, profiles: Profiles) -> Array:
    """For each view, the typical width among its `clear` segments."""
    typical = np.full(len(profiles.rows_by_view), _DEFAULT_WIDTH_PX)
    for view, rows in enumerate(profiles.rows_by_view):
        ascending = np.sort(widths[rows][clear[rows]])
        if len(ascending):
            typical[view] = ascending[len(ascending) * _TYPICAL_WIDTH_PERCENTILE // 100]
    return typical


def _shift_jacobian(profiles: Profiles, views: Array, view_count: int) -> Array:
    """By edge and segment, the derivative of its position by each view's image shift in x and y."""
    directions = profiles.directions
    edge_count, segment_count, _ = directions.shape
    jacobian = np.zeros((edge_count, segment_count, view_count, 2))
    jacobian[np.arange(edge_count), :, views] = directions / np.square(directions).sum(axis=2, keepdims=True)
    return jacobian.reshape(edge_count, segment_count, -1)
