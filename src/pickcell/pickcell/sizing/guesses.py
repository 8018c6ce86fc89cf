"""First guesses of the box, from outlines: the change maps and the detector's boxes."""

import cv2
import numpy as np

from pickcell.arrays import Array
from pickcell.detection.change import CHANGED, SHADED
from pickcell.detection.views import View
from pickcell.rig.camera import Camera
from pickcell.sizing.model import linearise, place

_ANGLES = np.arange(24) * np.pi / 12
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_SIDEWAYS = _DIRECTIONS[:, ::6]


def guesses(cameras: list[Camera], views: list[View]) -> list[Array]:
    """Distinct boxes as parameter vectors. No cue is right every time, so each one has its say."""
    cues = []
    for level in (CHANGED, SHADED):
        outlines = [_outline(view, level) for view in views]
        if all(len(outline) for outline in outlines):
            cues.append((outlines, _DIRECTIONS, 1))
    if all(view.detections for view in views):
        # Upright rectangles leave the yaw in doubt, so several fits of them are kept.
        cues.append(([np.reshape(view.detections[0].box, (2, 2)) - 0.5 for view in views], _SIDEWAYS, 3))

    found: list[Array] = []
    for outlines, directions, wanted in cues:
        fits = [_fit(cameras, outlines, directions, yaw) for yaw in np.radians([4, 26, 49, 71])]
        for _, box in sorted(fits, key=lambda fit: fit[0])[:wanted]:
            if not any(_alike(box, other) for other in found):
                found.append(box)
    return found


def _outline(view: View, level: int) -> Array:
    """The pixels around the larger patches that reach the level."""
    contours, _ = cv2.findContours((view.change >= level).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    areas = [cv2.contourArea(contour) for contour in contours]
    points = [contour for contour, area in zip(contours, areas, strict=True) if area > 0.03 * max(areas)]
    if not points:
        return np.empty((0, 2))
    return (np.concatenate(points).reshape(-1, 2) + 0.5) * view.zoom - 0.5


def _fit(cameras: list[Camera], outlines: list[Array], directions: Array, yaw: float) -> tuple[float, Array]:
    """The cost and the box whose corners reach as far in each direction as the outlines do."""
    ray = cameras[0].rays((outlines[0].min(axis=0) + outlines[0].max(axis=0)) / 2)
    centre = cameras[0].position + ray * (0.1 - cameras[0].position[2]) / ray[2]
    box = np.array([centre[0], centre[1], yaw, 0.2, 0.2, 0.15])
    metres = [camera.metres_per_pixel(centre) for camera in cameras]

    def misfit(boxes: Array) -> Array:
        corners = place(boxes)
        gaps = [
            ((camera.project(corners) @ directions).max(axis=-2) - (outline @ directions).max(axis=0)) * scale
            for camera, outline, scale in zip(cameras, outlines, metres, strict=True)
        ]
        return np.concatenate(gaps, axis=-1)

    for tolerance in (1, 0.1, 0.03, 0.02, 0.01, 0.006, 0.004, 0.004, 0.004):
        gaps, slopes = linearise(misfit, box)
        weighted = slopes.T / (1 + (gaps / tolerance) ** 2)
        box = box - np.linalg.solve(weighted @ slopes + 1e-3 * np.eye(6), weighted @ gaps)
        box[3:] = np.maximum(box[3:], 0.004)
    return float(np.log1p((misfit(box) / 0.004) ** 2).sum()), box


def _alike(a: Array, b: Array) -> bool:
    distances = np.linalg.norm(place(a)[:, None] - place(b), axis=-1)
    return bool(distances.min(axis=1).max() < 0.003)
