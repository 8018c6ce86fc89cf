"""Finds out whether the database is damaged, or has lost records. It changes nothing."""

import json
import sqlite3
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from pickcell.core.record import Record
from pickcell.records import journal
from pickcell.records.database import DamagedError, explained, reading
from pickcell.records.files import RecordFiles, replace_text
from pickcell.records.rows import count_finished

_TABLES_CHECKED_AT_START = ("items", "codes", "unjournaled", "outbox", "facts")
"""All but the images, whose gigabytes would hold up every start."""
_LOCK_WAIT_S = 2


@dataclass(frozen=True)
class Watermark:
    """Kept outside the database. It may lag behind, and is never ahead."""

    finished: int
    """How many items have their outcome."""
    sent_before: float
    """Every record of an earlier time has left the outbox."""
    hand_off: bool
    """Whether the cell posts its records at all."""

    @classmethod
    def read(cls, path: Path) -> "Watermark | None":
        with suppress(OSError, ValueError, TypeError, KeyError):
            fields = json.loads(path.read_text())
            return cls(int(fields["finished"]), float(fields["sent_before"]), bool(fields["hand_off"]))
        return None

    def write(self, path: Path) -> None:
        replace_text(path, json.dumps(asdict(self)))


@dataclass(frozen=True)
class Loss:
    text: str
    damaged: bool = False
    """The file cannot be used any more."""


def find_loss(files: RecordFiles, *, thorough: bool) -> Loss | None:
    """`thorough` reads the images and the whole journal too."""
    # A running cell writes the database first, so these are read first.
    watermark = Watermark.read(files.watermark)
    last = journal.last_record(files.journal) if files.journal.is_file() else None
    expected = watermark.finished if watermark else 0
    if not files.database.exists() or not files.database.stat().st_size:
        state = "empty" if files.database.exists() else "missing"
        return Loss(f"{files.database}: the database is {state}") if last or expected else None
    try:
        with reading(files.database) as database:
            _check_pages(database, files.database, thorough=thorough)
            if (finished := count_finished(database)) < expected:
                return Loss(f"{files.database}: the database holds {finished} records, and has held {expected}")
            journaled = journal.read_journal(files.journal) if thorough and last else filter(None, [last])
            if not all(holds(database, record) for record in journaled):
                return Loss(f"{files.database}: the database lacks records that are in {files.journal.name}")
    except DamagedError as error:
        return Loss(str(error), damaged=True)
    return None


def holds(database: sqlite3.Connection, record: Record) -> bool:
    query = "SELECT count(outcome) FROM items WHERE id = ?"
    return database.execute(query, (record.id,)).fetchone()[0] >= record.id_use


def check_unlocked(path: Path) -> None:
    """Raises `StorageError` if another program keeps the write lock."""
    with explained(path), closing(sqlite3.connect(path, timeout=_LOCK_WAIT_S)) as database:
        database.execute("BEGIN IMMEDIATE")
        database.rollback()


def _check_pages(database: sqlite3.Connection, path: Path, *, thorough: bool) -> None:
    pragmas = ["integrity_check"] if thorough else [f"quick_check({table})" for table in _TABLES_CHECKED_AT_START]
    for pragma in pragmas:
        (verdict,) = database.execute(f"PRAGMA {pragma}").fetchone()
        if verdict != "ok":
            raise DamagedError(f"{path}: the database is damaged: {verdict.splitlines()[-1]}")
    # SQLite checks its own structures, and not the texts in them.
    for table, column in (("items", "record"), ("facts", "value")):
        if database.execute(f"SELECT 1 FROM {table} WHERE NOT json_valid({column})").fetchone():
            raise DamagedError(f"{path}: the database is damaged: a row of {table} is garbled")
