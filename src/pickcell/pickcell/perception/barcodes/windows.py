"""Cuts straightened windows around a code out of an image."""

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image

_UNIT = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
_LUMA = np.array([0.3, 0.59, 0.11], np.float32)


def quad_of(centre: Array, angle: float, size: Array) -> Array:
    """Corners as for any window: the first side crosses the bars, at `angle`, and the last one runs back along them."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.asarray(centre + ((_UNIT - 0.5) * size) @ np.array([[cos, sin], [-sin, cos]]))


def sides_of(quad: Array) -> Array:
    return np.asarray(np.linalg.norm(quad - np.roll(quad, -1, axis=0), axis=1).reshape(2, 2).mean(axis=0))


def contains(polygon: Array, point: Array, slack: float = 0) -> bool:
    return cv2.pointPolygonTest(polygon.astype(np.float32), point.tolist(), True) >= -slack


def moved(points: Array, matrix: Array) -> Array:
    return cv2.perspectiveTransform(np.asarray(points, float)[None], matrix)[0]


def window(image: Image, quad: Array, size: tuple[int, int], margin: float = 0) -> tuple[Array, Array]:
    """The quad as grey floats, and the map from its pixels to the image's. `margin` adds that share left and right."""
    steps = sides_of(quad) * (1 + 2 * margin, 1) / size
    fine = np.ceil(steps / 1.3).clip(1, 8).astype(int)
    inside = (_UNIT + np.array([margin, 0])) / (1 + 2 * margin, 1) * size - 0.5
    to_image = cv2.getPerspectiveTransform(inside.astype(np.float32), quad.astype(np.float32))
    finer = np.array([[1 / fine[0], 0, 0.5 / fine[0] - 0.5], [0, 1 / fine[1], 0.5 / fine[1] - 0.5], [0, 0, 1]])
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_CUBIC if steps[0] < 0.7 else cv2.INTER_LINEAR)
    # Bars that run up to the image's border need a quiet zone there.
    border = cv2.BORDER_CONSTANT if margin else cv2.BORDER_REPLICATE
    colours = cv2.warpPerspective(image, to_image @ finer, (fine * size).tolist(), None, flags, border, (210,) * 3)
    return ink_contrast(cv2.resize(colours.astype(np.float32), size, interpolation=cv2.INTER_AREA)), to_image


def ink_contrast(colours: Array) -> Array:
    """A grey in which each colour counts by how it varies from pixel to pixel, so that bars of any ink stand out."""
    steps = (colours[::4, 2:] - colours[::4, :-2]).reshape(-1, 3)
    axis = np.linalg.eigh(steps.T @ steps + np.outer(_LUMA, _LUMA))[1][:, -1]
    # JPEG keeps brightness sharper than colour, so that is used unless it loses the bars.
    axis = _LUMA if abs(axis @ _LUMA) > 0.45 else axis * np.sign(axis @ _LUMA + 1e-6) / np.abs(axis).sum()
    return np.asarray(colours @ axis, np.float32)


def hull(*polygons: Array) -> Array:
    return cv2.convexHull(np.concatenate(polygons).astype(np.float32))[:, 0].astype(float)


def overlap(a: Array, b: Array) -> float:
    """Jaccard's index of two convex polygons."""
    first, second = (hull(polygon).astype(np.float32) for polygon in (a, b))
    common = cv2.intersectConvexConvex(first, second)[0]
    return common / (cv2.contourArea(first) + cv2.contourArea(second) - common + 1e-9)
