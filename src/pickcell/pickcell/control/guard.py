"""The guard stops the arm without the pick node. The two watch each other, and the arm moves only while both run."""

import math
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pickcell.core.clock import Clock
from pickcell.core.codes import Cause, OutcomeCode
from pickcell.devices.arm import Brake
from pickcell.records.files import RecordFiles, is_claimed, replace_text

STOP_CAUSES = {
    OutcomeCode.STOPPED: Cause(OutcomeCode.STOPPED, "a stop was requested"),
    OutcomeCode.PICK_LOST: Cause(OutcomeCode.PICK_LOST, "the pick node died or hung while the arm moved"),
}
GUARD_LOST = Cause(OutcomeCode.GUARD_LOST, "the guard node is not running")
_ORPHAN_WATCH_S = 5
"""For so long after its start, the guard brakes an arm that pick does not command, as after a crash of both."""
_BRAKE_AGAIN_S = 0.25


@dataclass(frozen=True)
class Stop:
    id: str
    code: OutcomeCode

    @classmethod
    def new(cls, code: OutcomeCode) -> "Stop":
        return cls(uuid.uuid4().hex, code)


class StopLatch:
    """Keeps a stop on the disk, where it outlasts every node and the database."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self) -> Stop | None:
        """A file of any content is a stop."""
        try:
            stop_id, _, code = self._path.read_text(errors="replace").strip().partition(" ")
        except OSError:
            return None
        return Stop(stop_id or "unnamed", OutcomeCode(code) if code in STOP_CAUSES else OutcomeCode.STOPPED)

    def write(self, stop: Stop) -> bool:
        """Returns whether the disk took it."""
        try:
            replace_text(self._path, f"{stop.id} {stop.code}\n")
        except OSError:
            return False
        return True

    def clear(self) -> None:
        with suppress(OSError):
            self._path.unlink()


class Peer:
    """The other of the two processes. Its lock shows its death at once, and its silence shows that it hangs."""

    def __init__(self, lock: Path, patience_s: float, clock: Clock) -> None:
        self._lock = lock
        self._patience_s = patience_s
        self._clock = clock
        self._heard_s = -math.inf

    def hear(self) -> None:
        self._heard_s = self._clock()

    def is_alive(self) -> bool:
        if not is_claimed(self._lock):
            self._heard_s = -math.inf
        return self._clock() - self._heard_s <= self._patience_s


class Guard:
    def __init__(self, files: RecordFiles, brake: Brake, patience_s: float, clock: Clock) -> None:
        self._latch = StopLatch(files.stop)
        self._latched = self._latch.read()
        self.stop = self._latched
        """The one that is in force."""
        self._pick = Peer(files.writer_lock, patience_s, clock)
        self._pick_is_moving = False
        self._brake = brake
        self._clock = clock
        self._started_s = clock()
        self._braked_s = -math.inf

    def request_stop(self, code: OutcomeCode = OutcomeCode.STOPPED) -> None:
        """Brakes at once. `keep` should follow when the pick node has been told, as the disk may be slow."""
        self._brake_now()
        self.stop = Stop.new(code)

    def keep(self) -> None:
        if self.stop and self.stop != self._latched and self._latch.write(self.stop):
            self._latched = self.stop

    def hear_pick(self, *, moving: bool, lifted_id: str) -> None:
        self._pick.hear()
        self._pick_is_moving = moving
        self._notice_latch()
        if self.stop and self.stop.id == lifted_id:
            self._latch.clear()
            self._latched = self._latch.read()
            self.stop = None

    def check(self) -> None:
        """To be called many times a second."""
        self._notice_latch()
        now = self._clock()
        if self._pick_is_moving and not self._pick.is_alive():
            self._pick_is_moving = False
            self.request_stop(self.stop.code if self.stop else OutcomeCode.PICK_LOST)
        is_early = now - self._started_s < _ORPHAN_WATCH_S and now - self._braked_s > _BRAKE_AGAIN_S
        if is_early and self._brake.is_moving() and not self._pick_is_moving:
            self._brake_now()

    def _notice_latch(self) -> None:
        """The page latches its stop itself, in case the guard is not there to hear it."""
        latched = self._latch.read()
        if latched and latched != self._latched:
            self._brake_now()
            self.stop = latched
        self._latched = latched

    def _brake_now(self) -> None:
        self._brake.brake()
        self._braked_s = self._clock()
