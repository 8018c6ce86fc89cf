"""Bundle adjustment: fits lenses, camera poses and board poses together, to minimise the reprojection error."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy

from pickcell.calibration.boards import Corners
from pickcell.calibration.poses import POSE_SIZE, POSITION, rotation_of, transformed
from pickcell.core.arrays import Array
from pickcell.core.camera import Camera

# A camera's parameters start with its pose, and these follow.
_LOG_FOCAL = slice(POSE_SIZE, POSE_SIZE + 2)
_PRINCIPAL_POINT = slice(POSE_SIZE + 2, POSE_SIZE + 4)
FIRST_DISTORTION_INDEX = POSE_SIZE + 4
_LOG_FOCAL_RANGE = (0, 20)

_FINITE_DIFFERENCE_STEP = 1e-6
_CAUCHY_SCALE_PX = 1.0
"""A corner with this residual has half the weight of an exact one."""
_MAX_ITERATIONS = 40
_MIN_COST_DECREASE_SHARE = 1e-5
_INITIAL_DAMPING = 1e-4
_MIN_DAMPING = 1e-12
_MAX_DAMPING = 1e6
_DAMPING_FACTOR = 10
_MIN_DIAGONAL = 1e-9
_COVARIANCE_DAMPING = 1e-13


@dataclass(frozen=True)
class Sighting:
    """A board as one camera saw it. Sightings with the same `placing` show the board in the same pose."""

    view: str
    placing: str
    corners: Corners
    source: str


@dataclass(frozen=True)
class Solution:
    cameras: dict[str, Camera]
    poses: dict[str, Array]
    """Of the board in each placing."""
    focal_sigma: dict[str, float]
    """As a share of the focal length."""

    def residuals(self, seen: Sighting) -> Array:
        """How far each corner is projected from where it was seen, in pixels."""
        points = transformed(self.poses[seen.placing], seen.corners.points)
        return self.cameras[seen.view].project(points) - seen.corners.pixels

    def error_px(self, sightings: list[Sighting]) -> float:
        """The RMS reprojection error of a corner."""
        residuals = np.concatenate([self.residuals(seen) for seen in sightings])
        # The mean is over x and y, and a corner has both.
        return float(np.sqrt(2 * np.square(residuals).mean()))


def bundle_adjust(
    cameras: dict[str, Camera], poses: dict[str, Array], sightings: list[Sighting], fixed: Mapping[str, list[int]]
) -> Solution:
    """Levenberg-Marquardt with a Cauchy loss. `fixed` lists the parameters of a camera or a pose that stay as they are.

    A camera's parameters are its pose, then fx, fy, cx, cy and the distortion.
    """
    problem = _Problem(cameras, poses, sightings, fixed)
    parameters = problem.initial
    cost = problem.cost(parameters)
    damping = _INITIAL_DAMPING
    for _ in range(_MAX_ITERATIONS):
        hessian, gradient = problem.normal_equations(parameters)
        scaling = np.diag(hessian.diagonal() + _MIN_DIAGONAL)
        previous_cost = cost
        while cost == previous_cost and damping < _MAX_DAMPING:
            trial = parameters.copy()
            trial[problem.free] -= np.linalg.solve(hessian + damping * scaling, gradient)
            trial_cost = problem.cost(trial)
            if trial_cost < cost:
                parameters = trial
                cost = trial_cost
                damping = max(damping / _DAMPING_FACTOR, _MIN_DAMPING)
            else:
                damping *= _DAMPING_FACTOR
        if cost >= (1 - _MIN_COST_DECREASE_SHARE) * previous_cost:
            break

    result = problem.solution(parameters)
    unit_variances = np.abs(np.linalg.inv(hessian + _COVARIANCE_DAMPING * scaling).diagonal())
    sigmas = np.zeros(len(parameters))
    # The variance of one coordinate is half a corner's squared error.
    sigmas[problem.free] = np.sqrt(unit_variances / 2) * result.error_px(sightings)
    focal_sigma = {view: float(sigmas[problem.indices[view][_LOG_FOCAL.start]]) for view in cameras}
    return Solution(result.cameras, result.poses, focal_sigma)


class _Problem:
    """The parameters of all cameras and board poses as one vector, and the cost as a function of it."""

    def __init__(
        self,
        cameras: dict[str, Camera],
        poses: dict[str, Array],
        sightings: list[Sighting],
        fixed: Mapping[str, list[int]],
    ) -> None:
        self._cameras = cameras
        self._placings = list(poses)
        self._sightings = sightings
        blocks = {view: _parameters_of(camera) for view, camera in cameras.items()} | poses
        self.initial = np.concatenate(list(blocks.values()))
        ends = np.cumsum([len(block) for block in blocks.values()])
        self.indices = dict(zip(blocks, np.split(np.arange(len(self.initial)), ends[:-1]), strict=True))
        """Where the parameters of each camera and each placing are in the vector."""
        self.free = np.concatenate([np.delete(block, fixed.get(name, [])) for name, block in self.indices.items()])

    def solution(self, parameters: Array) -> Solution:
        cameras = {view: _camera_with(camera, parameters[self.indices[view]]) for view, camera in self._cameras.items()}
        poses = {placing: parameters[self.indices[placing]] for placing in self._placings}
        return Solution(cameras, poses, {})

    def cost(self, parameters: Array) -> float:
        solution = self.solution(parameters)
        residuals = np.concatenate([solution.residuals(seen) for seen in self._sightings])
        return float(np.log1p(_scaled_squares(residuals)).sum())

    def normal_equations(self, parameters: Array) -> tuple[Array, Array]:
        """The Gauss-Newton Hessian and the gradient, for the free parameters.

        Each sighting depends on few of the parameters, so both are summed block by block, which a general solver would
        not do.
        """
        solution = self.solution(parameters)
        perturbed_cameras = {
            view: [_camera_with(camera, row) for row in _perturbed(parameters[self.indices[view]])]
            for view, camera in self._cameras.items()
        }
        hessian = np.zeros((len(parameters), len(parameters)))
        gradient = np.zeros(len(parameters))
        for seen in self._sightings:
            residuals = solution.residuals(seen)
            jacobian_t = _jacobian_transposed(solution, seen, perturbed_cameras[seen.view])
            inverse_weights = np.repeat(1 + _scaled_squares(residuals), 2)
            weighted_t = jacobian_t / inverse_weights
            block = np.concatenate([self.indices[seen.view], self.indices[seen.placing]])
            hessian[np.ix_(block, block)] += weighted_t @ jacobian_t.T
            gradient[block] += weighted_t @ residuals.ravel()
        return hessian[np.ix_(self.free, self.free)], gradient[self.free]


def _scaled_squares(residuals: Array) -> Array:
    return np.square(residuals / _CAUCHY_SCALE_PX).sum(axis=1)


def _perturbed(parameters: Array) -> Array:
    """A row for each parameter, in which that one is a small step larger."""
    return parameters + _FINITE_DIFFERENCE_STEP * np.eye(len(parameters))


def _jacobian_transposed(solution: Solution, seen: Sighting, perturbed_cameras: list[Camera]) -> Array:
    """By forward differences. It has a row for each parameter of the camera, and then of the board's pose."""
    camera = solution.cameras[seen.view]
    pose = solution.poses[seen.placing]
    points = transformed(pose, seen.corners.points)
    perturbed_points = np.array([transformed(row, seen.corners.points) for row in _perturbed(pose)])
    pixels = np.array([*(other.project(points) for other in perturbed_cameras), *camera.project(perturbed_points)])
    return (pixels - camera.project(points)).reshape(len(pixels), -1) / _FINITE_DIFFERENCE_STEP


def _parameters_of(camera: Camera) -> Array:
    """The focal lengths are logarithms and the principal point is in image widths, so that one step size suits all."""
    rotation = scipy.spatial.transform.Rotation.from_matrix(camera.table_from_camera).as_rotvec()
    log_focal = np.log(camera.matrix.diagonal()[:2])
    principal_point = camera.matrix[:2, 2] / camera.width
    return np.concatenate([rotation, camera.position, log_focal, principal_point, camera.distortion])


def _camera_with(camera: Camera, parameters: Array) -> Camera:
    """A camera of the same image size, with these parameters."""
    fx, fy = np.exp(parameters[_LOG_FOCAL].clip(*_LOG_FOCAL_RANGE))
    cx, cy = parameters[_PRINCIPAL_POINT] * camera.width
    return Camera(
        camera.width,
        camera.height,
        matrix=np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]),
        position=parameters[POSITION],
        table_from_camera=rotation_of(parameters).as_matrix(),
        distortion=parameters[FIRST_DISTORTION_INDEX:],
    )
