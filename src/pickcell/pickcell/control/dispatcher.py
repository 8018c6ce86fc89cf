"""Gives every item exactly one outcome: decides which captures may move the arm, and obeys the operator."""

import math
import threading
import traceback
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Protocol

from pickcell.config.cell import Cell
from pickcell.control.books import Books
from pickcell.control.join import CROWDED, Capture, Join
from pickcell.control.state import Mode, State, advice
from pickcell.core.codes import Outcome, Reason, Status
from pickcell.core.errors import MotionError, RefusalError, StorageError
from pickcell.core.record import Inspection
from pickcell.manipulation.executor import Executor
from pickcell.manipulation.trips import Trip
from pickcell.records.store import Entry, RecordStore
from pickcell.routing.rules import SortResult

STOP = "a stop was requested"
_REMEMBERED = 1000
_TIDY_S = 1
_HELD_UP_S, _QUEUED_S = 2, 0.5


class Surroundings(Protocol):
    def tell(self, entry: Entry) -> None:
        """An item has its outcome."""

    def recapture(self, item_id: str) -> bool:
        """Asks for new photos. Whether anybody takes them."""

    def show(self, item: Inspection, trip: Trip) -> None:
        """The arm is about to move. This comes from the arm's thread, as `wake` does."""

    def wake(self) -> None:
        """`advance` has something to do."""

    def complain(self, text: str) -> None: ...


