"""Finds where something stands: on the points of the table that every view's mask covers.

What is behind the table, on a lens or mirrored in a steel top covers other points in each view, and so drops out.
"""

from collections.abc import Mapping

import cv2
import numpy as np

from pickcell.config.rig import Zone
from pickcell.core.arrays import Array
from pickcell.core.camera import Camera
from pickcell.perception.detection.maps import Maps

_CELLS_ACROSS = 200
_SQUARE = np.ones((3, 3), np.uint8)
_SLACK_PX = 2
"""In pixels of the maps. It covers the error of a mask, and a camera that is a little off."""


class Table:
    """A grid over the zone, or without one over what the first camera sees."""

    def __init__(self, cameras: Mapping[str, Camera], focus: Array, zone: Zone | None) -> None:
        first = next(iter(cameras.values()))
        reach = 0.7 * max(first.width, first.height) * first.metres_per_pixel(focus * (1, 1, 0))
        spans = (zone.x, zone.y) if zone else [(middle - reach, middle + reach) for middle in focus[:2]]
        x, y = np.meshgrid(*(np.linspace(low, high, _CELLS_ACROSS) for low, high in spans))
        self.points = np.dstack([x, y, np.zeros_like(x)])
        self._cameras, self._zone = cameras, zone
        self._pixels = {name: camera.project(self.points).astype(np.float32) for name, camera in cameras.items()}
        self._seen = {name: camera.sees(self.points).view(np.uint8) for name, camera in cameras.items()}

    def footprints(self, maps: Mapping[str, Maps]) -> list[Array]:
        """The points of each patch that all these views cover, largest first.

        In a zone, a camera that does not see a point has no say, as long as two others do.
        """
        votes = sum(self._covered(name, one) for name, one in maps.items())
        seeing = sum(self._seen[name] for name in maps)
        needed = np.maximum(seeing, 2) if self._zone else len(maps)
        count, numbers, stats, _ = cv2.connectedComponentsWithStats(np.asarray(votes >= needed).view(np.uint8))
        largest_first = 1 + np.argsort(-stats[1:count, cv2.CC_STAT_AREA])
        return [self.points[numbers == number] for number in largest_first]

    def holds(self, masks: Mapping[str, Maps], heights: Array) -> bool:
        """Whether all these masks cover one point at one of the heights above the zone."""
        inside = np.ones(self.points.shape[:2], bool) if self._zone else np.all(list(self._seen.values()), axis=0)
        points = (self.points[::4, ::4][inside[::4, ::4], None] + np.outer(heights, (0, 0, 1))).reshape(-1, 3)
        for name, maps in masks.items():
            points = points[self._cameras[name].sees(points)]
            points = points[maps.at(maps.mask, self._cameras[name].project(points)) > 0]
        return bool(len(points))

    def _covered(self, name: str, maps: Maps) -> Array:
        to_maps = np.column_stack([np.diag(1 / maps.scale), maps.from_frame(np.zeros(2))])
        grown = cv2.dilate(maps.mask, _SQUARE, iterations=_SLACK_PX)
        covered = cv2.remap(grown, cv2.transform(self._pixels[name], to_maps), None, cv2.INTER_NEAREST)
        return covered * self._seen[name]
