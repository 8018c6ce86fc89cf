"""First guesses of the box, from outlines: the change maps and the detector's boxes."""

import math
from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

from pickcell.arrays import Array
from pickcell.cuboid import Cuboid
from pickcell.detection.change import CHANGED, SHADED
from pickcell.sizing.edges import EdgeImage
from pickcell.sizing.model import between

_CHORD_PX = 18
_YAWS = np.radians(np.arange(90, dtype=np.float32))
_YAW_SPREAD = math.radians(2.5)


def guesses(images: list[EdgeImage], turns: list[float]) -> Iterator[Array]:
    """Boxes as parameter vectors, likeliest first. No cue is right every time, so each one has its say."""
    made = []
    for yaw in turns:
        axes = Cuboid(0, 0, yaw, 0, 0, 0).rotation
        for level in (CHANGED, SHADED):
            if all(views := [_outlines(image, level) for image in images]):
                planes = [
                    _tangents(image, np.concatenate(view), axes) for image, view in zip(images, views, strict=True)
                ]
                made.append(_touching(images, planes, yaw, axes))
                yield made[-1]
        if all(image.view.detections for image in images):
            yield _touching(images, [_around_detection(image) for image in images], yaw, axes)
    # Something may stand on the box.
    for box, share in product(made[:1], (0.75, 0.5)):
        yield np.concatenate([box[:5], share * box[5:]])


def _outlines(image: EdgeImage, level: int) -> list[Array]:
    """The pixels around each of the larger patches that reach the level."""
    rows, columns = image.changed
    mask = (image.view.change[rows, columns] >= level).view(np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=(columns.start, rows.start))
    areas = [cv2.contourArea(contour) for contour in contours]
    larger = [contour for contour, area in zip(contours, areas, strict=True) if area > 0.03 * max(areas)]
    return [(contour[:, 0] + 0.5) * image.view.zoom - 0.5 for contour in larger]


def yaws(image: EdgeImage) -> list[float]:
    """The commonest directions of the outlines on a level plane, whose height does not matter."""
    if not (outlines := _outlines(image, CHANGED) + _outlines(image, SHADED)):
        return []
    level = [rays[:, :2] / rays[:, 2:] for rays in map(image.camera.rays, outlines)]
    x, y = np.concatenate([points - np.roll(points, _CHORD_PX, axis=0) for points in level])[::2].T
    turns = np.arctan2(y, x).astype(np.float32) - _YAWS[:, None]
    turns -= np.rint(turns * (2 / np.pi)) * (np.pi / 2)
    weights = np.maximum(1 - np.square(turns / _YAW_SPREAD), 0)
    votes = weights.sum(axis=1)
    peaks = np.flatnonzero((votes >= np.roll(votes, 1)) & (votes > np.roll(votes, -1)) & (votes > 0.4 * votes.max()))
    best = peaks[np.argsort(-votes[peaks])][:2]
    return [float(_YAWS[peak] + weights[peak] @ turns[peak] / votes[peak]) for peak in best]


def _tangents(image: EdgeImage, outline: Array, axes: Array) -> Array:
    """The outward normals of the planes through the camera that touch the outline and run along an axis of the box."""
    rays = image.camera.rays(outline[::2]) @ axes
    x, y, z = rays.mean(axis=0)
    # A row for each axis, and a column for each ray.
    sideways, onward = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]), np.array([[0, y, z], [x, 0, z], [x, y, 0]])
    ahead = onward @ rays.T
    beside = ahead.min(axis=1) > 0.2 * np.square(onward).sum(axis=1)
    sideways, onward = sideways[beside], onward[beside]
    slopes = sideways @ rays.T / ahead[beside]
    least, most = slopes.min(axis=1)[:, None], slopes.max(axis=1)[:, None]
    return np.concatenate([sideways - most * onward, least * onward - sideways]) @ axes.T


def _around_detection(image: EdgeImage) -> Array:
    x0, y0, x1, y1 = np.subtract(image.view.detections[0].box, 0.5)
    rays = image.camera.rays(np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]))
    return np.cross(np.roll(rays, -1, axis=0), rays)


def _touching(images: list[EdgeImage], planes: list[Array], yaw: float, axes: Array) -> Array:
    """The box that touches as many of the planes as it can."""
    normals = np.concatenate(planes)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    eyes = np.repeat([image.camera.position for image in images], list(map(len, planes)), axis=0)
    distances, local = (normals * eyes).sum(axis=1), normals @ axes
    slopes, weights = np.column_stack([local[:, :2].clip(None, 0), local.clip(0)]), np.ones(len(normals))
    for tolerance in (0.05, 0.03, 0.02, 0.01, 0.006, 0.004, 0.004):
        weighted = slopes.T * weights
        faces = np.linalg.solve(weighted @ slopes + 1e-9 * np.eye(5), weighted @ distances)
        weights = 1 / (1 + np.square((slopes @ faces - distances) / tolerance))
    return between(yaw, np.append(faces[:2], 0), faces[2:])
