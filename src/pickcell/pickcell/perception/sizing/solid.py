"""Fits a smooth, upright solid to the silhouettes of an item that is no box.

The visual hull has a roof above the item and corners beside it. Bags, bottles, cans and tubs are stacks of level
slices of one shape, and the solid of that kind which touches all the silhouettes has neither.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.cuboid import Cuboid
from pickcell.perception.detection.visual_hull import TangentPlanes
from pickcell.perception.sizing.levenberg_marquardt import minimise
from pickcell.perception.sizing.slices import Shape, slices_of, support

_SIZE = slice(Shape._fields.index("length"), Shape._fields.index("height") + 1)
_FORM = slice(Shape._fields.index("waist"), None)


class _FormPrior(NamedTuple):
    """The mean and the standard deviation of each parameter in `_FORM`."""

    waist: tuple[float, float]
    foot: tuple[float, float]
    top: tuple[float, float]
    fullness: tuple[float, float]
    roundness: tuple[float, float]
    top_roundness: tuple[float, float]


_GENERAL_PRIOR = _FormPrior(
    waist=(0.3, 0.5),
    foot=(0.95, 0.5),
    top=(0.8, 0.35),
    fullness=(0.7, 0.8),
    roundness=(1.6, 0.8),
    top_roundness=(1.6, 0.8),
)
_PRISM_PRIOR = _FormPrior(
    waist=(0.5, 0.2),
    foot=(0.98, 0.02),
    top=(0.95, 0.04),
    fullness=(0.3, 0.15),
    roundness=(1.4, 0.8),
    top_roundness=(1.4, 0.8),
)
_PILLOW_PRIOR = _FormPrior(
    waist=(0.25, 0.15),
    foot=(0.6, 0.3),
    top=(0.2, 0.1),
    fullness=(0.95, 0.25),
    roundness=(1.05, 0.3),
    top_roundness=(1.5, 0.4),
)
_PRISM_BONUS_LOG_ODDS = 2
"""Most goods have upright sides, and a slight taper is more often an error of the masks."""


class _Range(NamedTuple):
    low: float = -np.inf
    high: float = np.inf
    scale: float = 0.2
    """The size of a typical change, for the solver."""


_RANGES = Shape(
    x=_Range(scale=0.01),
    y=_Range(scale=0.01),
    yaw=_Range(scale=0.1),
    length=_Range(low=0.004, scale=0.01),
    width=_Range(low=0.004, scale=0.01),
    height=_Range(low=0.001, scale=0.01),
    waist=_Range(0, 1),
    foot=_Range(0, 1),
    top=_Range(0, 1),
    fullness=_Range(0.1, 2),
    roundness=_Range(1, 2.2),
    top_roundness=_Range(1, 2.2),
)
_LOWER_BOUNDS, _UPPER_BOUNDS, _SCALES = np.column_stack(_RANGES)
_FINITE_DIFFERENCES = 0.01 * _SCALES
_CHANGES = np.vstack([np.zeros_like(_SCALES), np.diag(_FINITE_DIFFERENCES)])
"""None, and then one of each parameter."""
_WIDEST_SIGMAS = 10 * _SCALES
"""A weak prior that keeps the covariance finite."""
_START_HEIGHT_SHARE = 0.85
"""Of the visual hull's."""

_MASK_SIGMA_PX = 1.2
_CORRELATION_FACTOR = 2
"""Widens the sigma, as neighbouring tangent planes share the error of their mask."""
_KNOWN_HEIGHT_SIGMA_M = 0.001
# What is round from above is most often a circle, which two opposite cameras cannot confirm.
_CIRCLE_MIN_ROUNDNESS = 1.5
_CIRCLE_LOG_ASPECT_SIGMA = 0.015
_CIRCLE_WEIGHT = 1.2

_BOXY_MAX_ROUNDNESS = 1.25
_BOXY_MIN_TOP_SHARE = 0.8
_BOXY_MAX_FULLNESS = 0.3


