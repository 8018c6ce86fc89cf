"""Keeps the cell's books: what is stored when, what waits for the disk, and what a crash has left open."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress

from pickcell.control.join import Capture
from pickcell.core.codes import Outcome
from pickcell.core.errors import StorageError
from pickcell.core.photo import Photo
from pickcell.records.store import Entry, RecordStore
from pickcell.routing.billing import Billing
from pickcell.routing.rules import SortResult

RESTARTED = "the cell was restarted while the arm had an item"


class Books:
    """An outcome is told only once it is stored."""

    def __init__(self, ledger: RecordStore, billing: Billing, tell: Callable[[Entry], None]) -> None:
        self.ledger, self._billing, self._tell = ledger, billing, tell
        self._waiting: deque[Entry] = deque()
        self._facts: dict[str, object] = {}
        self.trouble: str | None = None

    def recover(self) -> str | None:
        """Gives the items that were open their outcomes. Returns the fault that the cell starts in."""
        fault = self.ledger.fact("fault")
        for entry in self.ledger.unfinished():
            fate = SortResult(Outcome.LEFT, reason="the cell was restarted before it came to the item")
            if entry.moving:
                fault, fate = fault or RESTARTED, SortResult(Outcome.FAULT, reason=RESTARTED)
            self._waiting.append(Entry(entry.stamp_ns, entry.moving, entry.record | fate.fields()))
        self._facts["fault"] = fault
        return fault

    def entry(self, capture: Capture, fate: SortResult | None = None, *, moving: bool = False) -> Entry:
        record = capture.inspection.record(self._billing) | {"time": capture.time, "motion_s": capture.motion_s}
        return Entry(capture.stamp_ns, moving, record | (fate.fields() if fate else {}))

    def store(self, capture: Capture, fate: SortResult | None = None, *, moving: bool = False, **facts: object) -> None:
        """Raises `StorageError`. It may be called from the arm's thread."""
        photos: dict[str, Photo] = {} if self.trouble else capture.photos
        self.ledger.store(self.entry(capture, fate, moving=moving), photos, **facts)
        capture.photos = {}

    def finish(self, capture: Capture, fate: SortResult) -> None:
        self._write_facts()
        if capture.photos and not self._facts:
            with suppress(StorageError):
                self.store(capture, fate)
        self._waiting.append(self.entry(capture, fate))
        self.catch_up()

    def note(self, **facts: object) -> None:
        self._facts |= facts
        self._write_facts()

    def holds(self, item_id: str) -> bool:
        return any(entry.record["id"] == item_id for entry in self._waiting)

    def catch_up(self) -> None:
        try:
            self._write_facts()
            while self._waiting:
                self.ledger.store(self._waiting[0], {}, **self._facts)
                # Whoever hears of the outcome finds it in the journal.
                with suppress(StorageError):
                    self.ledger.tidy()
                self._tell(self._waiting.popleft())
            self.ledger.tidy()
            if self.trouble or self._facts:
                self.ledger.note(**self._facts, trouble=self.trouble)
            self.trouble = self.ledger.lack_of_room()
        except StorageError as error:
            self.trouble = str(error)

    def _write_facts(self) -> None:
        with suppress(StorageError):
            if self._facts:
                self.ledger.note(**self._facts)
                self._facts = {}
