"""Joins the stages' answers by capture id, so that every capture is closed exactly once."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from pickcell.core.codes import Reason
from pickcell.core.errors import RefusalError
from pickcell.core.photo import Photo
from pickcell.core.record import Inspection, Json

STAGES = ("size", "barcode", "classify", "images")
CROWDED = "it was captured while another item was in hand"


@dataclass(eq=False)
class Capture:
    inspection: Inspection
    opened: float
    stamp_ns: int
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="milliseconds"))
    stale: str | None = None
    """Why the table may have changed since the photos were taken. Then they must not move the arm."""
    announced: bool = False
    """The first word of it was heard, so its age is known."""
    retried: bool = False
    """It is the second capture of an item that the tool missed."""
    answers: dict[str, RefusalError | None] = field(default_factory=dict)
    photos: dict[str, Photo] = field(default_factory=dict)
    motion_s: Json | None = None


class Join:
    def __init__(self, deadline_s: float) -> None:
        self._deadline_s = deadline_s
        self.open: dict[str, Capture] = {}

    def close(self, now: float, *, everything: bool = False) -> dict[str, Capture]:
        """Takes out the captures that have all their answers or are past the deadline."""
        done = {
            name: capture
            for name, capture in self.open.items()
            if everything
            or (capture.announced and len(capture.answers) == len(STAGES))
            or now - capture.opened > self._deadline_s
        }
        for name, capture in done.items():
            item = capture.inspection
            del self.open[name]
            item.seconds["total"] = now - capture.opened
            item.refusal = next(filter(None, map(capture.answers.get, STAGES)), None)
            if not item.refusal and (silent := [stage for stage in STAGES if stage not in capture.answers]):
                item.refusal = RefusalError(Reason.TIMED_OUT, f"no answer in time from {', '.join(silent)}")
            if not capture.announced:
                capture.stale = capture.stale or "the age of its photos is not known"
        return done