@dataclass(frozen=True)
class Solid:
    shape: Shape[float]
    sigma: Array
    """Of its length, width and height."""
    rms_residual_m: float
    """The root mean square distance of the tangent planes from it."""

    @property
    def is_boxy(self) -> bool:
        shape = self.shape
        rectangular = max(shape.roundness, shape.top_roundness) < _BOXY_MAX_ROUNDNESS
        square_shouldered = shape.top > _BOXY_MIN_TOP_SHARE or shape.fullness < _BOXY_MAX_FULLNESS
        return rectangular and square_shouldered

    def support_points(self, normals: Array) -> Array:
        """Its point that reaches furthest along each normal."""
        shape = self.shape
        shapes = np.array([shape])
        rotation = Cuboid(shape.x, shape.y, shape.yaw, shape.length, shape.width, shape.height).rotation
        heights, sizes, roundness = (by_shape[0] for by_shape in slices_of(shapes))
        furthest_slice = support(shapes, normals).furthest_slice
        half_size = np.array([shape.length, shape.width]) / 2
        directions = (normals @ rotation)[:, :2] * half_size
        power = roundness[furthest_slice, None]
        norms = (np.abs(directions) ** power).sum(axis=1, keepdims=True) ** (1 / power) + 1e-9
        on_unit_slice = np.sign(directions) * (np.abs(directions) / norms) ** (power - 1)
        on_slice = on_unit_slice * half_size * sizes[furthest_slice, None]
        return np.column_stack([on_slice, heights[furthest_slice]]) @ rotation.T + (shape.x, shape.y, 0)

    def width_at(self, depth: float) -> float:
        """Of the slice that is this far below the top."""
        shape = self.shape
        slices = slices_of(np.array([shape]))
        share = float(np.interp(shape.height - depth, slices.heights[0], slices.sizes[0]))
        return share * min(shape.length, shape.width)


def fit_solid(tangents: TangentPlanes, start: Cuboid, *, pillow: bool, height: float | None = None) -> Solid:
    """`height` holds the top to within a millimetre or two of a level that is known otherwise."""
    if pillow:
        solid, _ = _fit(tangents, start, _PILLOW_PRIOR, height)
        return solid
    prism, prism_cost = _fit(tangents, start, _PRISM_PRIOR, height)
    general, general_cost = _fit(tangents, start, _GENERAL_PRIOR, height)
    return prism if prism_cost < general_cost + _PRISM_BONUS_LOG_ODDS else general


def _fit(tangents: TangentPlanes, start: Cuboid, prior: _FormPrior, height: float | None) -> tuple[Solid, float]:
    """The solid, and its negative log-likelihood."""
    prior_mean, prior_sigma = np.column_stack(prior)
    plane_sigma_m = _MASK_SIGMA_PX * tangents.pixel_m * _CORRELATION_FACTOR

    def plane_residuals_m(shapes: Array) -> Array:
        return support(shapes, tangents.normals).reach - tangents.distances

    def residuals(shapes: Array) -> Array:
        """A row for each shape."""
        shape = _columns(shapes)
        terms = [_cauchy(plane_residuals_m(shapes) / plane_sigma_m), (shapes[:, _FORM] - prior_mean) / prior_sigma]
        if height:
            terms.append((shape.height - height) / _KNOWN_HEIGHT_SIGMA_M)
        excess_roundness = np.maximum(shape.roundness - _CIRCLE_MIN_ROUNDNESS, 0)
        ovality = excess_roundness * np.log(shape.length / shape.width) / _CIRCLE_LOG_ASPECT_SIGMA
        terms.append(_CIRCLE_WEIGHT * _cauchy(ovality))
        return np.concatenate(terms, axis=1)

    def linearise(parameters: Array) -> tuple[Array, Array]:
        """By forward differences."""
        rows = residuals(parameters + _CHANGES)
        return rows[0], (rows[1:] - rows[0]).T / _FINITE_DIFFERENCES

    initial = [start.x, start.y, start.yaw, start.length, start.width, _START_HEIGHT_SHARE * start.height, *prior_mean]
    result = minimise(linearise, np.array(initial), _LOWER_BOUNDS, _UPPER_BOUNDS, _SCALES)
    covariance = np.linalg.inv(result.jacobian.T @ result.jacobian + np.diag(_WIDEST_SIGMAS**-2))
    sigma = np.sqrt(covariance.diagonal()[_SIZE])
    rms_residual_m = float(np.sqrt(np.square(plane_residuals_m(result.parameters[None])).mean()))
    return Solid(Shape(*result.parameters.tolist()), sigma, rms_residual_m), result.cost


def _cauchy(residuals: Array) -> Array:
    """Residuals whose squares are the Cauchy loss of the given ones."""
    return np.copysign(np.sqrt(np.log1p(np.square(residuals))), residuals)


def _columns(shapes: Array) -> Shape[Array]:
    """Names the columns of an array that has a row for each shape."""
    return Shape(*shapes.T[:, :, None])
