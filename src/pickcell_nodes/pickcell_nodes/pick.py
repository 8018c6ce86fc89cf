"""Joins the stages' answers, moves the item, and gives each capture its one outcome."""

import json
import time
import traceback
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from rclpy.node import Node
from std_msgs.msg import String

from pickcell.errors import ConfigError
from pickcell.picking.cell import load_cell
from pickcell.picking.join import Capture, Join
from pickcell.picking.picker import Picker
from pickcell.picking.routing import Fate, Outcome
from pickcell_msgs import msg
from pickcell_nodes import convert, topics
from pickcell_nodes.hardware import Controller, TopicTool
from pickcell_nodes.planner import PortablePlanner
from pickcell_nodes.runner import Step, path_parameter, run_node

# For each stage: its topic, the field of the inspection that it fills, and the conversion.
_RESULTS = {
    "size": (topics.SIZE, "measurement", convert.measurement_of),
    "barcode": (topics.BARCODES, "barcodes", convert.barcodes_of),
    "classify": (topics.GOODS, "goods", convert.goods_of),
}


class Picking:
    """The arm is driven from a second thread; everything else happens in the node's own."""

    def __init__(self, node: Node) -> None:
        cell, self._records = load_cell(path_parameter(node, "cell")), path_parameter(node, "records")
        try:
            self._records.open("a").close()
        except OSError as error:
            raise ConfigError(f"{self._records}: {error.strerror}") from None
        self._log, self._join = node.get_logger(), Join(cell.timeouts.answers_s)
        self._cell = cell
        self._controller = Controller(node, list(cell.robot.home_deg), cell.timeouts.feedback_s)
        self._tool = TopicTool(node, cell.timeouts.feedback_s)
        self._picker = Picker(cell, PortablePlanner(cell.robot, self._controller), self._tool)
        self._arm = ThreadPoolExecutor(1)
        self._moving: tuple[Capture, Future[Fate]] | None = None
        self._missed: tuple[Capture, Fate, float] | None = None
        self._emptied: set[str] = set()
        self._outcomes, self._recaptures = topics.OUTCOME.publisher(node), topics.RECAPTURE.publisher(node)
        topics.EMPTIED.subscribe(node, self._on_emptied)
        topics.CAPTURE.subscribe(node, self._hear)
        for stage, (topic, _, _) in _RESULTS.items():
            topic.subscribe(node, partial(self._on_result, stage))
        node.create_timer(0.05, self._advance)

    def shut_down(self) -> None:
        self._controller.stop()
        self._tool.abandon()
        self._arm.shutdown()
        self._collect()
        self._give_up_retry()
        for capture in self._join.close(time.monotonic(), everything=True):
            self._report(capture, Fate(Outcome.LEFT, reason="the cell was shut down"))

    def _hear(self, answer: msg.Answer) -> Capture | None:
        taken = convert.nanoseconds(answer.stamp)
        return self._join.hear(answer.capture_id, taken, time.monotonic(), arm_busy=self._moving is not None)

    def _on_result(self, stage: str, message: Any) -> None:
        capture = self._hear(message.answer)
        if capture and stage not in capture.answers:
            capture.answers[stage] = convert.refusal_of(message.answer)
            capture.inspection.seconds[stage] = message.answer.elapsed
            capture.inspection.hashes.update(entry.split("=") for entry in message.answer.hashes)
            if not capture.answers[stage]:
                _, field, conversion = _RESULTS[stage]
                setattr(capture.inspection, field, conversion(message))
            self._advance()

    def _on_emptied(self, name: String) -> None:
        if name.data.lower() in self._cell.bins:
            self._emptied.add(name.data.lower())
        else:
            self._log.error(f"there is no bin {name.data!r} to have been emptied")

    def _advance(self) -> None:
        self._collect()
        while self._emptied and not self._moving:
            self._picker.bins.empty(self._emptied.pop())
        if self._missed and time.monotonic() > self._missed[2]:
            self._give_up_retry()
        for capture in self._join.close(time.monotonic()):
            capture.inspection.settle(self._cell.sorting, self._cell.rack or None)
            if self._missed and not capture.stale:
                capture.inspection.id, capture.retried, self._missed = self._missed[0].inspection.id, True, None
            if capture.stale or self._moving:
                self._report(capture, Fate(Outcome.LEFT, reason="it was captured while another item was in hand"))
            else:
                self._moving = capture, self._arm.submit(self._picker.sort, capture.inspection)

    def _collect(self) -> None:
        if not self._moving or not self._moving[1].done():
            return
        (capture, future), self._moving = self._moving, None
        if error := future.exception():
            self._log.error("".join(traceback.format_exception(error)))
            self._picker.halt(f"picking failed: {error!r}")
        fate = Fate(Outcome.FAULT, reason=self._picker.fault) if error else future.result()
        if fate.missed and not capture.retried and not self._picker.fault and self._recaptures.get_subscription_count():
            self._missed = (
                capture,
                fate,
                time.monotonic() + self._cell.timeouts.frames_s + self._cell.timeouts.answers_s,
            )
            self._recaptures.publish(String(data=capture.inspection.id))
        else:
            self._report(capture, fate)

    def _give_up_retry(self) -> None:
        if self._missed:
            (capture, fate, _), self._missed = self._missed, None
            self._report(capture, fate)

    def _report(self, capture: Capture, fate: Fate) -> None:
        record = json.dumps(capture.inspection.record(self._cell.sorting.billing) | fate.fields())
        with self._records.open("a") as file:
            file.write(record + "\n")
        self._log.info(f"{capture.inspection.id} {fate.outcome}: {fate.reason or fate.bin}")
        outcome = msg.Outcome(capture_id=capture.inspection.id, stamp=convert.stamp(capture.stamp_ns), record=record)
        outcome.outcome, outcome.bin = getattr(msg.Outcome, fate.outcome.name), fate.bin or ""
        outcome.full_bins = sorted(self._picker.bins.full.copy() - self._emptied)
        self._outcomes.publish(outcome)


def set_up(node: Node) -> Step:
    return Picking(node).shut_down


def main() -> None:
    run_node("pick", set_up)
