"""Checks a fitted box against what changed on the table, which edges alone cannot do."""

import cv2
import numpy as np

from pickcell.arrays import Array
from pickcell.cuboid import Cuboid
from pickcell.detection.change import CHANGED, SHADED
from pickcell.detection.views import View
from pickcell.errors import RefusalError, Status
from pickcell.rig.camera import Camera

_BLUR_PX = 3.2
"""How far a change map spills over an item's true outline."""


def silhouette_mismatch(camera: Camera, view: View, cuboid: Cuboid) -> RefusalError | None:
    """None if the item fills the box's silhouette and ends there."""
    corners = camera.resized(*view.change.shape[::-1]).project(cuboid.corners())
    outline = cv2.convexHull(corners.astype(np.float32))[:, 0]
    silhouette = np.zeros_like(view.change)
    cv2.fillConvexPoly(silhouette, np.round(outline).astype(np.int32), [1])
    changed = view.change == CHANGED

    beyond = changed & (cv2.dilate(silhouette, np.ones((9, 9), np.uint8)) == 0)
    if beyond.sum() > 0.015 * silhouette.sum():
        return RefusalError(Status.SEVERAL, f"the {view.name} view shows something beside or on top of the box")
    if np.mean(view.change[silhouette > 0] >= SHADED) < 0.3:
        return RefusalError(Status.UNRELIABLE, f"the box hardly differs from the background in the {view.name} view")
    for start, end in zip(outline, np.roll(outline, -1, axis=0), strict=True):
        if np.linalg.norm(end - start) > 20 and _share_outside(changed, start, end) > 0.8:
            return RefusalError(Status.UNRELIABLE, f"the item goes on past the box's edge in the {view.name} view")
    return None


def _share_outside(changed: Array, start: Array, end: Array) -> float:
    outward = (end - start)[::-1] * (1, -1) / np.linalg.norm(end - start)
    x, y = np.round(np.linspace(start, end, 20) + _BLUR_PX * outward).astype(int).T
    return float(changed[y.clip(0, changed.shape[0] - 1), x.clip(0, changed.shape[1] - 1)].mean())
