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
        level = np.stack(np.meshgrid(across + focus[0], across + focus[1], 0), axis=-1).reshape(-1, 3)
        # One height at a time stays in the processor's cache.
        layers = (level + np.array([0, 0, height]) for height in heights)
        pixels = np.hstack([[_indices(camera, points) for camera in cameras.values()] for points in layers])
        seen = dict(zip(cameras, pixels >= 0, strict=True))
        pixels = pixels.compress(seen["top"] & (sum(seen.values()) >= 2), axis=1)
        self._points, self._pixels = np.arange(pixels.shape[1]), dict(zip(cameras, pixels, strict=True))
        self._spacing_px = {
            view: math.ceil(1.3 * step / camera.metres_per_pixel(focus)) for view, camera in cameras.items()
        }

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


def _indices(camera: Camera, points: Array) -> Array:
    """Into the flattened image. A point that the camera cannot see gets -1, which is a spare element."""
    x, y = camera.project(points).T
    seen = (x >= 0) & (y >= 0) & (x <= camera.width - 1) & (y <= camera.height - 1)
    return np.where(seen, np.rint(y) * camera.width + np.rint(x), -1).astype(np.int32)


def _square(radius: int) -> Array:
    return np.ones((2 * radius + 1, 2 * radius + 1), np.uint8)