class Dispatcher:
    """The arm is driven from a second thread. `stop` may come from any; all else comes from one."""

    def __init__(
        self, cell: Cell, ledger: RecordStore, picker: Executor, surroundings: Surroundings, now: float
    ) -> None:
        self._cell, self._picker, self._world = cell, picker, surroundings
        self._books, self._join = Books(ledger, cell.sorting.billing, surroundings.tell), Join(cell.timeouts.answers_s)
        self._arm = ThreadPoolExecutor(1)
        self._job: Future[SortResult | None] | None = None
        self._in_hand: Capture | None = None
        self._next: Capture | None = None
        self._missed: tuple[Capture, SortResult, float] | None = None
        self._closed: deque[str] = deque(maxlen=_REMEMBERED)
        self._emptied: dict[str, int] = {}
        self._switching, self._no_reset_until = threading.Lock(), -math.inf
        self._cleared = self._resetting = False
        self._left: str | None = None
        self._newest_ns, self._awake, self._drowsy_until, self._tidied = 0, now, 0.0, 0.0
        self._paused = bool(ledger.fact("paused"))
        picker.bins.restore(ledger.fact("bins") or {})
        self._fault = self._books.recover()
        if self._fault:
            picker.halt(self._fault)

    def announce(self, capture_id: str, stamp_ns: int, now: float, *, again: bool) -> bool:
        """Whether the capture is stored by now. An item that has its outcome has it told again."""
        if (capture := self.hear(capture_id, stamp_ns, now)) and not again:
            capture.announced = True
        entry = self._books.ledger.find(capture_id)
        if entry and "outcome" in entry.record and not self._is_in_hand(entry.record["id"]):
            self._world.tell(entry)
        return bool(entry)

    def hear(self, capture_id: str, stamp_ns: int, now: float) -> Capture | None:
        """The capture that an answer belongs to, which is opened if it is new. None if it has been closed."""
        self._notice_sleep(now)
        if capture := self._join.open.get(capture_id):
            return capture if capture.stamp_ns == stamp_ns else None
        if capture_id in self._closed or self._books.holds(capture_id) or self._books.ledger.find(capture_id):
            return None
        capture = Capture(Inspection(capture_id), now, stamp_ns, stale=self._objection(now))
        self._distrust(CROWDED)
        self._join.open[capture_id], self._newest_ns, self._left = capture, stamp_ns, None
        with suppress(StorageError):
            if self._missed:
                (first, _, _), self._missed = self._missed, None
                capture.inspection.id, capture.time, capture.retried = first.inspection.id, first.time, True
                self._books.ledger.note_retry(first.inspection.id, capture_id)
            else:
                unfinished = RefusalError(Reason.INTERRUPTED, "the inspection was not finished")
                self._books.store(Capture(Inspection(capture_id, refusal=unfinished), now, stamp_ns, capture.time))
        return capture

    def advance(self, now: float) -> None:
        self._notice_sleep(now)
        self._collect(now)
        if self._picker.fault:
            self._distrust(f"the cell has stopped: {self._picker.fault}")
        if self._missed and now > self._missed[2]:
            self._give_up_retry()
        if self._emptied and not self._job:
            while self._emptied:
                self._picker.bins.empty(*self._emptied.popitem())
            self._books.note(bins=self._picker.bins.stored())
        for name, capture in self._join.close(now).items():
            self._closed.append(name)
            capture.inspection.settle(self._cell.sorting, self._cell.rack or None)
            if capture.stale:
                refusal = capture.inspection.refusal if capture.inspection.status == Status.BAD_INPUT else None
                self._finish(capture, SortResult(Outcome.LEFT, reason=refusal.reason if refusal else capture.stale))
            else:
                self._next = capture
        if self._next and (self._next.stale or not self._job):
            self._start(self._next)
        if now > self._tidied + _TIDY_S:
            self._tidied = now
            self._books.catch_up()

    def state(self) -> State:
        busy = bool(self._next or self._join.open or self._missed)
        mode, reason = Mode.SORTING if busy or self._job else Mode.READY, ""
        if fault := self._picker.fault or (not self._resetting and self._fault):
            mode, reason = Mode.STOPPED if fault == STOP else Mode.FAULT, fault
        elif self._resetting:
            mode = Mode.RESETTING
        elif (pause := self._pause()) and not self._job:
            mode, reason = Mode.PAUSED, pause
        full = sorted(self._picker.bins.full.copy())
        steps = advice(mode, no_room=bool(self._books.trouble), full_bins=full, left=self._left)
        free = mode == Mode.READY or (mode == Mode.SORTING and self._cleared and not busy and not self._pause())
        return State(mode, reason, steps, free, self._newest_ns, self._picker.bins.counts(), full)

    def stop(self, now: float) -> None:
        with self._switching:
            self._no_reset_until = now + _QUEUED_S
            self._picker.halt(STOP)
        self._world.wake()

    def pause(self, paused: bool) -> None:
        """The item in hand is finished, and others are left."""
        self._paused = paused
        self._books.note(paused=paused)
        if pause := self._pause():
            self._distrust(pause)

    def reset(self, now: float, *, release: bool = False) -> str | None:
        """Sends the arm home, or only opens the tool. Returns why not."""
        if not (fault := self._picker.fault):
            return "the cell has not stopped"
        if self._job:
            return "the arm is still busy: try again"
        self._distrust(f"the cell has stopped: {fault}")
        self._remember(fault)
        self._notice_sleep(now)
        with self._switching:
            # This request may have waited in a queue while a stop overtook it.
            if now < self._no_reset_until:
                return "a stop or a delay has only just passed: try again"
            self._picker.resume()
        self._resetting = not release
        self._submit((lambda: self._picker.release(fault)) if release else self._picker.retreat)
        return None

    def emptied(self, name: str) -> bool:
        """Whether there is such a bin. What it holds now is forgotten once the arm rests."""
        self._emptied |= {bin: count for bin, count in self._picker.bins.counts().items() if bin == name}
        return name in self._cell.bins

    def shut_down(self, now: float) -> None:
        if self._job:
            self._picker.halt("the cell was shut down in mid-move")
        self._arm.shutdown()
        self._collect(now)
        self._give_up_retry()
        for capture in filter(None, [self._next, *self._join.close(now, everything=True).values()]):
            self._finish(capture, SortResult(Outcome.LEFT, reason="the cell was shut down"))

    def starting(self, trip: Trip) -> None:
        if capture := self._in_hand:
            if capture.stale:
                raise MotionError(capture.stale)
            capture.motion_s = trip.seconds
            try:
                self._books.store(capture, moving=True)
            except StorageError as error:
                self._books.trouble = str(error)
                raise MotionError(str(error)) from None
            self._world.show(capture.inspection, trip)

    def cleared(self) -> None:
        self._cleared = True
        self._world.wake()

    def released(self, fate: SortResult) -> None:
        # A crash while the arm withdraws must find the item in its bin, and the cell in need of a reset.
        with suppress(StorageError):
            if self._in_hand:
                fault = "the cell was restarted in mid-move"
                self._books.store(self._in_hand, fate, bins=self._picker.bins.stored(), fault=fault)

    def _start(self, capture: Capture) -> None:
        self._next = None
        if reason := capture.stale or self._pause():
            self._finish(capture, SortResult(Outcome.LEFT, reason=reason))
        else:
            self._in_hand = capture
            self._submit(lambda: self._picker.sort(capture.inspection, self))

    def _submit(self, work: Callable[[], SortResult | None]) -> None:
        self._job = self._arm.submit(work)
        self._job.add_done_callback(lambda _: self._world.wake())

    def _collect(self, now: float) -> None:
        if not self._job or not self._job.done():
            if self._picker.fault and self._picker.fault != self._fault:
                self._remember(self._picker.fault)
            return
        job, capture = self._job, self._in_hand
        self._job, self._in_hand, self._cleared, self._resetting = None, None, False, False
        if error := job.exception():
            self._world.complain("".join(traceback.format_exception(error)))
            self._picker.halt(f"picking failed: {error!r}")
        self._remember(self._picker.fault)
        if not capture:
            return
        stored = self._books.ledger.find(capture.inspection.id)
        fate = (None if error else job.result()) or SortResult(Outcome.FAULT, reason=self._picker.fault)
        if error and stored and "outcome" in stored.record:
            fate = SortResult(Outcome(stored.record["outcome"]), stored.record["bin"], stored.record["outcome_reason"])
        if fate.missed and not capture.retried and not self._picker.fault:
            with suppress(StorageError):
                self._books.store(capture)
            if self._world.recapture(capture.inspection.id):
                self._missed = capture, fate, now + self._cell.timeouts.frames_s + self._cell.timeouts.answers_s
                return
        self._finish(capture, fate)

    def _remember(self, fault: str | None) -> None:
        self._fault = fault
        self._books.note(fault=fault, **({} if self._job else {"bins": self._picker.bins.stored()}))

    def _finish(self, capture: Capture, fate: SortResult) -> None:
        if fate.outcome == Outcome.LEFT and capture.inspection.status != Status.EMPTY:
            self._left = fate.reason
        self._books.finish(capture, fate)

    def _give_up_retry(self) -> None:
        if self._missed:
            (capture, fate, _), self._missed = self._missed, None
            self._finish(capture, fate)

    def _is_in_hand(self, item_id: str) -> bool:
        return bool(self._in_hand and self._in_hand.inspection.id == item_id) or self._books.holds(item_id)

    def _pause(self) -> str | None:
        return self._books.trouble or ("the cell is paused" if self._paused else None)

    def _objection(self, now: float) -> str | None:
        """Why photos that are taken now must not move the arm."""
        if fault := self._picker.fault or self._fault:
            return f"the cell has stopped: {fault}"
        if now < self._drowsy_until:
            return "the pick node was held up, so its photos may be old"
        return CROWDED if self._job and not self._cleared else self._pause()

    def _distrust(self, reason: str) -> None:
        for capture in filter(None, [self._in_hand, self._next, *self._join.open.values()]):
            capture.stale = capture.stale or reason

    def _notice_sleep(self, now: float) -> None:
        """Messages that have queued up meanwhile look new."""
        if now - self._awake > _HELD_UP_S:
            self._no_reset_until = now + _QUEUED_S
        if now - self._awake > self._cell.timeouts.answers_s:
            self._drowsy_until = now + 1
            self._distrust("the pick node was held up, so its photos may be old")
        self._awake = now
