"""Geometry of the polygons and quads around codes.

A quad has four corners. Its first side crosses the bars, and its last side runs back along an outer bar.
"""

import cv2
import numpy as np

from pickcell.core.arrays import Array

UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
CENTRE_SLACK_PX = 3
"""How far outside a polygon a code's centre may lie, and still belong to it."""


def axes_at(angle: float) -> Array:
    """Two unit vectors as rows: one at `angle`, and one a quarter turn further."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, sin], [-sin, cos]])


def quad_of(centre: Array, angle: float, size: Array) -> Array:
    """The rectangle whose first side lies at `angle`."""
    return np.asarray(centre + ((UNIT_SQUARE - 0.5) * size) @ axes_at(angle))


def centre_and_size(box: tuple[float, ...]) -> tuple[Array, Array]:
    """Of a detector's box, whose coordinates count from a pixel's corner. The centre counts from a pixel's middle."""
    corners = np.reshape(box, (2, 2))
    return corners.mean(axis=0) - 0.5, corners[1] - corners[0]


def sides_of(quad: Array) -> Array:
    """The length across the bars and the height along them, each the mean of two opposite sides."""
    sides = np.linalg.norm(quad - np.roll(quad, -1, axis=0), axis=1)
    return np.asarray(sides.reshape(2, 2).mean(axis=0))


def length_of(quad: Array) -> float:
    """Across the bars."""
    return sides_of(quad)[0]


def contains(polygon: Array, point: Array, slack_px: float = 0) -> bool:
    return cv2.pointPolygonTest(polygon.astype(np.float32), point.tolist(), True) >= -slack_px


def transformed(points: Array, homography: Array) -> Array:
    return cv2.perspectiveTransform(np.asarray(points, float)[None], homography)[0]


def hull(*polygons: Array) -> Array:
    return cv2.convexHull(np.concatenate(polygons).astype(np.float32))[:, 0].astype(float)


def iou(a: Array, b: Array) -> float:
    """The intersection over union of two polygons' convex hulls."""
    first = hull(a).astype(np.float32)
    second = hull(b).astype(np.float32)
    intersection, _ = cv2.intersectConvexConvex(first, second)
    return intersection / (cv2.contourArea(first) + cv2.contourArea(second) - intersection + 1e-9)


def diameter(polygon: Array) -> float:
    _, radius = cv2.minEnclosingCircle(polygon.astype(np.float32))
    return 2 * radius


def bounding_quad(polygon: Array) -> Array:
    """The axis-aligned bounding box."""
    return quad_of((polygon.min(axis=0) + polygon.max(axis=0)) / 2, 0, np.ptp(polygon, axis=0))
