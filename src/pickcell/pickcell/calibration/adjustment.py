"""Adjusts lenses, camera poses and board poses together, until they explain the corners that were seen."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy

from pickcell.calibration.boards import Corners
from pickcell.core.arrays import Array
from pickcell.core.camera import Camera

_STEP = 1e-6
_OUTLIER_PX = 1.0


@dataclass(frozen=True)
class Sighting:
    """A board as one camera saw it. Sightings of one `placing` show the board in one place."""

    view: str
    placing: str
    corners: Corners
    source: str


@dataclass(frozen=True)
class Solution:
    cameras: dict[str, Camera]
    poses: dict[str, Array]
    """Of the board in each placing: a rotation vector and a position."""
    focal_sigma: dict[str, float]
    """As a share of the focal length."""

    def misses(self, seen: Sighting) -> Array:
        """How far each corner is projected from where it was seen, in pixels."""
        return _misses(self.cameras[seen.view], self.poses[seen.placing], seen.corners)

    def error_px(self, sightings: list[Sighting]) -> float:
        """The root mean square."""
        return float(np.sqrt(2 * np.square(np.concatenate([self.misses(seen) for seen in sightings])).mean()))


def placed(pose: Array, points: Array) -> Array:
    return scipy.spatial.transform.Rotation.from_rotvec(pose[:3]).apply(points) + pose[3:]


def adjust(
    cameras: dict[str, Camera], poses: dict[str, Array], sightings: list[Sighting], held: Mapping[str, list[int]]
) -> Solution:
    """Levenberg-Marquardt with robust weights. `held` names the numbers of a camera or a pose that stay as they are.

    A camera's numbers are its pose, then fx, fy, cx, cy and the distortion. Each sighting depends on few of all the
    numbers, so the normal equations are summed block by block, which a general solver would not do.
    """
    blocks = {view: _numbers(camera) for view, camera in cameras.items()} | poses
    ends = np.cumsum([len(block) for block in blocks.values()])
    at = dict(zip(blocks, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))
    free = np.concatenate([np.delete(places, held.get(name, [])) for name, places in at.items()])

    def solution(numbers: Array) -> Solution:
        moved = {view: _camera(camera, numbers[at[view]]) for view, camera in cameras.items()}
        return Solution(moved, {name: numbers[at[name]] for name in poses}, {})

    def cost(numbers: Array) -> float:
        misses = np.concatenate(list(map(solution(numbers).misses, sightings)))
        return float(np.log1p(np.square(misses / _OUTLIER_PX).sum(axis=1)).sum())

    def normal_equations(numbers: Array) -> tuple[Array, Array]:
        now, matrix, pull = solution(numbers), np.zeros((len(numbers),) * 2), np.zeros(len(numbers))
        nudged = {
            view: [_camera(camera, row) for row in numbers[at[view]] + _STEP * np.eye(len(at[view]))]
            for view, camera in cameras.items()
        }
        for seen in sightings:
            camera, pose, points = now.cameras[seen.view], now.poses[seen.placing], seen.corners.points
            there, misses = placed(pose, points), now.misses(seen)
            pixels = [other.project(there) for other in nudged[seen.view]]
            pixels += [*camera.project(np.array([placed(row, points) for row in pose + _STEP * np.eye(6)]))]
            slopes = (pixels - camera.project(there)).reshape(len(pixels), -1) / _STEP
            weighted = slopes / np.repeat(1 + np.square(misses / _OUTLIER_PX).sum(axis=1), 2)
            places = np.concatenate([at[seen.view], at[seen.placing]])
            matrix[np.ix_(places, places)] += weighted @ slopes.T
            pull[places] += weighted @ misses.ravel()
        return matrix[np.ix_(free, free)], pull[free]

    numbers, damping = np.concatenate(list(blocks.values())), 1e-4
    best = cost(numbers)
    for _ in range(40):
        matrix, pull = normal_equations(numbers)
        scale = np.diag(matrix.diagonal() + 1e-9)
        before = best
        while best == before and damping < 1e6:
            trial = numbers.copy()
            trial[free] -= np.linalg.solve(matrix + damping * scale, pull)
            if (tried := cost(trial)) < best:
                numbers, best, damping = trial, tried, max(damping / 10, 1e-12)
            else:
                damping *= 10
        if best >= (1 - 1e-5) * before:
            break

    result, sigma = solution(numbers), np.zeros(len(numbers))
    sigma[free] = np.sqrt(np.abs(np.linalg.inv(matrix + 1e-13 * scale).diagonal()) / 2) * result.error_px(sightings)
    return Solution(result.cameras, result.poses, {view: float(sigma[at[view][6]]) for view in cameras})


def _misses(camera: Camera, pose: Array, corners: Corners) -> Array:
    return camera.project(placed(pose, corners.points)) - corners.pixels


def _numbers(camera: Camera) -> Array:
    """The focal lengths as logarithms and the centre in image widths, so that one step size suits all."""
    turn, matrix = scipy.spatial.transform.Rotation.from_matrix(camera.table_from_camera).as_rotvec(), camera.matrix
    lens = [np.log(matrix.diagonal()[:2]), matrix[:2, 2] / camera.width, camera.distortion]
    return np.concatenate([turn, camera.position, *lens])


def _camera(like: Camera, numbers: Array) -> Camera:
    (fx, fy), (cx, cy) = np.exp(numbers[6:8].clip(0, 20)), numbers[8:10] * like.width
    matrix, turn = (
        np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]),
        scipy.spatial.transform.Rotation.from_rotvec(numbers[:3]).as_matrix(),
    )
    return Camera(like.width, like.height, matrix, numbers[3:6], turn, numbers[10:])
