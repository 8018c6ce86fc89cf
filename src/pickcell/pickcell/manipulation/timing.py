"""Time-parameterises paths within the joints' limits, and blends one move into the next."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicHermiteSpline, CubicSpline

from pickcell.core.arrays import Array
from pickcell.core.trajectory import Limits, Trajectory

_STEP_S = 0.02
"""About the time between two samples of a trajectory."""
_MAX_KNOTS = 9
_SLOPE_SAMPLES = 30
_MIN_PATH_RAD = 1e-5
"""A shorter path is a standstill."""
_MIN_SLOPE_RAD = 1e-9
"""Avoids a division by zero for a joint that does not move."""
_MAX_BLEND_EXCESS = 1.01
"""A blend may be 1% too fast for the limits."""
STRAIGHT_SHARE = 0.7
"""A straight move's share of the acceleration limits. The rest is left for the move that it is blended with."""


def timed(names: list[str], points: Array, limits: Limits, share: float = 1) -> Trajectory:
    """From rest to rest along a smooth curve through the points, with this share of the acceleration limits."""
    along = distances(points)
    length = along[-1]
    if length < _MIN_PATH_RAD:
        return Trajectory(names, np.array([0, _STEP_S]), points[[0, -1]], np.zeros((2, len(names))))
    evenly_spaced = np.linspace(0, length, _MAX_KNOTS)
    knots = np.unique(np.abs(along[:, None] - evenly_spaced).argmin(axis=0))
    path = CubicSpline(along[knots] / length, points[knots])

    # A trapezoidal velocity profile of the path parameter s, which goes from 0 to 1.
    max_slope = np.abs(path(np.linspace(0, 1, _SLOPE_SAMPLES), nu=1)).max(axis=0) + _MIN_SLOPE_RAD
    acceleration = share * (limits.acceleration / max_slope).min()
    peak_speed = min((limits.speed / max_slope).min(), np.sqrt(acceleration))
    ramp_s = peak_speed / acceleration
    duration = 1 / peak_speed + ramp_s

    times = np.linspace(0, duration, 3 + int(duration / _STEP_S))
    accelerating_s = np.minimum(times, ramp_s)
    braking_s = np.maximum(times - duration + ramp_s, 0)
    s = acceleration * (accelerating_s**2 - braking_s**2) / 2 + peak_speed * (times - accelerating_s)
    s_dot = acceleration * (accelerating_s - braking_s)
    velocities = path(s, nu=1) * s_dot[:, None]
    velocities[-1] = 0
    move = Trajectory(names, times, path(s), velocities)

    # A curved path needs some acceleration of its own.
    allowed = replace(limits, acceleration=share * limits.acceleration)
    time_scale = max(1, excess(move, allowed))
    return move.at_speed(1 / time_scale)


def distances(points: Array) -> Array:
    """How far along the path each point is."""
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
    return np.concatenate([[0], steps.cumsum()])


def excess(move: Trajectory, limits: Limits) -> float:
    """The factor by which the move must be slowed down to just meet the limits."""
    accelerations = np.diff(move.velocities, axis=0) / np.diff(move.times)[:, None]
    speed_ratio = np.abs(move.velocities / limits.speed).max()
    acceleration_ratio = np.abs(accelerations / limits.acceleration).max()
    return max(speed_ratio, np.sqrt(acceleration_ratio))


def joined(
    first: Trajectory, second: Trajectory, most_s: float, limits: Limits, is_free: Callable[[Array], bool]
) -> Trajectory:
    """Blends two moves: the second starts up to `most_s` before the first ends, as limits and obstacles allow."""
    first_end_s = first.times[-1]
    most_s = min(most_s, first_end_s, second.times[-1])
    if most_s > _STEP_S:
        for overlap_s in (most_s, most_s / 2, most_s / 4):
            second_start_s = first_end_s - overlap_s
            both = _superpose(first, second, second_start_s)
            blend = _between(both, second_start_s - _STEP_S, first_end_s + _STEP_S)
            if excess(blend, limits) < _MAX_BLEND_EXCESS and is_free(blend.positions):
                return both
    return _superpose(first, second, first_end_s)


def _between(move: Trajectory, after_s: float, before_s: float) -> Trajectory:
    kept = (move.times > after_s) & (move.times < before_s)
    return Trajectory(move.joint_names, move.times[kept], move.positions[kept], move.velocities[kept])


def _superpose(first: Trajectory, second: Trajectory, second_start_s: float) -> Trajectory:
    """Adds the second move's displacement to the first move."""
    duration = second_start_s + second.times[-1]
    times = np.linspace(0, duration, 2 + int(duration / _STEP_S))
    positions = np.tile(-second.positions[0], (len(times), 1))
    velocities = np.zeros((len(times), len(first.end)))
    for move, start_s in ((first, 0), (second, second_start_s)):
        local_times = np.clip(times - start_s, 0, move.times[-1])
        positions += CubicHermiteSpline(move.times, move.positions, move.velocities)(local_times)
        velocities += np.column_stack([np.interp(local_times, move.times, joint) for joint in move.velocities.T])
    velocities[-1] = 0
    return Trajectory(first.joint_names, times, positions, velocities)
