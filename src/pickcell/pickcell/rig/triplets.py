"""Groups the frames of triggered cameras by their stamps, and gives up aloud on a set that stays incomplete."""

from collections import deque
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from pickcell.errors import BadInputError
from pickcell.rig.files import VIEWS

Frame = TypeVar("Frame")
SAME_MOMENT_NS = 20_000_000
_MOST_OPEN = 4


@dataclass
class FrameSet(Generic[Frame]):
    stamp_ns: int
    opened: float
    frames: dict[str, Frame] = field(default_factory=dict)

    @property
    def missing(self) -> list[str]:
        return [view for view in VIEWS if view not in self.frames]

    @property
    def refusal(self) -> BadInputError | None:
        if not self.stamp_ns:
            return BadInputError(f"the frames of {', '.join(self.frames)} have no stamp, so they cannot be paired")
        return BadInputError(f"no frame came from the {' or the '.join(self.missing)} camera") if self.missing else None


class Grouper(Generic[Frame]):
    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._open: list[FrameSet[Frame]] = []
        self._closed_ns: deque[int] = deque(maxlen=64)

    def add(self, view: str, stamp_ns: int, frame: Frame, now: float) -> None:
        """A frame that comes twice, or after its set was closed, is dropped."""
        if stamp_ns and any(abs(stamp_ns - closed) <= SAME_MOMENT_NS for closed in self._closed_ns):
            return
        for group in self._open:
            if abs(stamp_ns - group.stamp_ns) <= SAME_MOMENT_NS:
                group.frames.setdefault(view, frame)
                return
        self._open.append(FrameSet(stamp_ns, now, {view: frame}))

    def close(self, now: float) -> list[FrameSet[Frame]]:
        """Takes out the sets that are complete, overdue or crowded out."""
        done, waiting = [], []
        for position, group in enumerate(self._open, -len(self._open)):
            if not group.missing or now - group.opened > self._timeout_s or position < -_MOST_OPEN:
                done.append(group)
                self._closed_ns.append(group.stamp_ns)
            else:
                waiting.append(group)
        self._open = waiting
        return done
