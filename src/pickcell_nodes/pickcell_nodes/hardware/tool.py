"""A tool and a changer that report their state all the time."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Bool, Float64

from pickcell.config.cell import Cell
from pickcell.core.errors import MotionError
from pickcell_nodes import topics

GRIP, NAME = "its grip", "its name"
_LEAST_REPORTS = 25


class ReportingTool(ABC):
    def __init__(self, cell: Cell) -> None:
        self._timeouts, self._changed, self._stopped = cell.timeouts, threading.Condition(), False
        self._reports: dict[str, tuple[float, Any]] = {}

    @abstractmethod
    def _set_grip(self, closed: bool) -> None: ...

    @abstractmethod
    def _set_lock(self, locked: bool) -> None: ...

    @abstractmethod
    def _set_opening(self, opening: float) -> None: ...

    def grip(self) -> bool:
        return self._obeys(self._set_grip, GRIP, True)

    def open(self) -> bool:
        return self._obeys(self._set_grip, GRIP, False)

    def holding(self) -> bool:
        return self._report(GRIP, time.monotonic() - self._timeouts.feedback_s)

    def mounted(self) -> str | None:
        return self._report(NAME, time.monotonic() - self._timeouts.feedback_s) or None

    def last_mounted(self) -> str | None:
        """For display. It does not wait."""
        return self._reports.get(NAME, (0, ""))[1] or None

    def couple(self, tool: str | None) -> bool:
        return self._obeys(self._set_lock, NAME, tool or "")

    def spread(self, opening: float) -> None:
        if not self._stopped:
            self._set_opening(float(opening))

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def resume(self) -> None:
        self._stopped = False

    def _obeys(self, command: Callable[[bool], None], report: str, wanted: bool | str) -> bool:
        """It has `grip_s` and a number of reports to obey in, so that a slow simulator does not look like a failure."""
        if not self._stopped:
            command(bool(wanted))
        due = time.monotonic() + self._timeouts.grip_s
        for number in count(1):
            if self._report(report, time.monotonic()) == wanted:
                return True
            if number >= _LEAST_REPORTS and time.monotonic() > due:
                break
        return False

    def _report(self, report: str, since: float) -> Any:
        def heard() -> bool:
            return self._stopped or (report in self._reports and self._reports[report][0] > since)

        with self._changed:
            if not self._changed.wait_for(heard, self._timeouts.feedback_s):
                raise MotionError(f"the tool does not report {report}")
            if self._stopped:
                raise MotionError("the arm was stopped")
            return self._reports[report][1]

    def _hear(self, report: str, value: bool | str) -> None:
        with self._changed:
            self._reports[report] = time.monotonic(), value
            self._changed.notify_all()


class TopicTool(ReportingTool):
    def __init__(self, node: Node, cell: Cell) -> None:
        super().__init__(cell)
        self._grip, self._lock, self._opening = (
            topic.publisher(node) for topic in (topics.GRIP, topics.LOCK, topics.OPENING)
        )
        topics.HOLDING.subscribe(node, partial(self._on_report, GRIP))
        topics.MOUNTED.subscribe(node, partial(self._on_report, NAME))

    def _on_report(self, report: str, message: Any) -> None:
        self._hear(report, message.data)

    def _set_grip(self, closed: bool) -> None:
        self._grip.publish(Bool(data=closed))

    def _set_lock(self, locked: bool) -> None:
        self._lock.publish(Bool(data=locked))

    def _set_opening(self, opening: float) -> None:
        self._opening.publish(Float64(data=opening))
