"""The box around everything that lies within the item's outline in all three views, and so around the item."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
import scipy

from pickcell.arrays import Array
from pickcell.cuboid import Cuboid
from pickcell.sizing.edges import EdgeImage

_MARGIN_PX = 0.6
_FARTHEST_M = 5


@dataclass(frozen=True)
class Enclosure:
    cuboid: Cuboid
    excess: Array
    """How much longer than the item each side may be."""
    slack: float
    """How far an outline stands off from what all views have in common. The views of one item leave next to none."""


def enclose(images: list[EdgeImage], outlines: list[Array]) -> Enclosure | None:
    """None if the outlines, which are in pixels of the change maps, have nothing in common."""
    cones = [_cone(image, outline) for image, outline in zip(images, outlines, strict=True)]
    walls = [[*sign * axis, -_FARTHEST_M * (sign > 0 or not axis[2])] for axis in np.eye(3) for sign in (1, -1)]
    planes = np.concatenate([*cones, walls])
    ball = scipy.optimize.linprog(
        [0, 0, 0, -1], np.column_stack([planes[:, :3], np.ones(len(planes))]), -planes[:, 3], bounds=(None, None)
    )
    if not ball.success or ball.x[3] < 0.001:
        return None
    corners = scipy.spatial.HalfspaceIntersection(planes, ball.x[:3]).intersections
    (x, y), (length, width), degrees = cv2.minAreaRect(corners[:, :2].astype(np.float32))
    box = Cuboid(x, y, math.radians(degrees), length, width, float(corners[:, 2].max())).canonical()

    # The item touches each plane somewhere, so it reaches at least as far as that facet's least advanced corner.
    distances, local = (
        -np.concatenate(cones) @ np.column_stack([corners, np.ones(len(corners))]).T,
        corners @ box.rotation,
    )
    touching = distances <= distances.min(axis=1, keepdims=True) + 1e-4
    high, low = (np.where(touching[..., None], sign * local, np.inf).min(axis=1).max(axis=0) for sign in (1, -1))
    blur = 6 * max(image.metres_per_change_pixel for image in images)
    return Enclosure(box, box.size - (high + low * (1, 1, 0)).clip(0) + blur, float(distances.min(axis=1).max()))


def _cone(image: EdgeImage, outline: Array) -> Array:
    """The planes through the camera around the outline, as outward normals and offsets."""
    grown = cv2.convexHull(outline) + _MARGIN_PX * np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]])
    camera = image.camera
    rays = camera.rays((np.concatenate([grown.reshape(-1, 2), outline[:, 0]]) + 0.5) * image.view.zoom - 0.5)
    straight = rays @ camera.table_from_camera
    rays = rays[cv2.convexHull((straight[:, :2] / straight[:, 2:]).astype(np.float32), returnPoints=False)[:, 0]]
    normals = np.cross(rays, np.roll(rays, 1, axis=0))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return np.column_stack([normals, -normals @ camera.position])
