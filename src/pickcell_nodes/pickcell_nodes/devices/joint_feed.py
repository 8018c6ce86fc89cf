"""The arm's measured joints, and whether they can be believed."""

import math
from dataclasses import dataclass

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState

from pickcell.core.arrays import Array
from pickcell.core.clock import Clock
from pickcell_nodes import convert

_AT_REST_RAD_S = 0.02
_LONGEST_STAMP_STEP_S = 1
"""A clock that jumps must neither end a move nor prolong it."""


@dataclass(frozen=True, eq=False)
class Sample:
    positions: Array
    velocities: Array
    stamp: Time
    heard_s: float

    @property
    def is_moving(self) -> bool:
        return bool(np.abs(self.velocities).max() > _AT_REST_RAD_S)


class JointFeed:
    def __init__(self, names: list[str], clock: Clock) -> None:
        self.newest = Sample(np.zeros(len(names)), np.zeros(len(names)), Time(), -math.inf)
        self.is_frozen = False
        """A driver that has lost its arm repeats the last positions, with velocities that contradict them."""
        self.elapsed_s = 0.0
        """By the stamps."""
        self.changed_s = 0.0
        """What `elapsed_s` was when the positions last changed."""
        self._names = names
        self._clock = clock

    @property
    def age_s(self) -> float:
        return self._clock() - self.newest.heard_s

    def hear(self, state: JointState) -> None:
        named_positions = dict(zip(state.name, state.position, strict=False))
        named_velocities = dict(zip(state.name, state.velocity, strict=False))
        positions = np.array([named_positions.get(name, math.nan) for name in self._names])
        velocities = np.nan_to_num([named_velocities.get(name, 0.0) for name in self._names])
        if not np.isfinite(positions).all():
            return
        sample = Sample(positions, velocities, state.header.stamp, self._clock())
        has_changed = not np.array_equal(positions, self.newest.positions)
        self.is_frozen = sample.is_moving and not has_changed
        if self.is_frozen:
            return
        step_s = (convert.nanoseconds(sample.stamp) - convert.nanoseconds(self.newest.stamp)) / 1e9
        self.elapsed_s += min(max(step_s, 0), _LONGEST_STAMP_STEP_S)
        if has_changed:
            self.changed_s = self.elapsed_s
        self.newest = sample
