"""The vertices of a convex polyhedron that is given by halfspaces."""

import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.compiled import BOOL, FLOAT, array, inlined, kernel

_SQUARE_CORNERS = np.array([(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)])
_TOLERANCE_M = 1e-10
"""Far above rounding, so that a plane which is given twice does not cut its own facet away."""


def vertices(normals: Array, distances: Array, radius_m: float) -> Array:
    """Of where `normals @ point <= distances`, for unit normals. No point of that may be beyond `radius_m`.

    A vertex comes once for each of its facets. There are none if nothing is inside all halfspaces.
    """
    return _facet_corners(normals, distances, radius_m, first_only=False)


def is_empty(normals: Array, distances: Array, radius_m: float) -> bool:
    return not len(_facet_corners(normals, distances, radius_m, first_only=True))


def _facet_corners(normals: Array, distances: Array, radius_m: float, *, first_only: bool) -> Array:
    if not (np.isfinite(normals).all() and np.isfinite(distances).all()):
        return np.zeros((0, 3))
    least_axes = np.eye(3)[np.abs(normals).argmin(axis=1)]
    first_axes = least_axes - normals * (normals * least_axes).sum(axis=1, keepdims=True)
    first_axes /= np.linalg.norm(first_axes, axis=1, keepdims=True)
    axes = np.stack([first_axes, np.cross(normals, first_axes), normals], axis=1)
    # A cut adds at most one corner to a convex polygon.
    max_corners = len(_SQUARE_CORNERS) + len(normals)
    polygons = np.empty((2, max_corners, 2))
    corners = np.empty((len(normals) * max_corners, 3))
    count = _fill_corners(axes, distances, radius_m, first_only, polygons, corners)
    return corners[:count]


@inlined
def _cut(polygon: Array, count: int, normal_u: float, normal_v: float, limit: float, kept: Array) -> int:
    """Writes the part of the polygon where `normal @ point <= limit` to `kept`, and gives its number of corners."""
    kept_count = 0
    last_u, last_v = polygon[count - 1, 0], polygon[count - 1, 1]
    last_excess = normal_u * last_u + normal_v * last_v - limit
    for corner in range(count):
        u, v = polygon[corner, 0], polygon[corner, 1]
        excess = normal_u * u + normal_v * v - limit
        if (excess > 0) != (last_excess > 0) and kept_count < len(kept):
            share = last_excess / (last_excess - excess)
            kept[kept_count, 0] = last_u + share * (u - last_u)
            kept[kept_count, 1] = last_v + share * (v - last_v)
            kept_count += 1
        if excess <= 0 and kept_count < len(kept):
            kept[kept_count, 0] = u
            kept[kept_count, 1] = v
            kept_count += 1
        last_u, last_v, last_excess = u, v, excess
    return kept_count


@inlined
def _dot(axes: Array, plane: int, axis: int, other: int) -> float:
    """Of one of a plane's axes with another plane's normal."""
    total = 0.0
    for coordinate in range(3):
        total += axes[plane, axis, coordinate] * axes[other, 2, coordinate]
    return total


@kernel(
    array("float64", 3),
    array("float64", 1),
    FLOAT,
    BOOL,
    array("float64", 3, written=True),
    array("float64", 2, written=True),
)
def _fill_corners(
    axes: Array, distances: Array, radius_m: float, first_only: bool, polygons: Array, corners: Array
) -> int:
    """Each facet is a large square in its plane, cut by all other planes. `axes` has two in it, and its normal."""
    total = 0
    for plane in range(len(axes)):
        current = 0
        count = len(_SQUARE_CORNERS)
        for corner in range(count):
            polygons[current, corner, 0] = radius_m * _SQUARE_CORNERS[corner, 0]
            polygons[current, corner, 1] = radius_m * _SQUARE_CORNERS[corner, 1]
        for other in range(len(axes)):
            if other == plane or not count:
                continue
            limit = distances[other] - distances[plane] * _dot(axes, plane, 2, other) + _TOLERANCE_M
            normal_u, normal_v = _dot(axes, plane, 0, other), _dot(axes, plane, 1, other)
            count = _cut(polygons[current], count, normal_u, normal_v, limit, polygons[1 - current])
            current = 1 - current
        for corner in range(count):
            u, v = polygons[current, corner, 0], polygons[current, corner, 1]
            for coordinate in range(3):
                in_plane = u * axes[plane, 0, coordinate] + v * axes[plane, 1, coordinate]
                corners[total, coordinate] = in_plane + distances[plane] * axes[plane, 2, coordinate]
            total += 1
        if first_only and total:
            break
    return total
