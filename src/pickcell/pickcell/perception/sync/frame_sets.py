"""A capture's frames, and what the ways of collecting them share."""

import uuid
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from pickcell.core.errors import BadInputError
from pickcell.perception.sync.cadence import Cadence
from pickcell.perception.sync.camera_clock import Age

Pixels = TypeVar("Pixels")
MOST_PER_SECOND = 10
SAME_ARRIVAL_S = 0.3
"""Frames that arrive within this time are of one trigger, where their stamps cannot tell."""
MAX_EARLY_S = 1.5
"""A stamp may be this much before its frame's arrival and still be that of a fresh frame: usb_cam's are up to 1 s
early, pylon's up to 0.5 s, and the frame takes time to arrive."""
_MAX_OPEN_SETS = 4
_SEEN_FRAMES_PER_CAMERA = 70
"""So many are remembered, so that a repeated one is recognised."""


@dataclass(frozen=True)
class Frame(Generic[Pixels]):
    view: str
    stamp_ns: int
    arrived: float
    mark: Hashable
    """A fingerprint of the pixels."""
    pixels: Pixels
    age: Age = field(default_factory=Age)

    @property
    def earliest(self) -> float | None:
        """The earliest time at which it may have been taken, if that is known."""
        return None if self.age.at_most_s is None else self.arrived - self.age.at_most_s

    def is_stamped_with(self, other: "Frame[Any]", within_s: float) -> bool:
        return bool(self.stamp_ns and other.stamp_ns) and abs(self.stamp_ns - other.stamp_ns) <= within_s * 1e9

    def arrived_with(self, other: "Frame[Any]", within_s: float) -> bool:
        return abs(self.arrived - other.arrived) <= max(within_s, SAME_ARRIVAL_S)

    def without_pixels(self) -> "Frame[Any]":
        frame: Frame[Any] = self
        return replace(frame, pixels=None)


@dataclass(eq=False)
class FrameSet(Generic[Pixels]):
    cameras: Collection[str]
    opened: float
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    frames: dict[str, Frame[Pixels]] = field(default_factory=dict)
    objection: str | None = None
    by_arrival: bool = False
    """Whether its frames were paired although their stamps differ."""

    @property
    def stamp_ns(self) -> int:
        """Of the first camera in the rig's order that has given one."""
        stamps = (self.frames[view].stamp_ns for view in self.cameras if view in self.frames)
        return next(filter(None, stamps), 0)

    @property
    def missing(self) -> list[str]:
        return [view for view in self.cameras if view not in self.frames]

    @property
    def refusal(self) -> BadInputError | None:
        if self.objection:
            return BadInputError(self.objection)
        if self.missing:
            return BadInputError(f"no frame came from the {' or the '.join(self.missing)} camera")
        return None


class Grouper(ABC, Generic[Pixels]):
    """Groups frames into sets. Each set is closed once, complete or refused."""

    def __init__(self, cameras: Collection[str], timeout_s: float, within_s: float) -> None:
        self._cameras = cameras
        self._timeout_s = timeout_s
        self._max_age_s = 2 * timeout_s
        self._within_s = within_s
        self.open: list[FrameSet[Pixels]] = []
        self._cadences = {view: Cadence() for view in cameras}
        """Of the frames that nobody has asked for."""
        self._seen: deque[Hashable] = deque(maxlen=_SEEN_FRAMES_PER_CAMERA * len(cameras))
        self._last: dict[str, Frame[Any]] = {}
        self._closed_at: deque[float] = deque(maxlen=MOST_PER_SECOND)

    @abstractmethod
    def add(self, frame: Frame[Pixels]) -> None: ...

    @abstractmethod
    def close(self, now: float) -> list[FrameSet[Pixels]]:
        """Takes out the sets that are complete or refused."""

    @abstractmethod
    def usual_wait_s(self, now: float) -> float:
        """How long a capture takes beyond its frames' arrival, with nothing wrong."""

    def streaming(self, now: float) -> list[str]:
        """The cameras that send frame after frame without being asked."""
        return [view for view, cadence in self._cadences.items() if cadence.streams(now)]

    def driver_changed(self, view: str) -> None:
        self._cadences[view].doubt()

    def _take_out(self, finished: Collection[FrameSet[Pixels]], now: float) -> list[FrameSet[Pixels]]:
        """These sets, and those that are crowded out."""
        crowded_out = self.open[:-_MAX_OPEN_SETS]
        done = [group for group in self.open if group in finished or group in crowded_out]
        for group in done:
            self.open.remove(group)
            too_frequent = len(self._closed_at) == MOST_PER_SECOND and now - self._closed_at[0] < 1
            if too_frequent and not group.objection:
                group.objection = f"there are more than {MOST_PER_SECOND} triggers a second"
            if not group.refusal:
                group.objection = self._too_old(group, now)
            self._closed_at.append(now)
        return done

    def _too_old(self, group: FrameSet[Pixels], now: float) -> str | None:
        for frame in group.frames.values():
            age_s = now - frame.arrived + (frame.age.at_most_s or 0)
            if age_s > self._max_age_s + frame.age.usual_s:
                return f"the frames are {age_s:.0f} s old, or the cameras' clock is behind"
        return None

    def _is_unstamped_repeat(self, frame: Frame[Pixels]) -> bool:
        """Whether the frame has no stamp, and the same pixels have just come."""
        previous = self._last.get(frame.view)
        if frame.stamp_ns or previous is None:
            return False
        return previous.mark == frame.mark and frame.arrived_with(previous, self._within_s)

    def _is_stamped_repeat(self, frame: Frame[Pixels]) -> bool:
        """Whether the same stamp and pixels have come before. It also remembers the frame."""
        if not frame.stamp_ns:
            return False
        # After a clock has jumped back, stamps come again, but with other pixels.
        key = (frame.view, frame.stamp_ns, frame.mark)
        if key in self._seen:
            return True
        self._seen.append(key)
        return False
