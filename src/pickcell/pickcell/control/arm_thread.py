"""Runs the arm's long jobs in a thread, and brings their news back to the controller's."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import TypeVar

from pickcell.core.codes import OutcomeCode
from pickcell.core.errors import ManipulationError

_Result = TypeVar("_Result")
_log = logging.getLogger(__name__)


class ArmThread:
    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._pool = ThreadPoolExecutor(1)
        self._news: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def start(self, job: Callable[[], _Result], done: Callable[[_Result | ManipulationError], None]) -> None:
        """`done` gets the job's result or its error, in the controller's thread."""

        def work() -> None:
            result: _Result | ManipulationError
            try:
                result = job()
            except ManipulationError as error:
                result = error
            except Exception as error:  # Even a bug must not cost an item its outcome.
                _log.exception("a job of the arm has failed")
                result = ManipulationError(f"picking failed: {error!r}", OutcomeCode.INTERNAL_ERROR)
            self.post(partial(done, result))

        self._pool.submit(work)

    def post(self, handler: Callable[[], None]) -> None:
        """From any thread."""
        self._news.put(handler)
        self._wake()

    def deliver(self) -> None:
        """Calls what has been posted, in its order."""
        while not self._news.empty():
            self._news.get()()

    def join(self) -> None:
        self._pool.shutdown()
