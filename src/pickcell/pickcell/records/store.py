"""Stores each item when it is first heard of, before the arm moves, and at its outcome."""

import fcntl
import json
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from pickcell.config.services import Storage
from pickcell.core.errors import ConfigError, StorageError
from pickcell.core.photo import Photo
from pickcell.core.record import Json
from pickcell.records import journal
from pickcell.records.database import connect, database_of, journal_of

_PRUNED_AT_ONCE = 20


@dataclass(frozen=True)
class Entry:
    stamp_ns: int
    moving: bool
    record: Json


class RecordStore:
    """The one writer of a records file. It may be used from several threads."""

    def __init__(self, records: Path, storage: Storage, *, hand_off: bool) -> None:
        self._journal, self._storage, self._hand_off = journal_of(records), storage, hand_off
        try:
            self._journal.open("a").close()
            self._claim = records.with_suffix(".lock").open("a")
            fcntl.flock(self._claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConfigError(f"{records}: another cell is writing these records") from None
        except OSError as error:
            raise ConfigError(f"{error.filename}: {error.strerror}") from None
        self._database, self._turn = connect(database_of(records), create=True), threading.Lock()
        self._image_bytes = self._database.execute("SELECT total(length(data)) FROM images").fetchone()[0]
        with self._writing() as database:
            if not database.execute("SELECT 1 FROM items").fetchone():
                take_in(database, self._journal)

    def close(self) -> None:
        self._database.close()
        self._claim.close()

    def find(self, capture_id: str) -> Entry | None:
        return next(iter(self._entries("id = ? OR retry_id = ?", capture_id, capture_id)), None)

    def unfinished(self) -> list[Entry]:
        return self._entries("outcome IS NULL")

    def fact(self, name: str) -> Any:
        with self._turn:
            row = self._database.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return row and json.loads(row[0])

    def note(self, **facts: object) -> None:
        with self._writing() as database:
            _note(database, facts)

    def note_retry(self, item_id: str, capture_id: str) -> None:
        with self._writing() as database:
            database.execute("UPDATE items SET retry_id = ? WHERE id = ?", (capture_id, item_id))

    def store(self, entry: Entry, photos: Mapping[str, Photo], **facts: object) -> None:
        """All or nothing. A record with an outcome is final, and goes into the outbox."""
        with self._writing() as database:
            if (number := _put(database, entry)) is None:
                return
            added = self._replace_images(number, photos) if photos and self._storage.images_gb else 0
            if entry.record.get("outcome"):
                database.execute("INSERT INTO unjournaled VALUES (?)", (number,))
                if self._hand_off:
                    database.execute("INSERT INTO outbox (item) VALUES (?)", (number,))
            _note(database, facts)
            database.commit()
            self._image_bytes += added

    def tidy(self) -> None:
        """Brings the journal up to date, and deletes the oldest images that are beyond the limits."""
        with self._writing() as database:
            waiting = "SELECT item, record FROM unjournaled JOIN items ON number = item ORDER BY item"
            for number, record in database.execute(waiting).fetchall():
                journal.append(self._journal, record)
                database.execute("DELETE FROM unjournaled WHERE item = ?", (number,))
                database.commit()
            oldest = "SELECT item, time FROM images JOIN items ON number = item ORDER BY item LIMIT 1"
            for _ in range(_PRUNED_AT_ONCE):
                if not (row := database.execute(oldest).fetchone()):
                    break
                young = time.time() - row[1] < 86400 * self._storage.images_days
                if young and self._image_bytes <= 1e9 * self._storage.images_gb:
                    break
                added = self._replace_images(row[0], {})
                database.commit()
                self._image_bytes += added

    def lack_of_room(self) -> str | None:
        """The room that deleted images have left inside the database counts as free."""
        with self._writing() as database:
            (inside,) = database.execute(
                "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
            ).fetchone()
            free, reserve = shutil.disk_usage(self._journal.parent).free, 1e6 * self._storage.reserve_mb
        if free + min(inside, reserve / 2) < reserve:
            return f"the disk has {free / 1e6:.0f} MB free, and storage.reserve_mb is {reserve / 1e6:.0f}"
        return None

    def _replace_images(self, number: int, photos: Mapping[str, Photo]) -> float:
        """By how many bytes the images have grown."""
        database = self._database
        (before,) = database.execute("SELECT total(length(data)) FROM images WHERE item = ?", (number,)).fetchone()
        database.execute("DELETE FROM images WHERE item = ?", (number,))
        rows = [(number, view, photo.format, photo.data) for view, photo in photos.items()]
        database.executemany("INSERT INTO images VALUES (?, ?, ?, ?)", rows)
        return sum(len(photo.data) for photo in photos.values()) - before

    def _entries(self, condition: str, *values: str) -> list[Entry]:
        with self._turn:
            rows = self._database.execute(f"SELECT stamp_ns, moving, record FROM items WHERE {condition}", values)
            return [Entry(stamp, bool(moving), json.loads(record)) for stamp, moving, record in rows.fetchall()]

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._turn, self._database:
                yield self._database
        except (sqlite3.Error, OSError) as error:
            raise StorageError(f"the records cannot be written: {getattr(error, 'strerror', error)}") from None


def take_in(database: sqlite3.Connection, path: Path) -> None:
    """Adds the records of a journal that has no database."""
    for record in journal.read_journal(path):
        _put(database, Entry(0, False, record))


def _put(database: sqlite3.Connection, entry: Entry) -> int | None:
    """The item's number, or None if it has its outcome already."""
    record = entry.record
    texts = {code["text"] for code in record["barcodes"] if code["text"]}
    moment = datetime.fromisoformat(record["time"]).timestamp() if record.get("time") else 0
    rows = database.execute(
        """INSERT INTO items (id, stamp_ns, time, moving, outcome, read, record) VALUES (?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (id) DO UPDATE SET (moving, outcome, read, record) = (?4, ?5, ?6, ?7) WHERE outcome IS NULL
        RETURNING number""",
        (record["id"], entry.stamp_ns, moment, entry.moving, record.get("outcome"), bool(texts), json.dumps(record)),
    ).fetchall()
    if rows and record.get("outcome"):
        database.executemany("INSERT INTO codes VALUES (?, ?)", [(text, rows[0][0]) for text in texts])
    return rows[0][0] if rows else None


def _note(database: sqlite3.Connection, facts: Mapping[str, object]) -> None:
    rows = [(name, json.dumps(value)) for name, value in facts.items()]
    database.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", rows)
