"""Bodies that are no perfect boxes, as signed distances. Each touches all six faces of its enclosing box."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pickcell.core.arrays import Array

Shape = Callable[[Array, Array], Array]
"""From points (3 x n, about the box's centre) and half the box's size to at most their distance from the surface."""
_HIT_DISTANCE_M = 2e-5
_MIN_STEP_M = 2e-4
_GRADIENT_STEP_M = 1e-5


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
        along = points[self.axis]
        across = np.delete(points, self.axis, axis=0)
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
        fall[2] = np.where(points[2] > 0, fall[2], 0)
        beyond = np.abs(points) - half + fall + self.radius
        return np.asarray(np.linalg.norm(beyond.clip(0), axis=0) + beyond.max(axis=0).clip(None, 0) - self.radius)


@dataclass(frozen=True)
class Jug:
    """A round-edged canister with a cap in the middle of its top."""

    radius: float

    def __call__(self, points: Array, half: Array) -> Array:
        cap = np.array([[0], [0], [0.14]]) * half
        to_body = Worn(self.radius, np.zeros((3, 3)))(points + cap, half - cap)
        to_neck = np.maximum(np.hypot(*points[:2]) - 0.62 * half[1], np.abs(points[2]) - half[2])
        return np.minimum(to_body, to_neck)


def march(shape: Shape, half: Array, starts: Array, rays: Array) -> Array:
    """Sphere tracing: how far each ray (3 x n) goes until it meets the shape, or infinity."""
    with np.errstate(divide="ignore", invalid="ignore"):
        to_walls = (np.stack([-half, half]) - starts) / rays
    travelled = to_walls.min(axis=0).max(axis=0)
    to_exit = to_walls.max(axis=0).min(axis=0)
    distance = np.full(len(travelled), np.inf)
    active = np.flatnonzero(travelled < to_exit)
    starts = np.broadcast_to(starts, rays.shape)
    while len(active):
        to_surface = shape(starts[:, active] + travelled[active] * rays[:, active], half)
        hit = to_surface < _HIT_DISTANCE_M
        distance[active[hit]] = travelled[active[hit]]
        travelled[active] += np.maximum(to_surface, _MIN_STEP_M)
        active = active[~hit & (travelled[active] < to_exit[active])]
    return distance


def normals(shape: Shape, half: Array, points: Array) -> Array:
    """The unit normals (3 x n), by finite differences."""
    stepped = np.stack([shape(points + _GRADIENT_STEP_M * axis[:, None], half) for axis in np.eye(3)])
    gradient = stepped - shape(points, half)
    return np.asarray(gradient / (np.linalg.norm(gradient, axis=0) + 1e-15))


def surface(shape: Shape, half: Array) -> Array:
    """Points (n x 3) all over the shape, with those nearest to the box's corners and edges."""
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 13)] * 3)).reshape(3, -1)
    starts = 2 * half * grid[:, np.abs(grid).max(axis=0) == 1]
    rays = -starts / np.linalg.norm(starts, axis=0)
    return np.asarray(starts + march(shape, half, starts, rays) * rays).T
