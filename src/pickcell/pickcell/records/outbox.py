"""Posts the finished records to the warehouse system, each until it is accepted or refused."""

import http.client
import random
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from urllib.parse import quote, urlsplit

from pickcell.config.services import Handoff, read_secret
from pickcell.core.record import Json

_LONGEST_BACK_OFF_S, _LONGEST_RETRY_AFTER_S, _IDLE_S = 60, 3600, 0.5
_NOT_THE_RECORDS_FAULT = (401, 403, 404, 405, 407, 408, 409, 421, 423, 425, 429)


@dataclass(frozen=True)
class _Reply:
    status: int
    text: str
    retry_after: str = ""


class Outbox:
    def __init__(self, database: sqlite3.Connection, handoff: Handoff) -> None:
        self._database, self._handoff, self._secret = database, handoff, read_secret(handoff.secret_file)
        self._failures = 0
        self.trouble: str | None = None

    def send_next(self, now: float) -> float:
        """Posts one record if one is due. Returns how many seconds to wait before the next call."""
        # A due time far ahead was written before the clock was set back.
        row = self._database.execute(
            """SELECT item, attempts, id, record FROM outbox JOIN items ON number = item
            WHERE refusal IS NULL AND (due <= ? OR due > ?) ORDER BY due, item LIMIT 1""",
            (now, now + 2 * _LONGEST_BACK_OFF_S),
        ).fetchone()
        if not row:
            return _IDLE_S
        number, attempts, item_id, record = row
        reply = self._post(item_id, record)
        with self._database as database:
            if 200 <= reply.status < 300:
                database.execute("DELETE FROM outbox WHERE item = ?", (number,))
            elif 400 <= reply.status < 500 and reply.status not in _NOT_THE_RECORDS_FAULT:
                database.execute("UPDATE outbox SET refusal = ? WHERE item = ?", (reply.text, number))
            else:
                # It goes to the back, so that a record on which the server crashes blocks no other.
                due = now + _back_off(attempts)
                database.execute("UPDATE outbox SET attempts = attempts + 1, due = ? WHERE item = ?", (due, number))
                self._failures, self.trouble = self._failures + 1, reply.text
                return max(_back_off(self._failures - 1), _retry_after(reply.retry_after, now))
        self._failures, self.trouble = 0, None
        return 0

    def _post(self, item_id: str, record: str) -> _Reply:
        """Redirects are not followed, so the secret goes to the configured host alone."""
        url = urlsplit(self._handoff.url)
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        headers = {"Content-Type": "application/json", "Idempotency-Key": quote(item_id, safe="")}
        if self._secret:
            headers["Authorization"] = f"Bearer {self._secret}"
        try:
            with closing(kind(url.netloc, timeout=self._handoff.timeout_s)) as connection:
                target = (url.path or "/") + (f"?{url.query}" if url.query else "")
                connection.request("POST", target, record.encode(), headers)
                response = connection.getresponse()
                body = response.read1(20_000).decode(errors="replace") if response.status >= 300 else ""
        except OSError as error:
            return _Reply(0, f"no answer: {error.strerror or error}")
        except (http.client.HTTPException, UnicodeError) as error:
            return _Reply(0, f"no answer: {type(error).__name__}")
        if self._secret:
            body = body.replace(self._secret, "(the secret)")
        text = f"HTTP {response.status} {' '.join(body.split())[:200]}".strip()
        return _Reply(response.status, text, response.getheader("Retry-After", ""))


def backlog(database: sqlite3.Connection) -> Json:
    total, set_aside = database.execute("SELECT count(*), count(refusal) FROM outbox").fetchone()
    return {"waiting": total - set_aside, "set_aside": set_aside}


def send_again(database: sqlite3.Connection) -> int:
    """Puts what was set aside back in line, and returns how many that were."""
    with database:
        return database.execute("UPDATE outbox SET (refusal, due) = (NULL, 0) WHERE refusal IS NOT NULL").rowcount


def _back_off(failures: int) -> float:
    return min(0.5 * 2 ** min(failures, 10), _LONGEST_BACK_OFF_S) * random.uniform(0.5, 1)


def _retry_after(header: str, now: float) -> float:
    with suppress(ValueError, OverflowError):
        seconds = int(header) if header.strip().isdigit() else parsedate_to_datetime(header).timestamp() - now
        return min(seconds, _LONGEST_RETRY_AFTER_S)
    return 0
