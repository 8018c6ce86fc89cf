"""The visual hull: what lies within the item's convex silhouette in every view."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import scipy

from pickcell.core.arrays import Array
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.model import Z_AXIS

_PLANES_PER_VIEW = 48
_MIN_INSCRIBED_RADIUS_M = 0.0005
_CONTACT_TOLERANCE_MASK_PX = 2
_WORKSPACE_M = 5
_WORKSPACE_HALFSPACES = np.array(
    [
        [1, 0, 0, -_WORKSPACE_M],
        [-1, 0, 0, -_WORKSPACE_M],
        [0, 1, 0, -_WORKSPACE_M],
        [0, -1, 0, -_WORKSPACE_M],
        [0, 0, 1, -_WORKSPACE_M],
        [0, 0, -1, 0],
    ]
)
"""Each row is a normal and an offset, with normal @ point + offset <= 0 inside. The last is the table."""


@dataclass(frozen=True)
class TangentPlanes:
    """Planes through the cameras that touch the outlines. Every array has a row for each plane."""

    normals: Array
    camera_positions: Array
    rays: Array
    """The line of sight along which the plane touches the outline."""
    views: Array
    pixel_m: Array
    """The size of a pixel of that view's mask."""

    @classmethod
    def of(cls, images: list[EdgeImage]) -> "TangentPlanes":
        angles = np.linspace(0, 2 * np.pi, _PLANES_PER_VIEW, endpoint=False)
        directions = np.column_stack([np.cos(angles), np.sin(angles)])
        normals_by_view = []
        touching_rays = []
        for image in images:
            rays = image.outline_rays()
            table_from_camera = image.camera.table_from_camera
            in_camera = rays @ table_from_camera
            normalised_points = in_camera[:, :2] / in_camera[:, 2:]
            extents = directions @ normalised_points.T
            normals_by_view.append(np.column_stack([directions, -extents.max(axis=1)]) @ table_from_camera.T)
            touching_rays.append(rays[extents.argmax(axis=1)])
        normals = np.concatenate(normals_by_view)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        views = np.arange(len(images)).repeat(_PLANES_PER_VIEW)
        camera_positions = np.array([image.camera.position for image in images])
        pixel_m = np.array([image.metres_per_mask_pixel for image in images])
        return cls(normals, camera_positions[views], np.concatenate(touching_rays), views, pixel_m[views])

    @property
    def distances(self) -> Array:
        """From the origin, along the normals."""
        return (self.normals * self.camera_positions).sum(axis=1)

    def hull(self) -> Array | None:
        """The vertices of what is inside all planes and above the table. None if nothing is."""
        halfspaces = np.concatenate([np.column_stack([self.normals, -self.distances]), _WORKSPACE_HALFSPACES])
        centre = _chebyshev_centre(halfspaces)
        if centre is None:
            return None
        return scipy.spatial.HalfspaceIntersection(halfspaces, centre).intersections

    def slack(self, hull: Array) -> Array:
        """How far each plane stands off the hull. The views of one item leave next to none."""
        return self.distances - self._support(hull)

    def contacts(self, near: Array, hull: Array) -> tuple[Array, Array]:
        """Where the item touches the planes: on each line of sight the point within the hull that is nearest `near`.

        A line that misses the hull shows an error of its mask, and gives no point. Each point comes with its normal.
        """
        origins = self.camera_positions
        tolerance_m = _CONTACT_TOLERANCE_MASK_PX * self.pixel_m
        # Each ray, in the rows, is clipped by each plane, in the columns.
        distances = self._support(hull) + tolerance_m - origins @ self.normals.T
        cosines = self.rays @ self.normals.T
        descent = -self.rays[:, Z_AXIS]
        with np.errstate(divide="ignore", invalid="ignore"):
            plane_depths = distances / cosines
            table_depths = np.where(descent > 0, (origins[:, Z_AXIS] + tolerance_m) / descent, np.inf)
        entry_depths = np.where(cosines < -1e-6, plane_depths, 0).max(axis=1)
        exit_depths = np.where(cosines > 1e-6, plane_depths, np.inf).min(axis=1)
        exit_depths = np.minimum(exit_depths, table_depths)
        depths = ((near - origins) * self.rays).sum(axis=1).clip(entry_depths, exit_depths)
        points = origins + depths[:, None] * self.rays
        hits_hull = entry_depths <= exit_depths
        return points[hits_hull], self.normals[hits_hull]

    def _support(self, hull: Array) -> Array:
        """The hull's support function: how far it reaches along each normal."""
        return (self.normals @ hull.T).max(axis=1)


class Rectangle(NamedTuple):
    x: float
    y: float
    yaw: float
    length: float
    width: float


def smallest_rectangle(points: Array) -> Rectangle:
    """The one of least area around the points, as seen from above."""
    (x, y), (length, width), degrees = cv2.minAreaRect(points[:, :2].astype(np.float32))
    return Rectangle(x, y, float(np.radians(degrees)), length, width)


def _chebyshev_centre(halfspaces: Array) -> Array | None:
    """The centre of the largest ball inside all halfspaces. None if there is next to no room for one."""
    normals = halfspaces[:, :-1]
    offsets = halfspaces[:, -1]
    # The unknowns are the centre and the radius, which is maximised.
    constraints = np.column_stack([normals, np.ones(len(halfspaces))])
    ball = scipy.optimize.linprog([0, 0, 0, -1], constraints, -offsets, bounds=(None, None))
    if not ball.success:
        return None
    *centre, radius = ball.x
    return None if radius < _MIN_INSCRIBED_RADIUS_M else np.array(centre)
