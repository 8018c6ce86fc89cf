"""Fits a smooth, upright solid to the outlines of an item that is no box.

Outlines alone leave a roof above the item and corners beside it. Bags, bottles, cans and tubs are stacks of level
slices of one shape, and the solid of that kind which touches all the outlines has neither.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from pickcell.core.arrays import Array
from pickcell.core.cuboid import Cuboid
from pickcell.perception.sizing.enclosure import Tangents

_ARC = np.linspace(0, np.pi / 2, 9)
_MASK_ERROR_PX = 1.2
_PRISM_BONUS = 2
"""In log-odds. Most goods have upright sides, and a slight taper is more often an error of the masks."""
_NEARLY_CIRCULAR, _CIRCLE_WEIGHT = 0.015, 1.2


class Shape(NamedTuple):
    """Its slices are superellipses. Going up, they widen along an arc to the waist, and narrow along another."""

    x: float
    y: float
    yaw: float
    length: float
    width: float
    height: float
    waist: float
    """Its height, as a share of the whole."""
    foot: float
    """The lowest slice's size, as a share of the waist's."""
    top: float
    """The same for the highest."""
    fullness: float
    """Of the arc: 2 is a straight slope, 1 an ellipse, and towards 0 a square shoulder."""
    roundness: float
    """Of the waist from above: 1 is a rectangle, and 2 an ellipse."""
    top_roundness: float


# For each parameter from the waist on: the usual value, and how far from it the items of a class are.
_ANY = np.array([[0.3, 0.95, 0.8, 0.7, 1.6, 1.6], [0.5, 0.5, 0.35, 0.8, 0.8, 0.8]])
_PRISM = np.array([[0.5, 0.98, 0.95, 0.3, 1.4, 1.4], [0.2, 0.02, 0.04, 0.15, 0.8, 0.8]])
_PILLOW = np.array([[0.25, 0.6, 0.2, 0.95, 1.05, 1.5], [0.15, 0.3, 0.1, 0.25, 0.3, 0.4]])
_LEAST = [-np.inf, -np.inf, -np.inf, 0.004, 0.004, 0.001, 0, 0, 0, 0.1, 1, 1]
_MOST = [np.inf, np.inf, np.inf, np.inf, np.inf, np.inf, 1, 1, 1, 2, 2.2, 2.2]


@dataclass(frozen=True)
class Solid:
    shape: Shape
    sigma: Array
    """Of its length, width and height."""
    misfit_m: float
    """The root mean square distance of the outlines from it."""

    @property
    def is_boxy(self) -> bool:
        shape = self.shape
        return max(shape.roundness, shape.top_roundness) < 1.25 and (shape.top > 0.8 or shape.fullness < 0.3)

    def furthest(self, normals: Array) -> Array:
        """Its point that reaches furthest along each normal."""
        shape, axes = self.shape, Cuboid(*self.shape[:6]).rotation
        heights, sizes, roundness = (part[0] for part in _slices(np.array([shape])))
        slice_ = _reaches(np.array([shape]), normals)[0].argmax(axis=1)
        half = np.array([shape.length, shape.width]) / 2
        level, power = (normals @ axes)[:, :2] * half, roundness[slice_, None]
        norm = (np.abs(level) ** power).sum(axis=1, keepdims=True) ** (1 / power) + 1e-9
        spots = np.sign(level) * (np.abs(level) / norm) ** (power - 1) * half * sizes[slice_, None]
        return np.column_stack([spots, heights[slice_]]) @ axes.T + (shape.x, shape.y, 0)

    def width_at(self, depth: float) -> float:
        """Of the slice that is this far below the top."""
        heights, sizes, _ = (part[0] for part in _slices(np.array([self.shape])))
        return float(np.interp(self.shape.height - depth, heights, sizes)) * min(self.shape.length, self.shape.width)


def fit_solid(tangents: Tangents, start: Cuboid, *, pillow: bool, height: float | None = None) -> Solid:
    """`height` holds the top to within a millimetre or two of a level that is known otherwise."""
    if pillow:
        return _fit(tangents, start, _PILLOW, height)[0]
    (prism, prism_cost), (other, other_cost) = (_fit(tangents, start, prior, height) for prior in (_PRISM, _ANY))
    return prism if prism_cost < other_cost + _PRISM_BONUS else other


def _fit(tangents: Tangents, start: Cuboid, prior: Array, height: float | None) -> tuple[Solid, float]:
    """The solid, and its negative log-likelihood."""
    usual, spread = prior
    # Neighbouring tangents share the error of their mask.
    errors = _MASK_ERROR_PX * tangents.pixel_m * 2

    def residuals(shapes: Array) -> Array:
        gaps = (_reaches(shapes, tangents.normals).max(axis=2) - tangents.distances) / errors
        known = (shapes[:, 5:6] - height) / 0.001 if height else np.zeros((len(shapes), 0))
        # What is round from above is most often a circle, which two opposite cameras cannot confirm.
        oval = (shapes[:, 10:11] - 1.5).clip(0) * np.log(shapes[:, 3:4] / shapes[:, 4:5]) / _NEARLY_CIRCULAR
        return np.hstack([_robust(gaps), (shapes[:, 6:] - usual) / spread, known, _CIRCLE_WEIGHT * _robust(oval)])

    steps = np.array([0.01, 0.01, 0.1, 0.01, 0.01, 0.01, *[0.2] * 6])

    def jacobian(shape: Array) -> Array:
        moved = residuals(np.vstack([shape, shape + np.diag(0.01 * steps)]))
        return (moved[1:] - moved[0]).T / (0.01 * steps)

    first = np.clip([start.x, start.y, start.yaw, *start.size * (1, 1, 0.85), *usual], _LEAST, _MOST)
    found = scipy.optimize.least_squares(
        lambda shape: residuals(shape[None])[0], first, jacobian, (_LEAST, _MOST), x_scale=steps, ftol=1e-3, max_nfev=30
    )
    covariance = np.linalg.inv(found.jac.T @ found.jac + np.diag((10 * steps) ** -2))
    gaps = _reaches(found.x[None], tangents.normals)[0].max(axis=1) - tangents.distances
    misfit_m = float(np.sqrt(np.square(gaps).mean()))
    return Solid(Shape(*found.x.tolist()), np.sqrt(covariance.diagonal()[3:6]), misfit_m), float(found.cost)


def _robust(residuals: Array) -> Array:
    """Their squares are the Cauchy loss."""
    return np.sign(residuals) * np.sqrt(np.log1p(np.square(residuals)))


def _slices(shapes: Array) -> tuple[Array, Array, Array]:
    """For each shape and slice: its height, its size as a share of the waist's, and its roundness."""
    height, waist, foot, top, fullness, roundness, top_roundness = shapes.T[5:, :, None]
    rise, run = np.sin(_ARC) ** fullness, np.sin(_ARC[::-1]) ** fullness
    below = np.s_[:, :0:-2]
    heights = height * np.hstack([waist * (1 - rise[below]), waist + (1 - waist) * rise])
    sizes = np.hstack([foot + (1 - foot) * run[below], top + (1 - top) * run])
    return heights, sizes, roundness + (top_roundness - roundness) * np.hstack([rise[below], rise])


def _reaches(shapes: Array, normals: Array) -> Array:
    """By shape, normal and slice: how far the slice reaches along the normal."""
    x, y, yaw, length, width = shapes.T[:5, :, None]
    heights, sizes, roundness = (part[:, None] for part in _slices(shapes))
    along = np.abs(normals[:, 0] * np.cos(yaw) + normals[:, 1] * np.sin(yaw)) * length / 2
    across = np.abs(normals[:, 1] * np.cos(yaw) - normals[:, 0] * np.sin(yaw)) * width / 2
    level = (along[..., None] ** roundness + across[..., None] ** roundness) ** (1 / roundness)
    return (normals[:, 0] * x + normals[:, 1] * y)[..., None] + sizes * level + heights * normals[:, 2:]
