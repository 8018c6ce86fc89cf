"""Bodies that are no perfect boxes, as signed distances. Each touches all six faces of its enclosing box."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pickcell.core.arrays import Array

Shape = Callable[[Array, Array], Array]
"""From points (3 x n, about the box's centre) and half the box's size to at most their distance from the surface."""
_TOUCH_M, _LEAST_STEP_M = 2e-5, 2e-4


@dataclass(frozen=True)
class Bag:
    """An ellipsoid at a `power` of 2, and a fuller cushion at 3 or 4."""

    power: float = 2

    def __call__(self, points: Array, half: Array) -> Array:
        return np.asarray((np.linalg.norm(points / half, self.power, axis=0) - 1) * half.min())


@dataclass(frozen=True)
class Bottle:
    """It lies along `axis`. With a `neck` as wide as the body it is a can."""

    axis: int = 2
    neck: float = 0.35

    def __call__(self, points: Array, half: Array) -> Array:
        along, across = points[self.axis], np.delete(points, self.axis, axis=0)
        radius = half[1] * np.interp(along / half[self.axis], (0.3, 0.75), (1, self.neck))
        return np.maximum(0.7 * (np.hypot(*across) - radius), np.abs(along) - half[self.axis])


@dataclass(frozen=True, eq=False)
class Worn:
    """A carton with round edges and bulging faces."""

    radius: float
    bows: Array
    """At [i, j], how far the faces across axis i fall back towards the ends of axis j. The bottom is flat."""

    def __call__(self, points: Array, half: Array) -> Array:
        fall = self.bows @ np.minimum(np.square(points / half), 1)
        fall[2] *= points[2] > 0
        beyond = np.abs(points) - half + fall + self.radius
        return np.asarray(np.linalg.norm(beyond.clip(0), axis=0) + beyond.max(axis=0).clip(None, 0) - self.radius)


@dataclass(frozen=True)
class Jug:
    """A round-edged canister with a cap in the middle of its top."""

    radius: float

    def __call__(self, points: Array, half: Array) -> Array:
        cap = np.array([[0], [0], [0.14]]) * half
        body = Worn(self.radius, np.zeros((3, 3)))(points + cap, half - cap)
        return np.minimum(body, np.maximum(np.hypot(*points[:2]) - 0.62 * half[1], np.abs(points[2]) - half[2]))


def march(shape: Shape, half: Array, starts: Array, rays: Array) -> Array:
    """How far each ray (3 x n) goes until it meets the shape, or infinity."""
    with np.errstate(divide="ignore", invalid="ignore"):
        walls = (np.stack([-half, half]) - starts) / rays
    reach, leave = walls.min(axis=0).max(axis=0), walls.max(axis=0).min(axis=0)
    distance, going = np.full(len(reach), np.inf), np.flatnonzero(reach < leave)
    starts = np.broadcast_to(starts, rays.shape)
    while len(going):
        gap = shape(starts[:, going] + reach[going] * rays[:, going], half)
        met = gap < _TOUCH_M
        distance[going[met]] = reach[going[met]]
        reach[going] += np.maximum(gap, _LEAST_STEP_M)
        going = going[~met & (reach[going] < leave[going])]
    return distance


def normals(shape: Shape, half: Array, points: Array) -> Array:
    slopes = np.stack([shape(points + 1e-5 * step[:, None], half) for step in np.eye(3)]) - shape(points, half)
    return np.asarray(slopes / (np.linalg.norm(slopes, axis=0) + 1e-15))


def surface(shape: Shape, half: Array) -> Array:
    """Points (n x 3) all over the shape, with those nearest to the box's corners and edges."""
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 13)] * 3)).reshape(3, -1)
    starts = 2 * half * grid[:, np.abs(grid).max(axis=0) == 1]
    rays = -starts / np.linalg.norm(starts, axis=0)
    return np.asarray(starts + march(shape, half, starts, rays) * rays).T
