"""Puts the records that were set aside back into the outbox."""

import sqlite3
from contextlib import closing

from pickcell.core.errors import ConfigError
from pickcell.records.database import explained, open_for_writing, reading
from pickcell.records.files import RecordFiles, claim, is_claimed
from pickcell.records.search import backlog


def resend(files: RecordFiles) -> int:
    """From any process: a running cell is asked to do it. Returns how many records that concerns."""
    with reading(files.database) as database:
        count = backlog(database).set_aside
    if is_claimed(files.writer_lock):
        try:
            files.resend_request.touch()
        except OSError as error:
            raise ConfigError(f"{files.resend_request}: {error.strerror}") from None
        return count
    with claim(files.writer_lock), closing(open_for_writing(files.database)) as database:
        with explained(files.database), database:
            release_set_aside(database)
        return count


def release_set_aside(database: sqlite3.Connection) -> None:
    database.execute("UPDATE outbox SET (refusal, due, conflicts) = (NULL, 0, 0) WHERE refusal IS NOT NULL")
