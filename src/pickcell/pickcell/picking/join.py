"""Joins the stages' answers by capture id, so that every capture is closed exactly once."""

from collections import deque
from dataclasses import dataclass, field

from pickcell.errors import RefusalError, Status
from pickcell.records import Inspection

STAGES = ("size", "barcode", "classify")
_REMEMBERED = 10_000


@dataclass
class Capture:
    inspection: Inspection
    opened: float
    stamp_ns: int
    stale: bool
    """The table may have changed since the photos were taken, so they must not move the arm."""
    retried: bool = False
    """It is the second capture of an item that the tool missed."""
    answers: dict[str, RefusalError | None] = field(default_factory=dict)


class Join:
    def __init__(self, deadline_s: float) -> None:
        self._deadline_s = deadline_s
        self._open: dict[str, Capture] = {}
        self._closed: deque[str] = deque(maxlen=_REMEMBERED)

    def hear(self, capture_id: str, stamp_ns: int, now: float, *, arm_busy: bool) -> Capture | None:
        """The capture, which is opened if it is new. None if it has been closed."""
        if capture_id not in self._open and capture_id not in self._closed:
            for earlier in self._open.values():
                earlier.stale = True
            self._open[capture_id] = Capture(Inspection(capture_id), now, stamp_ns, stale=arm_busy)
        return self._open.get(capture_id)

    def close(self, now: float, *, everything: bool = False) -> list[Capture]:
        """Takes out the captures that have all their answers or are past the deadline."""
        done = [
            capture
            for capture in self._open.values()
            if everything or len(capture.answers) == len(STAGES) or now - capture.opened > self._deadline_s
        ]
        for capture in done:
            item = capture.inspection
            del self._open[item.id]
            self._closed.append(item.id)
            item.seconds["total"] = now - capture.opened
            item.refusal = next(filter(None, map(capture.answers.get, STAGES)), None)
            if not item.refusal and (silent := [stage for stage in STAGES if stage not in capture.answers]):
                item.refusal = RefusalError(Status.UNRELIABLE, f"no answer in time from {', '.join(silent)}")
        return done
