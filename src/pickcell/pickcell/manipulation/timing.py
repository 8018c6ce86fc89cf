"""Gives paths their timing within the joints' limits, and runs one move into the next."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicHermiteSpline, CubicSpline

from pickcell.core.arrays import Array
from pickcell.core.trajectory import Limits, Trajectory

_STEP_S = 0.02
_KNOTS = 9
STRAIGHT_SHARE = 0.7
"""Of the acceleration limits, for a straight move. The rest is left for the move that it runs into."""


def timed(names: list[str], points: Array, limits: Limits, share: float = 1) -> Trajectory:
    """From rest to rest along a smooth curve through the points, with this share of the acceleration limits."""
    along = distances(points)
    if along[-1] < 1e-5:
        return Trajectory(names, np.array([0, _STEP_S]), points[[0, -1]], np.zeros((2, len(names))))
    knots = np.unique(np.abs(along[:, None] - np.linspace(0, along[-1], _KNOTS)).argmin(axis=0))
    curve = CubicSpline(along[knots] / along[-1], points[knots])
    slope = np.abs(curve(np.linspace(0, 1, 30), 1)).max(axis=0) + 1e-9
    push = share * (limits.acceleration / slope).min()
    speed = min((limits.speed / slope).min(), np.sqrt(push))
    ramp, duration = speed / push, 1 / speed + speed / push

    times = np.linspace(0, duration, 3 + int(duration / _STEP_S))
    rising, falling = np.minimum(times, ramp), np.maximum(times - duration + ramp, 0)
    way = push * (rising**2 - falling**2) / 2 + speed * (times - rising)
    move = Trajectory(names, times, curve(way), curve(way, 1) * (push * (rising - falling))[:, None])
    move.velocities[-1] = 0
    # A curved path needs some acceleration of its own.
    slower = max(1, excess(move, replace(limits, acceleration=share * limits.acceleration)))
    return replace(move, times=times * slower, velocities=move.velocities / slower)


def distances(points: Array) -> Array:
    """How far along the path each point is."""
    return np.concatenate([[0], np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()])


def excess(move: Trajectory, limits: Limits) -> float:
    """How many times too fast the move is."""
    accelerations = np.diff(move.velocities, axis=0) / np.diff(move.times)[:, None]
    return max(np.abs(move.velocities / limits.speed).max(), np.sqrt(np.abs(accelerations / limits.acceleration).max()))


def joined(
    first: Trajectory, second: Trajectory, most_s: float, limits: Limits, is_free: Callable[[Array], bool]
) -> Trajectory:
    """The second move starts up to `most_s` before the first ends, as far as limits and obstacles allow."""
    most_s = min(most_s, first.times[-1], second.times[-1])
    for overlap in (most_s, most_s / 2, most_s / 4) if most_s > _STEP_S else ():
        both = _sum(first, second, first.times[-1] - overlap)
        shared = (both.times > first.times[-1] - overlap - _STEP_S) & (both.times < first.times[-1] + _STEP_S)
        corner = Trajectory(both.joint_names, both.times[shared], both.positions[shared], both.velocities[shared])
        if excess(corner, limits) < 1.01 and is_free(corner.positions):
            return both
    return _sum(first, second, first.times[-1])


def _sum(first: Trajectory, second: Trajectory, delay: float) -> Trajectory:
    duration = delay + second.times[-1]
    times = np.linspace(0, duration, 2 + int(duration / _STEP_S))
    positions, velocities = np.tile(-second.positions[0], (len(times), 1)), np.zeros((len(times), len(first.end)))
    for move, start in ((first, 0), (second, delay)):
        own = np.clip(times - start, 0, move.times[-1])
        positions += CubicHermiteSpline(move.times, move.positions, move.velocities)(own)
        velocities += np.column_stack([np.interp(own, move.times, joint) for joint in move.velocities.T])
    velocities[-1] = 0
    return Trajectory(first.joint_names, times, positions, velocities)
