"""The visual hull: what lies within the item's convex outline in every view."""

from dataclasses import dataclass

import cv2
import numpy as np
import scipy

from pickcell.core.arrays import Array
from pickcell.perception.sizing.edges import EdgeImage

_DIRECTIONS = 48
_FARTHEST_M = 5


@dataclass(frozen=True)
class Tangents:
    """Planes through the cameras that touch the outlines, each with the line of sight along which it does."""

    normals: Array
    eyes: Array
    rays: Array
    views: Array
    pixel_m: Array
    """The size of a pixel of each one's mask."""

    @classmethod
    def of(cls, images: list[EdgeImage]) -> "Tangents":
        angles = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False)
        outward = np.column_stack([np.cos(angles), np.sin(angles)])
        normals, touching = [], []
        for image in images:
            rays, axes = image.outline_rays(), image.camera.table_from_camera
            local = rays @ axes
            reach = outward @ (local[:, :2] / local[:, 2:]).T
            normals.append(np.column_stack([outward, -reach.max(axis=1)]) @ axes.T)
            touching.append(rays[reach.argmax(axis=1)])
        views = np.arange(len(images)).repeat(_DIRECTIONS)
        unit = np.concatenate(normals) / np.linalg.norm(np.concatenate(normals), axis=1, keepdims=True)
        eyes = np.array([image.camera.position for image in images])
        pixel_m = np.array([image.metres_per_mask_pixel for image in images])
        return cls(unit, eyes[views], np.concatenate(touching), views, pixel_m[views])

    @property
    def distances(self) -> Array:
        return (self.normals * self.eyes).sum(axis=1)

    def hull(self) -> Array | None:
        """The corners of what is inside them all and above the table. None if nothing is."""
        walls = [[*sign * axis, -_FARTHEST_M * (sign > 0 or not axis[2])] for axis in np.eye(3) for sign in (1, -1)]
        planes = np.concatenate([np.column_stack([self.normals, -self.distances]), walls])
        bounds = np.column_stack([planes[:, :3], np.ones(len(planes))])
        ball = scipy.optimize.linprog([0, 0, 0, -1], bounds, -planes[:, 3], bounds=(None, None))
        if not ball.success or ball.x[3] < 0.0005:
            return None
        return scipy.spatial.HalfspaceIntersection(planes, ball.x[:3]).intersections

    def slack(self, hull: Array) -> Array:
        """How far each plane stands off the hull. The views of one item leave next to none."""
        return self.distances - (self.normals @ hull.T).max(axis=1)

    def contacts(self, near: Array, hull: Array) -> tuple[Array, Array]:
        """Where the item touches the planes: on each line of sight the point within the hull that is nearest `near`.

        A line that misses the hull shows an error of its mask, and gives no point. Each point comes with its normal.
        """
        room = (self.normals @ hull.T).max(axis=1) + 2 * self.pixel_m - self.eyes @ self.normals.T
        closing = self.rays @ self.normals.T
        with np.errstate(divide="ignore", invalid="ignore"):
            meets = room / closing
            table = np.where(self.rays[:, 2] < 0, -(self.eyes[:, 2] + 2 * self.pixel_m) / self.rays[:, 2], np.inf)
        first = np.where(closing < -1e-6, meets, 0).max(axis=1)
        last = np.minimum(np.where(closing > 1e-6, meets, np.inf).min(axis=1), table)
        depths = ((near - self.eyes) * self.rays).sum(axis=1).clip(first, last)
        within = first <= last
        return (self.eyes + depths[:, None] * self.rays)[within], self.normals[within]


def smallest_rectangle(points: Array) -> tuple[float, float, float, float, float]:
    """x, y, yaw, length and width of the one of least area around the points, as seen from above."""
    (x, y), (length, width), degrees = cv2.minAreaRect(points[:, :2].astype(np.float32))
    return x, y, float(np.radians(degrees)), length, width
