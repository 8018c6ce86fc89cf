"""Trajectories that bring a moving arm to rest within its acceleration limits."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from pickcell.core.arrays import Array
from pickcell.core.trajectory import Trajectory

_STEP_S = 0.02
_BRAKING_SHARE = 0.9
"""Of the acceleration limits. The rest is left for the controller's interpolation."""
_TRIED_RATES = np.linspace(0, 1, 400)
_ON_PATH_RAD = 0.05
_SAME_SPEED_RAD_S = 0.3
_SAME_SPEED_SHARE = 0.5
"""An arm follows a move if its speed is within either of these two of the move's."""
_VELOCITY_WEIGHT_S = 0.01
"""Tells apart the places where a path crosses itself, and a move from its own braking."""
_FINE_SAMPLES = 81
_STRAIGHT_ON_S = 600
"""Longer than any braking."""


@dataclass(frozen=True)
class Place:
    """Where on a move the arm is."""

    move: Trajectory
    time_s: float
    error_rad: float

    def later(self, seconds: float) -> "Place":
        return replace(self, time_s=min(self.time_s + seconds, self.move.times[-1]))


def locate(moves: Iterable[Trajectory], positions: Array, velocities: Array) -> Place | None:
    """The place on one of the moves that has these positions and velocities, or None if the arm follows none."""
    places = [_nearest_place(move, positions, velocities) for move in moves]
    return min(filter(None, places), key=lambda place: place.error_rad, default=None)


def brake_along(place: Place, lead_s: float, acceleration: Array) -> Trajectory:
    """Goes on as planned for `lead_s`, and then slows down along the move's path, which is known to be free."""
    move = place.move
    path = _spline(move)
    end_s = move.times[-1]
    lead_times = np.linspace(0, lead_s, 2 + int(lead_s / _STEP_S))
    unchanged_s = np.minimum(place.time_s + lead_times, end_s)
    positions = list(path(unchanged_s))
    velocities = list(path(unchanged_s, 1))
    along_s = unchanged_s[-1]
    # The rate is the move's time that passes in a second. Each step takes the lowest that the limits allow.
    rate = 1.0
    while rate > 0 and along_s < end_s:
        rates = rate * _TRIED_RATES
        reached_s = np.minimum(along_s + _STEP_S * (rate + rates) / 2, end_s)
        reached_velocities = path(reached_s, 1) * rates[:, None]
        shares = (np.abs(reached_velocities - velocities[-1]) / (_STEP_S * acceleration)).max(axis=1)
        lowest = np.argmax(shares <= max(_BRAKING_SHARE, shares.min()))
        rate = rates[lowest]
        along_s = reached_s[lowest]
        positions.append(path(along_s))
        velocities.append(reached_velocities[lowest])
    velocities[-1] = np.zeros_like(velocities[-1])
    times = np.append(lead_times, lead_s + _STEP_S * np.arange(1, 1 + len(positions) - len(lead_times)))
    return Trajectory(move.joint_names, times, np.array(positions), np.array(velocities))


def straight_on(names: list[str], positions: Array, velocities: Array) -> Place:
    """For an arm whose path is not known."""
    times = np.array([0, _STRAIGHT_ON_S])
    return Place(Trajectory(names, times, positions + np.outer(times, velocities), np.array([velocities] * 2)), 0, 0)


def standstill(names: list[str], positions: Array) -> Trajectory:
    return Trajectory(names, np.array([0, _STEP_S]), np.array([positions] * 2), np.zeros((2, len(names))))


def _nearest_place(move: Trajectory, positions: Array, velocities: Array) -> Place | None:
    def errors(planned_positions: Array, planned_velocities: Array) -> Array:
        off_path = np.linalg.norm(planned_positions - positions, axis=1)
        return off_path + _VELOCITY_WEIGHT_S * np.linalg.norm(planned_velocities - velocities, axis=1)

    path = _spline(move)
    nearest = errors(move.positions, move.velocities).argmin()
    around = move.times[max(nearest - 1, 0) : nearest + 2]
    times = np.linspace(around[0], around[-1], _FINE_SAMPLES)
    fine_errors = errors(path(times), path(times, 1))
    time_s = times[fine_errors.argmin()]
    planned = path(time_s, 1)
    is_on_path = np.abs(path(time_s) - positions).max() < _ON_PATH_RAD
    allowed_rad_s = max(_SAME_SPEED_RAD_S, _SAME_SPEED_SHARE * np.abs(planned).max())
    is_in_step = np.abs(planned - velocities).max() < allowed_rad_s
    return Place(move, float(time_s), float(fine_errors.min())) if is_on_path and is_in_step else None


def _spline(move: Trajectory) -> CubicHermiteSpline:
    """As a ros2_control trajectory controller interpolates."""
    return CubicHermiteSpline(move.times, move.positions, move.velocities)
