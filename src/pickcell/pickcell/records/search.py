"""Finds records. It reads in short batches, so that it never holds up the cell."""

import logging
import math
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path

from pickcell.core.codes import Outcome
from pickcell.core.errors import ConfigError
from pickcell.core.photo import Photo
from pickcell.core.record import Json, Record
from pickcell.records import journal
from pickcell.records.database import open_for_writing, reading
from pickcell.records.files import RecordFiles
from pickcell.records.integrity import holds
from pickcell.records.rows import Entry, parse_row, put

_FIRST_BATCH = 100
_LARGEST_BATCH = 20_000
_BEYOND_ANY_NUMBER = 2**62
_HOUR_S = 3600
_SQLITE_HEADER = b"SQLite format 3\0"
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Search:
    barcode: str | None = None
    """How a barcode starts."""
    id: str | None = None
    outcome: Outcome | None = None
    since: float = -math.inf
    until: float = math.inf
    set_aside: bool = False
    with_images: bool = False


@dataclass(frozen=True)
class Found:
    number: int
    """The item's row in this database."""
    record: Record
    set_aside: str | None = None
    """Why it is not being sent to the warehouse system."""

    def as_dict(self) -> Json:
        return self.record.as_dict() | ({"set_aside": self.set_aside} if self.set_aside else {})


@dataclass(frozen=True)
class Backlog:
    waiting: int
    set_aside: int


def read_records(
    path: str | os.PathLike[str],
    *,
    barcode: str | None = None,
    id: str | None = None,
    outcome: str | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
) -> Iterator[Record]:
    """A cell's finished records, oldest first, from its database or its journal. The cell may be running.

    `barcode` is how a code starts. Times are local unless they name a zone, and an `until` that is a day includes it.
    """
    search = Search(barcode, id, parse_outcome(outcome), moment(since), moment(until, end=True))
    with open_records(Path(path)) as database:
        for found in find(database, search, newest_first=False):
            yield found.record


@contextmanager
def open_records(path: Path) -> Iterator[sqlite3.Connection]:
    """The database, or that of a journal. A journal that has none is read into memory."""
    if not path.is_file():
        raise ConfigError(f"{path}: there is no such file")
    files = RecordFiles(path)
    if path != files.database and _is_database(path):
        with reading(path) as database:
            yield database
    elif files.database.is_file():
        with reading(files.database) as database:
            last = journal.last_record(files.journal)
            if last and not holds(database, last):
                _log.warning("%s lacks records that are in %s: --recover adds them", files.database, files.journal.name)
            yield database
    else:
        with closing(open_for_writing(None)) as database:
            for record in journal.read_journal(path):
                put(database, Entry(record))
            yield database


def _is_database(path: Path) -> bool:
    """A backup may have any name."""
    try:
        with path.open("rb") as file:
            return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None


def parse_outcome(text: str | None) -> Outcome | None:
    try:
        return Outcome(text.lower()) if text else None
    except ValueError:
        raise ConfigError(f"no such outcome: '{text}'; choose from {', '.join(Outcome)}") from None


def moment(typed: str | date | None, *, end: bool = False) -> float:
    """A local time unless it names its zone. With `end`, a day alone includes that day."""
    text = str(typed or "").strip().upper()
    if not text:
        return math.inf if end else -math.inf
    try:
        parsed = datetime.fromisoformat(text)
        if end and len(text) <= len("YYYY-MM-DD"):
            parsed += timedelta(days=1)
        return parsed.timestamp()
    except (ValueError, OverflowError):
        raise ConfigError(f"'{text}' is no time: write it as 2026-03-31 or 2026-03-31T06:00") from None


def find(database: sqlite3.Connection, search: Search, *, newest_first: bool = True) -> Iterator[Found]:
    """The finished records."""
    conditions = _conditions(search)
    conditions.append("number < :last ORDER BY number DESC" if newest_first else "number > :last ORDER BY number")
    query = f"""SELECT number, record, refusal FROM items LEFT JOIN outbox ON item = number
        WHERE {" AND ".join(conditions)} LIMIT :batch"""
    prefix = (search.barcode or "").encode(errors="replace")
    values: Json = vars(search) | {"start": prefix, "end": prefix + b"\xff"}
    values |= {"last": _BEYOND_ANY_NUMBER if newest_first else 0, "batch": _FIRST_BATCH}
    while True:
        rows = database.execute(query, values).fetchall()
        for number, text, refusal in rows:
            yield Found(number, parse_row(number, text), refusal)
        if len(rows) < values["batch"]:
            return
        values |= {"last": rows[-1][0], "batch": min(10 * len(rows), _LARGEST_BATCH)}


def last_photographed(database: sqlite3.Connection) -> Found | None:
    """It may still be on its way."""
    row = database.execute("SELECT number, record FROM items WHERE number = (SELECT max(item) FROM images)").fetchone()
    return Found(row[0], parse_row(*row)) if row else None


def photos_of(database: sqlite3.Connection, found: Found) -> dict[str, Photo]:
    rows = database.execute("SELECT view, format, data FROM images WHERE item = ?", (found.number,)).fetchall()
    return {view: Photo(kind, data) for view, kind, data in rows}


def backlog(database: sqlite3.Connection) -> Backlog:
    total, set_aside = database.execute("SELECT count(*), count(refusal) FROM outbox").fetchone()
    return Backlog(total - set_aside, set_aside)


def rates(database: sqlite3.Connection, now: float) -> Json:
    """Of the last hour."""
    items, done, read, rejected = database.execute(
        """SELECT count(*), total(outcome IN ('placed', 'rejected')), total(read), total(outcome = 'rejected')
        FROM items INDEXED BY items_by_time WHERE time > ? AND outcome IS NOT NULL""",
        (now - _HOUR_S,),
    ).fetchone()
    shares = {"read_rate": read / items if items else None, "reject_rate": rejected / items if items else None}
    return {"items_per_hour": int(done), **shares}


def _conditions(search: Search) -> list[str]:
    # The plus keeps SQLite from choosing the index of outcomes, which would need a sort.
    conditions = ["+outcome IS NOT NULL"]
    if search.barcode:
        in_range = "text >= CAST(:start AS TEXT) AND text < CAST(:end AS TEXT)"
        conditions.append(f"number IN (SELECT item FROM codes WHERE {in_range})")
    if search.id:
        conditions.append("id = :id")
    if search.outcome:
        conditions.append("outcome = :outcome")
    if search.set_aside:
        conditions.append("number IN (SELECT item FROM outbox WHERE refusal IS NOT NULL)")
    if search.with_images:
        conditions.append("number IN (SELECT item FROM images)")
    if math.isfinite(search.since) or math.isfinite(search.until):
        conditions.append("number IN (SELECT number FROM items WHERE time >= :since AND time < :until)")
    return conditions
