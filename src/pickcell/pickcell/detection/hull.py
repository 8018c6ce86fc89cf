"""Tells changes on the table from changes behind it: only the former are seen by the cameras in one place."""

import math

import cv2
import numpy as np

from pickcell.arrays import Array
from pickcell.detection.change import around
from pickcell.rig.camera import Camera

_CELLS_ACROSS = 90


class Hull:
    """A grid of points over the table that the top camera and at least one other see."""

    def __init__(self, cameras: dict[str, Camera], focus: Array) -> None:
        top = cameras["top"]
        reach = 0.6 * max(top.width, top.height) * top.metres_per_pixel(focus)
        across, step = np.linspace(-reach, reach, _CELLS_ACROSS, retstep=True)
        heights = np.arange(0.003, min(reach, 0.6 * top.position[2]), step)
        points = np.stack(np.meshgrid(across + focus[0], across + focus[1], heights), axis=-1).reshape(-1, 3)
        points = points.compress(top.sees(points), axis=0)
        seen = {view: camera.sees(points) for view, camera in cameras.items()}
        points = points.compress(used := np.sum(list(seen.values()), axis=0) >= 2, axis=0)

        self._points, self._pixels, self._spacing_px = np.arange(len(points)), {}, {}
        for view, camera in cameras.items():
            x, y = np.round(camera.project(points)).astype(int).T
            # A point that the camera cannot see gets the index -1, which is a spare element.
            self._pixels[view] = np.where(seen[view][used], y * camera.width + x, -1)
            self._spacing_px[view] = math.ceil(1.3 * step / camera.metres_per_pixel(focus))

    def on_table(self, changes: dict[str, Array]) -> dict[str, Array]:
        """The change maps, cleared wherever the other views show nothing along the line of sight."""
        parts = {view: around(change, 2 * self._spacing_px[view] + 2) for view, change in changes.items()}
        occupied = self._points
        for view, change in changes.items():
            # Parts of an item match what is behind them by chance, so gaps are closed.
            closed = cv2.morphologyEx(change[parts[view]], cv2.MORPH_CLOSE, _square(self._spacing_px[view]))
            solid = np.zeros(change.size + 1, bool)
            solid[-1], solid[:-1].reshape(change.shape)[parts[view]] = True, cv2.dilate(closed, _square(2))
            occupied = occupied[solid.take(self._pixels[view].take(occupied))]
        kept = {}
        for view, change in changes.items():
            marks = np.zeros(change.size + 1, np.uint8)
            marks[self._pixels[view][occupied]] = 1
            near = cv2.dilate(marks[:-1].reshape(change.shape)[parts[view]], _square(self._spacing_px[view]))
            kept[view] = np.zeros_like(change)
            kept[view][parts[view]] = change[parts[view]] * near
        return kept


def _square(radius: int) -> Array:
    return np.ones((2 * radius + 1, 2 * radius + 1), np.uint8)
