"""Makes captures of the frames of cameras that share a trigger line."""

from collections import deque
from collections.abc import Collection
from typing import Any

from pickcell.perception.sync.cadence import PAUSE_S
from pickcell.perception.sync.frame_sets import MAX_EARLY_S, SAME_ARRIVAL_S, Frame, FrameSet, Grouper, Pixels

_REMEMBERED_PER_CAMERA = 20


class TriggerLine(Grouper[Pixels]):
    """Each set of frames is a capture. Where stamps differ, frames are paired by arrival if that leaves no doubt."""

    def __init__(self, cameras: Collection[str], timeout_s: float, within_s: float, *, may_stream: bool) -> None:
        """With `may_stream`, sets are held until the cameras have shown that they pause, and dropped if they do not."""
        super().__init__(cameras, timeout_s, within_s)
        self._may_stream = may_stream
        self._held: list[FrameSet[Pixels]] = []
        self._trusts_stamps = True
        self._arrival_s = max(within_s, SAME_ARRIVAL_S)
        remembered = _REMEMBERED_PER_CAMERA * len(cameras)
        self._heard: deque[Frame[Any]] = deque(maxlen=remembered)
        self._given_up: deque[tuple[str, Frame[Any]]] = deque(maxlen=remembered)

    def add(self, frame: Frame[Pixels]) -> None:
        """A frame that comes twice, or after its set was given up, is dropped."""
        if self._is_stamped_repeat(frame):
            return
        is_repeat = self._is_unstamped_repeat(frame)
        self._last[frame.view] = frame.without_pixels()
        if self._may_stream:
            self._cadences[frame.view].hear(frame.arrived)
        if is_repeat:
            return
        self._heard.append(frame.without_pixels())
        for group in self.open:
            if all(self._are_of_one_trigger(frame, other) for other in group.frames.values()):
                if frame.view in group.frames and not frame.stamp_ns:
                    group.objection = f"two frames without a stamp came from the {frame.view} camera"
                group.frames.setdefault(frame.view, frame)
                return
        for view, other in self._given_up:
            if view == frame.view and frame.stamp_ns and self._are_of_one_trigger(frame, other):
                self._given_up.remove((view, other))
                return
        self.open.append(FrameSet(self._cameras, frame.arrived, frames={frame.view: frame}))

    def close(self, now: float) -> list[FrameSet[Pixels]]:
        if self.streaming(now):
            self.open.clear()
            self._held.clear()
            return []
        self._held += self._close_finished(now)
        if self._is_undecided(now):
            return []
        done = self._held
        self._held = []
        return done

    def usual_wait_s(self, now: float) -> float:
        return PAUSE_S if self._is_undecided(now) else 0

    def _close_finished(self, now: float) -> list[FrameSet[Pixels]]:
        for group in list(self.open):
            if group in self.open and group.missing and not group.objection:
                self._take_in_strays(group, now)
        finished = [group for group in self.open if group.objection or not group.missing or self._overdue(group, now)]
        done = self._take_out(finished, now)
        for group in done:
            # A frame that comes late then opens no set of its own.
            first = next(iter(group.frames.values())).without_pixels()
            self._given_up.extend((view, first) for view in group.missing)
        return done

    def _is_undecided(self, now: float) -> bool:
        return any(cadence.is_undecided(now) for cadence in self._cadences.values())

    def _are_of_one_trigger(self, frame: Frame[Any], other: Frame[Any]) -> bool:
        arrived_together = frame.arrived_with(other, self._within_s)
        if not (frame.stamp_ns and other.stamp_ns):
            return arrived_together
        # Wrong stamps of different triggers may agree by chance.
        return frame.is_stamped_with(other, self._within_s) and (self._trusts_stamps or arrived_together)

    def _overdue(self, group: FrameSet[Pixels], now: float) -> bool:
        return now - group.opened > self._timeout_s

    def _take_in_strays(self, group: FrameSet[Pixels], now: float) -> None:
        """Merges the sets that arrived with this one but have other stamps, so that a trigger has one answer."""
        frames = dict(group.frames)
        strays = []
        for other in self.open[self.open.index(group) + 1 :]:
            if other.opened - group.opened <= self._arrival_s and other.frames.keys().isdisjoint(frames):
                frames |= other.frames
                strays.append(other)
        is_complete = len(frames) == len(self._cameras)
        # Only then is it known that no frame of a further trigger came with them.
        has_settled = now - max(frame.arrived for frame in frames.values()) > self._arrival_s
        if not strays or not ((is_complete and has_settled) or self._overdue(group, now)):
            return
        group.frames = frames
        group.by_arrival = True
        for stray in strays:
            self.open.remove(stray)
        if is_complete:
            group.objection = self._doubt(list(frames.values()))
            self._trusts_stamps &= group.objection is not None

    def _doubt(self, frames: list[Frame[Pixels]]) -> str | None:
        """Why frames that arrived together may be of different triggers."""
        first_s = min(frame.arrived for frame in frames)
        last_s = max(frame.arrived for frame in frames)
        near = [one for one in self._heard if first_s - self._arrival_s <= one.arrived <= last_s + self._arrival_s]
        if len(near) > len(frames) or last_s - first_s > self._arrival_s:
            return "the cameras' stamps differ, and their frames came too close to another trigger's to pair by arrival"
        earlier = [one for one in self._heard if one.arrived < first_s]
        for frame in frames:
            if self._may_be_late(frame, earlier):
                return f"the {frame.view} camera's stamp differs from the others', and may be an earlier trigger's"
        return None

    def _may_be_late(self, frame: Frame[Pixels], earlier: list[Frame[Any]]) -> bool:
        last_trigger_s = max((one.arrived for one in earlier), default=None)
        if frame.earliest is not None:
            is_too_early = frame.arrived - frame.earliest > MAX_EARLY_S
            return is_too_early or (last_trigger_s is not None and frame.earliest < last_trigger_s)
        if frame.age.has_slipped:
            return True
        if last_trigger_s is None or frame.arrived - last_trigger_s > self._max_age_s:
            return False
        # No stamp dates it, so the camera must not owe the last trigger its frame.
        return not any(one.view == frame.view and last_trigger_s - one.arrived <= self._arrival_s for one in earlier)
