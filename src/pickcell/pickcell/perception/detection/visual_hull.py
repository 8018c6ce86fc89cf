"""The visual hull: what lies within the item's convex silhouette in every view."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.camera import Camera
from pickcell.perception.detection import polyhedron

_PLANES_PER_VIEW = 48
_ANGLES_RAD = np.linspace(0, 2 * np.pi, _PLANES_PER_VIEW, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES_RAD), np.sin(_ANGLES_RAD)])
_MIN_INSCRIBED_RADIUS_M = 0.0005
_CONTACT_TOLERANCE_MASK_PX = 2
# A tangent plane may stand off the hull by the greater of these two.
_MAX_SLACK_M = 0.009
_MAX_SLACK_MASK_PX = 6
_WORKSPACE_M = 5
_WORKSPACE_NORMALS = np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1]])
_WORKSPACE_DISTANCES_M = np.array([*[_WORKSPACE_M] * 5, 0])
"""The last is the table's."""
_WORKSPACE_RADIUS_M = 2 * _WORKSPACE_M


class Cone(NamedTuple):
    """The lines of sight from one camera through the item's outline."""

    camera: Camera
    rays: Array
    pixel_m: float
    """The size of a pixel of the mask, at the item."""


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
    def of(cls, cones: Sequence[Cone]) -> "TangentPlanes":
        normals_by_view = []
        touching_rays = []
        for camera, rays, _ in cones:
            table_from_camera = camera.table_from_camera
            in_camera = table_from_camera.T @ rays.T
            extents = _DIRECTIONS @ (in_camera[:2] / in_camera[2])
            touching = extents.argmax(axis=1)
            furthest = extents[np.arange(_PLANES_PER_VIEW), touching]
            normals_by_view.append(np.column_stack([_DIRECTIONS, -furthest]) @ table_from_camera.T)
            touching_rays.append(rays[touching])
        normals = np.concatenate(normals_by_view)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        views = np.arange(len(cones)).repeat(_PLANES_PER_VIEW)
        camera_positions = np.array([cone.camera.position for cone in cones])
        pixel_m = np.array([cone.pixel_m for cone in cones])
        return cls(normals, camera_positions[views], np.concatenate(touching_rays), views, pixel_m[views])

    @cached_property
    def distances(self) -> Array:
        """From the origin, along the normals."""
        return (self.normals * self.camera_positions).sum(axis=1)

    def hull(self) -> Array | None:
        """The vertices of what is inside all planes and above the table. None if next to nothing is."""
        normals = np.concatenate([self.normals, _WORKSPACE_NORMALS])
        distances = np.concatenate([self.distances, _WORKSPACE_DISTANCES_M])
        # There is room for a ball if something is left once every plane has moved in by its radius.
        if polyhedron.is_empty(normals, distances - _MIN_INSCRIBED_RADIUS_M, _WORKSPACE_RADIUS_M):
            return None
        return polyhedron.vertices(normals, distances, _WORKSPACE_RADIUS_M)

    def disagreement(self, hull: Array) -> float:
        """The largest gap between a plane and the hull, as a share of the gap that mask errors can explain."""
        slack_m = self.distances - self._support(hull)
        max_slack_m = np.maximum(_MAX_SLACK_M, _MAX_SLACK_MASK_PX * self.pixel_m)
        return float((slack_m / max_slack_m).max())

    def contacts(self, near: Array, hull: Array) -> tuple[Array, Array]:
        """Where the item touches the planes: on each line of sight the point within the hull that is nearest `near`.

        A line that misses the hull shows an error of its mask, and gives no point. Each point comes with its normal.
        """
        origins = self.camera_positions
        tolerance_m = _CONTACT_TOLERANCE_MASK_PX * self.pixel_m
        # Each ray, in the rows, is clipped by each plane, in the columns.
        distances = self._support(hull) + tolerance_m - origins @ self.normals.T
        cosines = self.rays @ self.normals.T
        descent = -self.rays[:, 2]
        with np.errstate(divide="ignore", invalid="ignore"):
            plane_depths = distances / cosines
            table_depths = np.where(descent > 0, (origins[:, 2] + tolerance_m) / descent, np.inf)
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
