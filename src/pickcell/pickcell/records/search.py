"""Finds records. It reads in short batches, so that it never holds up the cell."""

import json
import math
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from pickcell.core.errors import ConfigError
from pickcell.core.photo import Photo
from pickcell.core.record import Json
from pickcell.records.database import connect, database_of
from pickcell.records.store import take_in

_LARGEST_BATCH = 20_000


@dataclass(frozen=True)
class Search:
    barcode: str | None = None
    """How a barcode starts."""
    id: str | None = None
    outcome: str | None = None
    since: float = -math.inf
    until: float = math.inf
    set_aside: bool = False
    with_images: bool = False


def open_records(path: Path) -> sqlite3.Connection:
    """The database, or that of a journal. A journal that has none is read into memory."""
    if not path.is_file():
        raise ConfigError(f"{path}: there is no such file")
    if path.suffix != ".jsonl":
        return connect(database_of(path) if database_of(path).is_file() else path)
    if database_of(path).is_file():
        return connect(database_of(path))
    take_in(database := connect(None, create=True), path)
    return database


def moment(text: str | None, *, end: bool = False) -> float:
    """A local time unless it names its zone. With `end`, a day alone includes that day."""
    if not (text := (text or "").strip().upper()):
        return math.inf if end else -math.inf
    try:
        return (datetime.fromisoformat(text) + timedelta(days=end and len(text) <= 10)).timestamp()
    except (ValueError, OverflowError):
        raise ConfigError(f"'{text}' is no time: write it as 2026-03-31 or 2026-03-31T06:00") from None


def find(database: sqlite3.Connection, search: Search, *, newest_first: bool = True) -> Iterator[Json]:
    """The finished records."""
    start = (search.barcode or "").encode(errors="replace")
    conditions = {
        "number IN (SELECT item FROM codes WHERE text >= CAST(:start AS TEXT) AND text < CAST(:end AS TEXT))": start,
        "id = :id": search.id,
        "outcome = :outcome": search.outcome,
        "number IN (SELECT item FROM outbox WHERE refusal IS NOT NULL)": search.set_aside,
        "number IN (SELECT item FROM images)": search.with_images,
        "number IN (SELECT number FROM items WHERE time >= :since AND time < :until)": (
            math.isfinite(search.since) or math.isfinite(search.until)
        ),
    }
    query = f"""SELECT number, record, refusal FROM items LEFT JOIN outbox ON item = number
        WHERE +outcome IS NOT NULL AND {" AND ".join([*(part for part, used in conditions.items() if used), "1"])}
        AND number {"<" if newest_first else ">"} :last ORDER BY number {"DESC" if newest_first else ""} LIMIT :batch"""
    values: Json = vars(search) | {"start": start, "end": start + b"\xff", "last": 2**62 * newest_first, "batch": 100}
    while True:
        rows = database.execute(query, values).fetchall()
        for _, record, refusal in rows:
            yield json.loads(record) | ({"set_aside": refusal} if refusal else {})
        if len(rows) < values["batch"]:
            return
        values |= {"last": rows[-1][0], "batch": min(10 * len(rows), _LARGEST_BATCH)}


def last_photographed(database: sqlite3.Connection) -> Json | None:
    """It may still be on its way."""
    row = database.execute("SELECT record FROM items WHERE number = (SELECT max(item) FROM images)").fetchone()
    return row and json.loads(row[0])


def photos_of(database: sqlite3.Connection, item_id: str) -> dict[str, Photo]:
    query = "SELECT view, format, data FROM images JOIN items ON number = item WHERE id = ?"
    return {view: Photo(kind, data) for view, kind, data in database.execute(query, (item_id,)).fetchall()}


def rates(database: sqlite3.Connection, now: float) -> Json:
    """Of the last hour."""
    items, done, read, rejected = database.execute(
        """SELECT count(*), total(outcome IN ('placed', 'rejected')), total(read), total(outcome = 'rejected')
        FROM items INDEXED BY items_by_time WHERE time > ? AND outcome IS NOT NULL""",
        (now - 3600,),
    ).fetchone()
    shares = {"read_rate": read / items if items else None, "reject_rate": rejected / items if items else None}
    return {"items_per_hour": int(done), **shares}
