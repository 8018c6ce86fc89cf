"""Follows how far each camera has turned since its calibration, from the boxes that are measured."""

from collections import deque
from dataclasses import replace

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.camera import Camera
from pickcell.core.codes import Reason
from pickcell.core.errors import RefusalError
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.fit import Fit

MOST_DRIFT_DEG = 0.5
"""A camera that has turned further has been knocked, and may also have moved, which would change the scale."""
_LEAST_DRIFT_DEG = 0.03
"""Less is within the error of the estimate."""
_LEAST_BOXES, _REMEMBERED_BOXES = 3, 9


class Drift:
    """Only a camera's pan and tilt are corrected. Its place and its lens, and so the scale, stay as calibrated."""

    def __init__(self, cameras: dict[str, Camera]) -> None:
        self._calibrated = cameras
        self._seen = {name: deque[Array](maxlen=_REMEMBERED_BOXES) for name in cameras}
        self._turns = {name: np.zeros(2) for name in cameras}
        """How far the image has moved right and down, in degrees."""
        self.cameras = dict(cameras)
        """As corrected."""

    def degrees(self, images: list[EdgeImage]) -> dict[str, float]:
        """Of the cameras that have drifted, by the views that a box was fitted to."""
        angles = {image.view.name: float(np.linalg.norm(self._turn_of(image))) for image in images}
        return {name: angle for name, angle in angles.items() if angle >= _LEAST_DRIFT_DEG}

    def check(self, images: list[EdgeImage]) -> None:
        angle, name = max(((angle, name) for name, angle in self.degrees(images).items()), default=(0, ""))
        if angle > MOST_DRIFT_DEG:
            raise RefusalError(Reason.CAMERA_MOVED, f"the {name} camera has turned by {angle:.1f}°: calibrate the rig")

    def learn(self, fit: Fit) -> None:
        """The median of the last boxes is taken, so that an odd one does no harm."""
        for image, further in zip(fit.images, fit.drift, strict=True):
            name = image.view.name
            self._seen[name].append(self._turn_of(image.slid(further)))
            turn = np.median(self._seen[name], axis=0)
            if len(self._seen[name]) < _LEAST_BOXES or np.linalg.norm(turn) < _LEAST_DRIFT_DEG:
                turn = np.zeros(2)
            if (turn != self._turns[name]).any():
                self._turns[name], self.cameras[name] = turn, _turned(self._calibrated[name], turn)

    def _turn_of(self, image: EdgeImage) -> Array:
        return self._turns[image.view.name] + image.slide * image.degrees_per_pixel


def _turned(camera: Camera, turn_deg: Array) -> Camera:
    right, down = np.radians(turn_deg)
    return replace(camera, table_from_camera=camera.table_from_camera @ cv2.Rodrigues(np.array([down, -right, 0]))[0])
