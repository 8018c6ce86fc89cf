"""Opens the SQLite file that holds the records."""

import sqlite3
from contextlib import closing
from pathlib import Path

from pickcell.core.errors import ConfigError, StorageError

_APPLICATION = 0x7069636B
# Each entry takes a database from one version to the next. Entries that have been released never change.
_MIGRATIONS = (
    """
    CREATE TABLE items (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, retry_id TEXT, stamp_ns INTEGER NOT NULL DEFAULT 0,
        time REAL NOT NULL, moving INTEGER NOT NULL DEFAULT 0, outcome TEXT, read INTEGER, record TEXT NOT NULL
    );
    CREATE INDEX items_by_retry ON items (retry_id) WHERE retry_id IS NOT NULL;
    CREATE INDEX items_by_time ON items (time, outcome, read);
    CREATE INDEX items_by_outcome ON items (outcome);
    CREATE TABLE codes (text TEXT NOT NULL, item INTEGER NOT NULL, PRIMARY KEY (text, item)) WITHOUT ROWID;
    CREATE TABLE images (item INTEGER NOT NULL, view TEXT NOT NULL, format TEXT NOT NULL, data BLOB NOT NULL);
    CREATE UNIQUE INDEX images_by_item ON images (item, view);
    CREATE TABLE unjournaled (item INTEGER PRIMARY KEY);
    CREATE TABLE outbox (
        item INTEGER PRIMARY KEY, attempts INTEGER NOT NULL DEFAULT 0, due REAL NOT NULL DEFAULT 0, refusal TEXT
    );
    CREATE INDEX outbox_by_turn ON outbox (refusal, due);
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    """,
)
VERSION = len(_MIGRATIONS)


def database_of(records: Path) -> Path:
    return records.with_suffix(".db")


def journal_of(records: Path) -> Path:
    return records.with_suffix(".jsonl") if records.suffix == ".db" else records


def connect(path: Path | None, *, create: bool = False) -> sqlite3.Connection:
    """Each commit is on the disk when it returns. None makes a database in memory."""
    address = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}" if path else ":memory:"
    try:
        database = sqlite3.connect(address, uri=True, timeout=10, check_same_thread=False)
    except sqlite3.Error as error:
        raise ConfigError(f"{path}: {error}") from None
    try:
        _bring_up_to_date(database, create=create)
    except sqlite3.Error as error:
        database.close()
        passing = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY"))
        raise (StorageError if passing else ConfigError)(f"{path}: {error}") from None
    return database


def reading(path: Path) -> "closing[sqlite3.Connection]":
    return closing(connect(path))


def _bring_up_to_date(database: sqlite3.Connection, *, create: bool) -> None:
    version, application, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if application != _APPLICATION and (tables or not create):
        raise sqlite3.DatabaseError("this database does not hold pickcell's records")
    if version > VERSION:
        raise sqlite3.DatabaseError(f"its version is {version}, and this pickcell reads up to {VERSION}: upgrade it")
    if create:
        database.execute("PRAGMA journal_mode = WAL")
    database.execute("PRAGMA synchronous = FULL")
    for number, script in enumerate(_MIGRATIONS[version:], version + 1):
        marks = f"PRAGMA user_version = {number}; PRAGMA application_id = {_APPLICATION};"
        database.executescript(f"BEGIN IMMEDIATE; {script} {marks} COMMIT;")
