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
        """By the stamps, or by our clock while those stand still."""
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
        if not np.isfinite(positions).all():
            return
        last = self.newest
        now = self._clock()
        stamped_s = (convert.nanoseconds(state.header.stamp) - convert.nanoseconds(last.stamp)) / 1e9
        step_s = min(stamped_s if stamped_s > 0 else now - last.heard_s, _LONGEST_STAMP_STEP_S)
        velocities = np.array([named_velocities.get(name, math.nan) for name in self._names])
        if not np.isfinite(velocities).all():
            can_derive = step_s > 0 and math.isfinite(last.heard_s)
            velocities = (positions - last.positions) / step_s if can_derive else np.zeros_like(positions)
        sample = Sample(positions, velocities, state.header.stamp, now)
        has_changed = not np.array_equal(positions, last.positions)
        self.is_frozen = sample.is_moving and not has_changed
        if self.is_frozen:
            return
        self.elapsed_s += step_s
        if has_changed:
            self.changed_s = self.elapsed_s
        self.newest = sample
