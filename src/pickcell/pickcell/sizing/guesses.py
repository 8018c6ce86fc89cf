"""First guesses of the box, from outlines: the change maps and the detector's boxes."""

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
_YAWS = np.radians(np.arange(0, 90, 1.0))
_YAW_SPREAD = np.radians(2.5)


def guesses(images: list[EdgeImage], turns: list[float]) -> Iterator[Array]:
    """Boxes as parameter vectors, likeliest first. No cue is right every time, so each one has its say."""
    outlines = {level: [_outlines(image, level) for image in images] for level in (CHANGED, SHADED)}
    made = []
    for yaw in turns:
        axes = Cuboid(0, 0, yaw, 0, 0, 0).rotation
        for views in outlines.values():
            if all(views):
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
    mask = (image.view.change >= level).astype(np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    areas = [cv2.contourArea(contour) for contour in contours]
    larger = [contour for contour, area in zip(contours, areas, strict=True) if area > 0.03 * max(areas)]
    return [(contour[:, 0] + 0.5) * image.view.zoom - 0.5 for contour in larger]


def yaws(image: EdgeImage) -> list[float]:
    """The commonest directions of the outlines on a level plane, whose height does not matter."""
    if not (outlines := _outlines(image, CHANGED) + _outlines(image, SHADED)):
        return []
    level = [rays[:, :2] / rays[:, 2:] for rays in map(image.camera.rays, outlines)]
    x, y = np.concatenate([points - np.roll(points, _CHORD_PX, axis=0) for points in level])[::2].T
    turns = (np.arctan2(y, x) - _YAWS[:, None] + np.pi / 4) % (np.pi / 2) - np.pi / 4
    weights = np.maximum(1 - np.square(turns / _YAW_SPREAD), 0)
    votes = weights.sum(axis=1)
    peaks = np.flatnonzero((votes >= np.roll(votes, 1)) & (votes > np.roll(votes, -1)) & (votes > 0.4 * votes.max()))
    return [_YAWS[peak] + weights[peak] @ turns[peak] / votes[peak] for peak in peaks[np.argsort(-votes[peaks])][:2]]


def _tangents(image: EdgeImage, outline: Array, axes: Array) -> Array:
    """The outward normals of the planes through the camera that touch the outline and run along an axis of the box."""
    rays = image.camera.rays(outline[::2])
    ahead, normals = rays.mean(axis=0), []
    for axis in axes.T:
        sideways = np.cross(axis, ahead)
        onward = np.cross(sideways, axis)
        if (rays @ onward).min() > 0.2 * (onward @ onward):
            slopes = rays @ sideways / (rays @ onward)
            normals += [sideways - slopes.max() * onward, slopes.min() * onward - sideways]
    return np.reshape(normals, (-1, 3))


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
