"""Makes a capture for each request, of cameras that stream or are asked."""

import math
from collections import Counter, deque
from collections.abc import Collection
from itertools import combinations

from pickcell.perception.sync.frame_sets import MAX_EARLY_S, Frame, FrameSet, Grouper, Pixels

_ROUNDING_S = 1e-6
_CHANCES_FOR_STAMPS = 2
"""After so many frames of each stream, the newest frames' stamps have been as close as they will be."""


class Requests(Grouper[Pixels]):
    """A capture's frames were taken after its request. They are paired by their stamps, or else by arrival."""

    def __init__(
        self, cameras: Collection[str], timeout_s: float, within_s: float, latency_s: float, *, free_running: bool
    ) -> None:
        super().__init__(cameras, timeout_s, within_s)
        self._latency_s = latency_s
        self._free_running = free_running
        self._unanswered: dict[str, deque[float]] = {view: deque() for view in cameras}
        """When each camera was asked for the frames that it has yet to send."""
        self._usable: Counter[str] = Counter()
        self._doubted: dict[str, float | None] = {}
        """The cameras that have sent a frame that may be older than the open request, with that frame's age."""

    def ask(self, capture_id: str, now: float) -> None:
        for earlier in self.open:
            earlier.objection = earlier.objection or "the next trigger came before its frames"
        self.open.append(FrameSet(self._cameras, now, capture_id))
        self._usable.clear()
        self._doubted.clear()
        for view, asked in self._unanswered.items():
            self._forget_lost(view, now)
            if not self._free_running:
                asked.append(now)

    def not_fired(self, capture_id: str, cause: str, cameras: Collection[str]) -> None:
        """These cameras will not answer the request."""
        for group in self.open:
            if group.id == capture_id:
                group.objection = group.objection or cause
                for view in cameras:
                    self._unanswered[view] = deque(asked for asked in self._unanswered[view] if asked != group.opened)

    def add(self, frame: Frame[Pixels]) -> None:
        if self._is_stamped_repeat(frame):
            return
        answered = self._answered_request(frame)
        if self.open and not self._is_complete(self.open[-1]):
            self._offer(self.open[-1], frame, answered)
        if answered is None and not self._is_unstamped_repeat(frame):
            self._cadences[frame.view].hear(frame.arrived)
        self._last[frame.view] = frame.without_pixels()

    def close(self, now: float) -> list[FrameSet[Pixels]]:
        finished = []
        for group in self.open:
            if group.objection or self._is_complete(group):
                finished.append(group)
            elif now > group.opened + self._timeout_s + self.usual_wait_s(now):
                group.objection = self._doubt(group)
                finished.append(group)
        for group in finished:
            group.by_arrival = not group.refusal and not self._stamps_agree(group)
            slipped = [view for view, frame in group.frames.items() if frame.age.has_slipped]
            if group.by_arrival and slipped:
                group.objection = _too_early(slipped[0], None)
        return self._take_out(finished, now)

    def usual_wait_s(self, now: float) -> float:
        """Until the slowest stream's frames are surely newer than the request."""
        return max((frame.age.usual_s for frame in self._last.values()), default=0)

    def _forget_lost(self, view: str, now: float) -> None:
        asked = self._unanswered[view]
        while asked and now - asked[0] > self._max_age_s:
            asked.popleft()

    def _answered_request(self, frame: Frame[Pixels]) -> float | None:
        """When the camera was asked for this frame, since it answers in order. None if it was not."""
        self._forget_lost(frame.view, frame.arrived)
        asked = self._unanswered[frame.view]
        return asked.popleft() if asked and asked[0] <= frame.arrived else None

    def _offer(self, group: FrameSet[Pixels], frame: Frame[Pixels], answered: float | None) -> None:
        if frame.arrived < group.opened:
            return
        if self._is_taken_after(group.opened, frame, answered):
            group.frames[frame.view] = frame
            self._usable[frame.view] += 1
        else:
            self._doubted[frame.view] = frame.age.at_most_s

    def _is_taken_after(self, asked: float, frame: Frame[Pixels], answered: float | None) -> bool:
        if frame.earliest is not None and frame.earliest >= asked - _ROUNDING_S:
            return True
        if self._free_running:
            return False
        if not self._cadences[frame.view].is_quiet(frame.arrived):
            return frame.earliest is None and frame.arrived - self._latency_s >= asked
        # A camera that sends only when it is asked has taken this frame since, unless its stamp is too far off.
        if answered != asked:
            return False
        if frame.earliest is None:
            return True
        previous = self._last.get(frame.view)
        last_answer_s = previous.arrived if previous else -math.inf
        return frame.earliest > max(last_answer_s, asked - MAX_EARLY_S)

    def _is_complete(self, group: FrameSet[Pixels]) -> bool:
        if group.missing:
            return False
        if not self._free_running or self._stamps_agree(group):
            return True
        return min(self._usable.values()) >= _CHANCES_FOR_STAMPS

    def _stamps_agree(self, group: FrameSet[Pixels]) -> bool:
        pairs = combinations(group.frames.values(), 2)
        return all(frame.is_stamped_with(other, self._within_s) for frame, other in pairs)

    def _doubt(self, group: FrameSet[Pixels]) -> str | None:
        """Why a camera's frames were not used. None if it sent none."""
        for view in group.missing:
            if view in self._doubted:
                return _too_early(view, self._doubted[view])
        return None


def _too_early(view: str, age_s: float | None) -> str:
    stamp = "" if age_s is None else f": it is {age_s:.1f} s old, or the camera's clock is behind"
    return f"the {view} camera's frame may have been taken before the trigger{stamp}"
