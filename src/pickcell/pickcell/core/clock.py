"""The clock by which the cell measures its time-outs: `time.monotonic`, or a simulator's time."""

import threading
from collections.abc import Callable
from datetime import UTC, datetime

Clock = Callable[[], float]
"""Seconds since any fixed moment."""
_POLL_S = 0.05


def wait_for(changed: threading.Condition, predicate: Callable[[], object], timeout_s: float, clock: Clock) -> bool:
    """Like `Condition.wait_for`, with the time-out on this clock."""
    deadline = clock() + timeout_s
    while not predicate():
        if clock() > deadline:
            return False
        changed.wait(_POLL_S)
    return True


def utc_time() -> str:
    """Now, as a record states it."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")
