"""Groups the cameras' frames into captures, and refuses one that stays incomplete."""

import uuid
from collections import deque
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from pickcell.core.errors import BadInputError

Pixels = TypeVar("Pixels")
MOST_PER_SECOND = 10
_MAX_OPEN_SETS = 4
_SAME_ARRIVAL_S = 0.3
"""Frames that arrive within this time are of one trigger, where their stamps cannot tell."""
# How many frames are remembered, so that a repeated or a late one is recognised.
_SEEN_FRAMES_PER_CAMERA = 70
_GIVEN_UP_FRAMES_PER_CAMERA = 20
_MAX_LAG_NS = 30 * 10**9
SAME_CLOCK_NS = 600 * 10**9
"""Stamps that are further apart are taken to be of different clocks."""


@dataclass(frozen=True)
class Frame(Generic[Pixels]):
    view: str
    stamp_ns: int
    arrived: float
    mark: Hashable
    """A fingerprint of the pixels."""
    pixels: Pixels

    def is_with(self, other: "Frame[Any]", within_s: float) -> bool:
        """Whether both frames are of one moment: by their stamps, or by their arrival if either has no stamp."""
        if self.stamp_ns and other.stamp_ns:
            return abs(self.stamp_ns - other.stamp_ns) <= within_s * 1e9
        return abs(self.arrived - other.arrived) <= max(within_s, _SAME_ARRIVAL_S)


@dataclass(eq=False)
class FrameSet(Generic[Pixels]):
    cameras: Collection[str]
    opened: float
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    frames: dict[str, Frame[Pixels]] = field(default_factory=dict)
    objection: str | None = None

    @property
    def stamp_ns(self) -> int:
        return next((frame.stamp_ns for frame in self.frames.values() if frame.stamp_ns), 0)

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


class Grouper(Generic[Pixels]):
    """For cameras on one trigger line: each set of frames is a capture."""

    def __init__(self, cameras: Collection[str], timeout_s: float, within_s: float) -> None:
        self._cameras = cameras
        self._timeout_s = timeout_s
        self._within_s = within_s
        self.open: list[FrameSet[Pixels]] = []
        self._seen: deque[Hashable] = deque(maxlen=_SEEN_FRAMES_PER_CAMERA * len(cameras))
        self._given_up: deque[tuple[str, Frame[None]]] = deque(maxlen=_GIVEN_UP_FRAMES_PER_CAMERA * len(cameras))
        self._last: dict[str, Frame[Any]] = {}
        self._closed_at: deque[float] = deque(maxlen=MOST_PER_SECOND)

    def add(self, frame: Frame[Pixels]) -> None:
        """A frame that comes twice, or after its set was given up, is dropped."""
        if self._is_unstamped_repeat(frame) or self._is_stamped_repeat(frame):
            return
        for group in self.open:
            if all(frame.is_with(other, self._within_s) for other in group.frames.values()):
                if frame.view in group.frames and not frame.stamp_ns:
                    group.objection = f"two frames without a stamp came from the {frame.view} camera"
                group.frames.setdefault(frame.view, frame)
                return
        for view, other in self._given_up:
            if view == frame.view and frame.stamp_ns and frame.is_with(other, self._within_s):
                self._given_up.remove((view, other))
                return
        self.open.append(FrameSet(self._cameras, frame.arrived, frames={frame.view: frame}))

    def close(self, now: float) -> list[FrameSet[Pixels]]:
        """Takes out the sets that are complete, overdue or crowded out."""
        for group in self.open:
            if group.frames and self._is_overdue(group, now):
                self._take_in_strays(group)
        crowded_out = self.open[:-_MAX_OPEN_SETS]
        done = [
            group
            for group in self.open
            if group.objection or not group.missing or self._is_overdue(group, now) or group in crowded_out
        ]
        for group in done:
            self.open.remove(group)
            self._give_up_missing(group)
            too_frequent = len(self._closed_at) == MOST_PER_SECOND and now - self._closed_at[0] < 1
            if too_frequent and not group.objection:
                group.objection = f"there are more than {MOST_PER_SECOND} triggers a second"
            self._closed_at.append(now)
        return done

    def _give_up_missing(self, group: FrameSet[Pixels]) -> None:
        """Remembers the moment of the frames that did not come, so that they open no new set if they come late."""
        if not group.frames:
            return
        first = next(iter(group.frames.values()))
        for view in group.missing:
            self._given_up.append((view, Frame(view, first.stamp_ns, first.arrived, mark=0, pixels=None)))

    def _take_in_strays(self, group: FrameSet[Pixels]) -> None:
        """Merges later sets that arrived with this one but have other stamps, so that a trigger is refused once."""
        for other in self.open[self.open.index(group) + 1 :]:
            together = other.opened - group.opened < _SAME_ARRIVAL_S
            if together and other.frames and other.frames.keys().isdisjoint(group.frames):
                group.objection = f"the {' and the '.join(other.frames)} camera's stamp differs from the others'"
                group.frames |= other.frames
                self.open.remove(other)

    def _is_overdue(self, group: FrameSet[Pixels], now: float) -> bool:
        return now - group.opened > self._timeout_s

    def _is_unstamped_repeat(self, frame: Frame[Pixels]) -> bool:
        """Whether the frame has no stamp, and the same pixels have just come. It also remembers the frame."""
        previous = self._last.get(frame.view)
        self._last[frame.view] = Frame(frame.view, stamp_ns=0, arrived=frame.arrived, mark=frame.mark, pixels=None)
        if frame.stamp_ns or previous is None:
            return False
        return previous.mark == frame.mark and frame.is_with(previous, self._within_s)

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


class Requests(Grouper[Pixels]):
    """For cameras that run freely or are asked: a capture is the first set of frames of one moment after a request."""

    _asked_ns = 0

    def ask(self, capture_id: str, now: float, clock_ns: int) -> None:
        for earlier in self.open:
            earlier.objection = earlier.objection or "the next trigger came before its frames"
        self.open.append(FrameSet(self._cameras, now, capture_id))
        self._asked_ns = clock_ns

    def add(self, frame: Frame[Pixels]) -> None:
        # A stamp on this computer's clock tells whether the frame was taken before the request.
        early = 0 < self._asked_ns - frame.stamp_ns < SAME_CLOCK_NS
        if self._is_stamped_repeat(frame) or early or not self.open:
            return
        group = self.open[-1]
        if not group.missing:
            return
        same_moment = {view: other for view, other in group.frames.items() if frame.is_with(other, self._within_s)}
        lags_behind = any(
            0 < frame.stamp_ns < other.stamp_ns < frame.stamp_ns + _MAX_LAG_NS
            for view, other in group.frames.items()
            if view not in same_moment and view != frame.view
        )
        if not lags_behind:
            group.frames = same_moment | {frame.view: frame}
