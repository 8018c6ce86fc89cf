"""Calibrates one camera's lens, or says what is wrong with its photos."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import scipy

from pickcell.arrays import Array
from pickcell.calibration.adjustment import Sighting, Solution, adjust
from pickcell.calibration.boards import Corners
from pickcell.calibration.photos import Photos
from pickcell.errors import ConfigError
from pickcell.records import Json
from pickcell.rig.camera import LENS_MODELS, Camera

_FEWEST_PHOTOS, _ENOUGH_PHOTOS = 6, 12
_LEAST_TILT_DEG = 20
_LARGEST_FOCAL_SIGMA = 0.01
_GOOD_COVERAGE = 0.5
_POSE = [0, 1, 2, 3, 4, 5]


@dataclass(frozen=True)
class Lens:
    """A camera's fit: alone, at the origin of its own frame, or as part of a rig."""

    photos: Photos
    solution: Solution
    used: list[Sighting]

    @property
    def camera(self) -> Camera:
        return self.solution.cameras[self.photos.view]

    @property
    def coverage(self) -> float:
        """The share of the image that lies among the corners that were seen."""
        pixels = np.concatenate([seen.corners.pixels for seen in self.used]).astype(np.float32)
        return cv2.contourArea(cv2.convexHull(pixels)) / (self.camera.width * self.camera.height)

    def summary(self) -> Json:
        return {
            "camera": self.photos.view,
            "photos": len(self.used),
            "error_px": round(self.solution.error_px(self.used), 3),
            "focal_px": round(float(self.camera.matrix[0, 0]), 1),
            "focal_sigma_percent": round(100 * self.solution.focal_sigma[self.photos.view], 3),
            "coverage": round(self.coverage, 2),
            "advice": self._advice(),
        }

    def _advice(self) -> list[str]:
        advice, used = [], {seen.source for seen in self.used}
        if self.photos.without_board:
            advice.append(f"The board was not found in {', '.join(self.photos.without_board)}.")
        if dropped := [seen.source for seen in self.photos.sightings if seen.source not in used]:
            advice.append(f"Left out as blurred, or with a bent board: {', '.join(dropped)}.")
        if len(self.used) < _ENOUGH_PHOTOS:
            advice.append(f"{len(self.used)} photos are few: {_ENOUGH_PHOTOS} or more give a surer lens.")
        if self.coverage < _GOOD_COVERAGE:
            advice.append(f"The board covered {self.coverage:.0%} of the image: also hold it near the corners.")
        return advice


def largest_error_px(camera: Camera) -> float:
    return max(0.8, max(camera.width, camera.height) / 1500)


def calibrate_lens(photos: Photos, model: str) -> Lens:
    view, seen = photos.view, photos.sightings
    if len(seen) < _FEWEST_PHOTOS:
        count = len(seen) + len(photos.without_board) + len(photos.unreadable)
        raise ConfigError(
            f"{view}: the board was found in {len(seen)} of {count} photos, and {_FEWEST_PHOTOS} are needed. Take "
            "more, sharp and with a large board, and check its size: --charuco counts squares, and --chessboard "
            "inner corners"
        )
    solution = _first_guess(photos, model)
    # The higher terms would absorb the first guess's errors, so they are freed last.
    solution = adjust(solution.cameras, solution.poses, seen, {view: [*_POSE, *range(12, 10 + LENS_MODELS[model])]})
    errors = [solution.error_px([one]) for one in seen]
    used = [one for one, error in zip(seen, errors, strict=True) if error < max(0.5, 4 * np.median(errors))]
    poses = {one.placing: solution.poses[one.placing] for one in used}
    lens = Lens(photos, solution := adjust(solution.cameras, poses, used, {view: _POSE}), used)

    normals = scipy.spatial.transform.Rotation.from_rotvec([pose[:3] for pose in solution.poses.values()]).as_matrix()[
        :, :, 2
    ]
    tilt = np.degrees(np.arccos(np.clip(normals @ normals.T, -1, 1).min()))
    if tilt < _LEAST_TILT_DEG or not solution.focal_sigma[view] < _LARGEST_FOCAL_SIGMA:
        raise ConfigError(
            f"{view}: the photos are too alike to tell the focal length. Tilt the board by about 30° to the left, "
            "to the right, up and down, and hold it close enough to fill a good part of the image"
        )
    if (error := solution.error_px(used)) > largest_error_px(lens.camera):
        raise ConfigError(
            f"{view}: the best {model} lens misses the corners by {error:.1f} pixels. The board must be flat and "
            "still, and the focus and zoom fixed. A wide lens may need another --lens"
        )
    return lens


def board_pose(camera: Camera, corners: Corners) -> Array:
    """In the frame that the camera's own pose is given in."""
    rays = camera.rays(corners.pixels) @ camera.table_from_camera
    _, turn, shift = cv2.solvePnP(corners.points, rays[:, :2] / rays[:, 2:], np.eye(3), None)
    rotation = scipy.spatial.transform.Rotation.from_matrix(
        camera.table_from_camera
    ) * scipy.spatial.transform.Rotation.from_rotvec(turn.ravel())
    return np.concatenate([rotation.as_rotvec(), camera.table_from_camera @ shift.ravel() + camera.position])


def _first_guess(photos: Photos, model: str) -> Solution:
    """The undistorted lens, from very wide to long, that explains the photos best."""
    width, height = photos.size
    matrix = np.array([[1, 0, (width - 1) / 2], [0, 1, (height - 1) / 2], [0, 0, 1]])
    unit, guesses = Camera(width, height, matrix, np.zeros(3), np.eye(3), np.zeros(LENS_MODELS[model])), []
    for focal in np.geomspace(0.3, 6, 12) * max(width, height):
        camera = replace(unit, matrix=matrix * (focal, focal, 1))
        poses = {seen.placing: board_pose(camera, seen.corners) for seen in photos.sightings}
        guesses.append(Solution({photos.view: camera}, poses, {}))
    return min(guesses, key=lambda guess: guess.error_px(photos.sightings))
