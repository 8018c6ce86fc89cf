"""First guesses of the box, from the masks' outlines."""

import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.cuboid import Cuboid
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.enclosure import Tangents
from pickcell.perception.sizing.model import between

_YAW_STEP = np.radians(2)
_YAWS = np.arange(45) * _YAW_STEP
_TOLERANCES_PX = (12, 5, 2.5, 1.5, 1.5)
"""In pixels of the masks. Each round trusts a plane that misses the box by this much only half."""


def best_yaw(images: list[EdgeImage]) -> float:
    """The yaw at which a box follows the outlines best, all the way round."""
    tangents = Tangents.of(images)
    (x, y, z), cos, sin = tangents.normals.T, np.cos(_YAWS)[:, None], np.sin(_YAWS)[:, None]
    along, across = x * cos + y * sin, y * cos - x * sin
    # Each view may slide as it likes, so that a turned camera does not turn the box.
    slides = [
        tangents.normals @ axis * (tangents.views == number)
        for number, image in enumerate(images)
        for axis in image.camera.table_from_camera.T[:2]
    ]
    columns = np.broadcast_arrays(np.abs(along), np.abs(across), z.clip(0), *slides)
    rows = np.stack(columns, axis=-1) / tangents.pixel_m[:, None]
    misfits = _robust_fit(rows, tangents.distances / tangents.pixel_m, _TOLERANCES_PX[1:3])[1]
    best = int(misfits.argmin())
    before, least, after = misfits[best - 1], misfits[best], misfits[(best + 1) % len(misfits)]
    return float(_YAWS[best] + _YAW_STEP * (before - after) / (2 * (before + after - 2 * least) + 1e-9))


def guess(images: list[EdgeImage], yaw: float, *, sliding: bool = False) -> tuple[list[EdgeImage], Array]:
    """The box that touches as many of the outlines' tangents as it can, and the views that go with it.

    With `sliding`, the one view that gains most by it slides to fit, as when its camera has been turned.
    """
    axes = Cuboid(0, 0, yaw, 0, 0, 0).rotation
    rows, distances = [], []
    for number, image in enumerate(images):
        normals = _axis_tangents(image.outline_rays()[::2] @ axes)
        # One problem for each view that might be the one to slide.
        problems = np.zeros((len(images), len(normals), 7))
        problems[..., :5] = np.column_stack([normals[:, :2].clip(None, 0), normals.clip(0)])
        problems[number, :, 5:] = sliding * normals @ axes.T @ image.camera.table_from_camera[:, :2]
        rows.append(problems / image.metres_per_mask_pixel)
        distances.append(normals @ axes.T @ image.camera.position / image.metres_per_mask_pixel)
    solutions, misfits = _robust_fit(np.hstack(rows), np.concatenate(distances), _TOLERANCES_PX)
    best, slid = int(misfits.argmin()), list(images)
    slid[best] = images[best].slid(solutions[best, 5:] / images[best].metres_per_pixel)
    return slid, between(yaw, np.append(solutions[best, :2], 0), solutions[best, 2:5])


def _robust_fit(rows: Array, wanted: Array, tolerances: tuple[float, ...]) -> tuple[Array, Array]:
    """Solves several linear problems with the same right side, and gives the solutions and their Cauchy losses."""
    weights = np.ones(rows.shape[:2])
    for tolerance in tolerances:
        weighted = rows.transpose(0, 2, 1) * weights[:, None]
        solutions = np.linalg.solve(weighted @ rows + 1e-3 * np.eye(rows.shape[2]), weighted @ wanted[:, None])
        weights = 1 / (1 + np.square(((rows @ solutions)[..., 0] - wanted) / tolerance))
    return solutions[..., 0], -np.log(weights).sum(axis=1)


def _axis_tangents(rays: Array) -> Array:
    """The outward unit normals of the planes through the camera that touch these rays and run along an axis."""
    x, y, z = rays.mean(axis=0)
    # A row for each axis, and a column for each ray.
    sideways, onward = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]), np.array([[0, y, z], [x, 0, z], [x, y, 0]])
    ahead = onward @ rays.T
    beside = ahead.min(axis=1) > 0.2 * np.square(onward).sum(axis=1)
    sideways, onward = sideways[beside], onward[beside]
    slopes = np.sort(sideways @ rays.T / ahead[beside], axis=1)
    # A tangent runs along a whole edge, so the few points that reach furthest are only the mask's raggedness.
    ragged = len(rays) // 80
    normals = np.concatenate([sideways - slopes[:, [-1 - ragged]] * onward, slopes[:, [ragged]] * onward - sideways])
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)
