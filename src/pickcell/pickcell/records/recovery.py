"""Mends a database that is damaged or has lost records, from the journal and from what can still be read."""

import heapq
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from pickcell.core.codes import OutcomeCode
from pickcell.core.errors import ConfigError
from pickcell.core.record import Record
from pickcell.records.database import explained, open_for_writing, reading, sidecars
from pickcell.records.files import RecordFiles
from pickcell.records.integrity import Loss, Watermark
from pickcell.records.journal import read_journal
from pickcell.records.rows import Entry, count_finished, put, write_facts

_UNKNOWN_DELIVERY = "recovered from the journal: it is not known whether it was sent"
_MOST_UNREADABLE_IN_A_ROW = 10_000
"""Where a damaged database does not tell its last row, it is taken to end after so many that cannot be read."""


def recover(files: RecordFiles, loss: Loss, *, hand_off: bool | None = None) -> str:
    """For the process that holds the writer's lock. Returns a report.

    A halt and the bins' contents may have been lost too, so the cell is left halted, with bins of unknown contents.
    Without `hand_off`, the cell is taken to have one, unless the watermark says otherwise.
    """
    watermark = Watermark.read(files.watermark)
    if hand_off is None:
        hand_off = watermark.hand_off if watermark else True
    was_there = files.database.exists() and not loss.damaged and files.database.stat().st_size > 0
    notes = [loss.text]
    records: Iterable[Record] = read_journal(files.journal) if files.journal.is_file() else []
    if loss.damaged:
        kept = _set_aside(files.database)
        notes.append(f"it is kept as {kept.name}")
        records = heapq.merge(records, _salvage(kept), key=lambda record: record.timestamp)
    elif not was_there:
        for stale in sidecars(files.database):
            stale.unlink(missing_ok=True)

    with closing(open_for_writing(files.database)) as database, explained(files.database), database:
        before = count_finished(database)
        for record in records:
            number = put(database, Entry(record))
            if number and record.outcome and hand_off:
                _queue(database, number, record, watermark, is_backup=was_there)
        if files.journal.is_file():
            _forget_journaled(database, files.journal)
        finished = count_finished(database)
        notes.append(f"{finished - before} records were recovered, without their images")
        if watermark and finished < watermark.finished:
            notes.append(f"{watermark.finished - finished} more are lost, as {files.journal.name} does not hold them")
        report = "; ".join(notes)
        write_facts(database, {"halt": [OutcomeCode.RECORDS_RECOVERED, report], "bins": "unknown"})
    Watermark(finished, watermark.sent_before if watermark else 0, hand_off).write(files.watermark)
    return report


def _queue(
    database: sqlite3.Connection, number: int, record: Record, watermark: Watermark | None, *, is_backup: bool
) -> None:
    """Posts what may not have been sent. Where that could be a site's whole history, an operator decides."""
    if watermark and record.timestamp < watermark.sent_before:
        return
    refusal = None if watermark or is_backup else _UNKNOWN_DELIVERY
    database.execute("INSERT OR IGNORE INTO outbox (item, refusal) VALUES (?, ?)", (number, refusal))


def _forget_journaled(database: sqlite3.Connection, journal: Path) -> None:
    """A backup may still list records as waiting for the journal, which has them by now."""
    rows = database.execute("SELECT id, id_use, item FROM unjournaled JOIN items ON number = item")
    waiting = {(item_id, id_use): number for item_id, id_use, number in rows}
    if waiting:
        for record in read_journal(journal):
            if number := waiting.get((record.id, record.id_use)):
                database.execute("DELETE FROM unjournaled WHERE item = ?", (number,))


def _set_aside(path: Path) -> Path:
    kept = path.with_name(f"{path.stem}-damaged-{time.strftime('%Y%m%d-%H%M%S')}.db")
    while kept.exists():
        kept = kept.with_stem(f"{kept.stem}+")
    for old, new in zip((*sidecars(path), path), (*sidecars(kept), kept), strict=True):
        if old.exists():
            old.rename(new)
    return kept


def _salvage(path: Path) -> Iterator[Record]:
    """The rows that can still be read. The journal may have been moved away since they were written."""
    query = "SELECT number, record FROM items WHERE number > ? LIMIT 1"
    with suppress(ConfigError), reading(path) as database:
        database.text_factory = bytes
        number = 0
        unreadable = 0
        while unreadable < _MOST_UNREADABLE_IN_A_ROW:
            try:
                row = database.execute(query, (number,)).fetchone()
            except sqlite3.DatabaseError:
                number += 1
                unreadable += 1
                continue
            if not row:
                return
            number = max(number + 1, row[0])
            unreadable = 0
            with suppress(ValueError, TypeError):
                yield Record.from_json(row[1])
