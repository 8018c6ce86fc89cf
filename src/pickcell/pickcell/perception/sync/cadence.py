"""Tells a camera that streams from one that is triggered, by when its frames arrive."""

import math
from collections import deque
from enum import Enum, auto

PAUSE_S = 1.2
"""A stream of one frame a second or more has no such gap."""
FRAMES_OF_A_STREAM = 4
"""So many without a pause are a stream, if the camera has not yet paused after a frame."""
_LONGEST_BURST = 10
"""After it has, a stream is more frames than this, at `_STREAM_HZ` or more. No cell is fed so fast."""
_STREAM_HZ = 4


class _State(Enum):
    UNKNOWN = auto()
    TRIGGERED = auto()
    STREAMING = auto()


class Cadence:
    def __init__(self) -> None:
        self._state = _State.UNKNOWN
        self._run: deque[float] = deque(maxlen=_LONGEST_BURST + 1)
        """When the newest frames since the last pause arrived."""

    def hear(self, arrived: float) -> None:
        self._notice_pause(arrived)
        self._run.append(arrived)
        is_fast = len(self._run) > _LONGEST_BURST and self._rate_hz() >= _STREAM_HZ
        if is_fast or (self._state == _State.UNKNOWN and len(self._run) >= FRAMES_OF_A_STREAM):
            self._state = _State.STREAMING

    def doubt(self) -> None:
        """Another driver has taken over, which may be set up otherwise."""
        if self._state == _State.TRIGGERED:
            self._state = _State.UNKNOWN

    def streams(self, now: float) -> bool:
        self._notice_pause(now)
        return self._state == _State.STREAMING

    def is_undecided(self, now: float) -> bool:
        """Whether the newest frames may be the first of a stream."""
        return not self.is_quiet(now) and self._state == _State.UNKNOWN

    def is_quiet(self, now: float) -> bool:
        self._notice_pause(now)
        return not self._run

    def _notice_pause(self, now: float) -> None:
        if self._run and now - self._run[-1] > PAUSE_S:
            self._run.clear()
            # A stream that stalls has not shown that it is triggered.
            self._state = _State.UNKNOWN if self._state == _State.STREAMING else _State.TRIGGERED

    def _rate_hz(self) -> float:
        duration_s = self._run[-1] - self._run[0]
        return (len(self._run) - 1) / duration_s if duration_s > 0 else math.inf
