"""Calibrates one camera's lens, or says what is wrong with its photos."""

from collections import defaultdict
from dataclasses import dataclass, replace

import cv2
import numpy as np
import scipy

from pickcell.calibration.adjustment import Sighting, Solution, adjust
from pickcell.calibration.boards import Corners
from pickcell.calibration.photos import Photos
from pickcell.core.arrays import Array
from pickcell.core.camera import LENS_MODELS, Camera
from pickcell.core.errors import ConfigError
from pickcell.core.record import Json

_FEWEST_PHOTOS, _ENOUGH_PHOTOS = 6, 12
_LEAST_TILT_DEG = 20
_LARGEST_FOCAL_SIGMA = 0.01
_GOOD_COVERAGE = 0.5
_POSE = [0, 1, 2, 3, 4, 5]
_OUTLIER_RATIO, _LEAST_OUTLIER_PX = 4, 0.5
"""A photo is poor if its error is so many times the usual one, and at least so large."""
_USABLE_RATIO = 2.5
"""Of the largest usable error to a good one. A paper board and compressed photos leave about a pixel."""
_BETTER_MODEL_RATIO = 0.5
"""Another lens model is the right one if it leaves under this share of the error."""
_POOR = "blurred, or with a bent board"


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
            "per_photo": self._per_photo(),
        }

    @property
    def poor(self) -> list[Sighting]:
        used = {id(seen.corners) for seen in self.used}
        return [seen for seen in self.photos.sightings if id(seen.corners) not in used]

    def _per_photo(self) -> list[Json]:
        rows: list[tuple[str, float | None, str | None]] = [(name, None, why) for name, why in self.photos.skipped]
        rows += [(seen.source, self.solution.error_px([seen]), None) for seen in self.used]
        for seen in self.poor:
            alone = replace(self.solution, poses={seen.placing: board_pose(self.camera, seen.corners)})
            rows.append((seen.source, alone.error_px([seen]), _POOR))
        rows.sort(key=lambda row: row[0])
        return [{"photo": name, "error_px": error and round(error, 3), "left_out": why} for name, error, why in rows]

    def _advice(self) -> list[str]:
        advice = _left_out(self.photos, self.poor)
        if (error := self.solution.error_px(self.used)) > good_error_px(self.camera):
            advice.append(f"An error of {error:.1f} pixels is large: a stiffer board and sharper photos give less.")
        if len(self.used) < _ENOUGH_PHOTOS:
            advice.append(f"{len(self.used)} photos are few: {_ENOUGH_PHOTOS} or more give a surer lens.")
        if self.coverage < _GOOD_COVERAGE:
            advice.append(f"The board covered {self.coverage:.0%} of the image: also hold it near the corners.")
        return advice


def good_error_px(camera: Camera) -> float:
    return max(0.8, max(camera.width, camera.height) / 1500)


def calibrate_lens(photos: Photos, model: str) -> Lens:
    """Poor photos are left out for as long as enough remain."""
    view, seen = photos.view, photos.sightings

    def refusal(cause: str, poor: list[Sighting]) -> ConfigError:
        return ConfigError(" ".join([f"{view}: {cause}.", *_left_out(photos, poor), *photos.unreadable]))

    if len(seen) < _FEWEST_PHOTOS:
        raise refusal(
            f"the board was found in {len(seen)} of {len(seen) + len(photos.skipped)} photos, and {_FEWEST_PHOTOS} "
            "are needed. Take more, sharp and with a large board, and check its pattern: --charuco counts squares, "
            "across and then down, and --chessboard inner corners",
            [],
        )
    solution = _fit(photos, model)
    if better := _better_model(photos, model, solution):
        error = solution.error_px(seen)
        raise refusal(f"the best {model} lens misses the corners by {error:.1f} pixels. Use --lens {better}", [])

    used, largest_px = seen, _USABLE_RATIO * good_error_px(solution.cameras[view])
    while True:
        errors = [solution.error_px([one]) for one in used]
        limit_px = min(largest_px, max(_LEAST_OUTLIER_PX, _OUTLIER_RATIO * float(np.median(errors))))
        if max(errors) <= limit_px:
            break
        # The worst photos also spoil the fit of the others, so they go first.
        limit_px = max(limit_px, max(errors) / 2)
        used = [one for one, error in zip(used, errors, strict=True) if error <= limit_px]
        if len(used) < _FEWEST_PHOTOS:
            raise refusal(
                f"only {len(used)} photos fit one lens, and {_FEWEST_PHOTOS} are needed. The board must be flat and "
                "still, and the focus and zoom fixed",
                Lens(photos, solution, used).poor,
            )
        solution = _fit(replace(photos, sightings=used), model)

    lens = Lens(photos, solution, used)
    if _tilt_deg(solution) < _LEAST_TILT_DEG or not solution.focal_sigma[view] < _LARGEST_FOCAL_SIGMA:
        raise refusal(
            "the photos are too alike to tell the focal length. Tilt the board by about 30° to the left, "
            "to the right, up and down, and hold it close enough to fill a good part of the image",
            lens.poor,
        )
    return lens


def _fit(photos: Photos, model: str) -> Solution:
    solution, seen = _first_guess(photos, model), photos.sightings
    # The higher terms would absorb the first guess's errors, so they are freed last.
    for held in ([*_POSE, *range(12, 10 + LENS_MODELS[model])], _POSE):
        solution = adjust(solution.cameras, solution.poses, seen, {photos.view: held})
    return solution


def _better_model(photos: Photos, model: str, solution: Solution) -> str | None:
    """A wrong model must not pass for poor photos. Another one fits most of them much better."""

    def errors_px(fit: Solution) -> Array:
        return np.array([fit.error_px([one]) for one in photos.sightings])

    errors = errors_px(solution)
    if np.sqrt(np.square(errors).mean()) <= good_error_px(solution.cameras[photos.view]):
        return None
    shares = {other: np.median(errors_px(_fit(photos, other)) / errors) for other in LENS_MODELS if other != model}
    best = min(shares, key=shares.__getitem__)
    return best if shares[best] < _BETTER_MODEL_RATIO else None


def _tilt_deg(solution: Solution) -> float:
    """The largest angle between two of the board's placings."""
    turns = scipy.spatial.transform.Rotation.from_rotvec([pose[:3] for pose in solution.poses.values()])
    normals = turns.as_matrix()[:, :, 2]
    return float(np.degrees(np.arccos(np.clip(normals @ normals.T, -1, 1).min())))


def _left_out(photos: Photos, poor: list[Sighting]) -> list[str]:
    names = defaultdict(list)
    for name, why in photos.skipped + [(seen.source, _POOR) for seen in poor]:
        names[why].append(name)
    return [f"Left out ({why}): {', '.join(group)}." for why, group in names.items()]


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
    return min(guesses, key=lambda guess: np.median([guess.error_px([seen]) for seen in photos.sightings]))
