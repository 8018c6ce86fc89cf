"""Joins the stages' answers, moves the item, and gives each item its one outcome."""

import json
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from typing import Any, cast

from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from pickcell.config.cell import Cell
from pickcell.control.dispatcher import Dispatcher
from pickcell.core.errors import ConfigError
from pickcell.core.photo import Photo
from pickcell.core.record import Inspection
from pickcell.devices.arm import Arm
from pickcell.manipulation.executor import Executor
from pickcell.manipulation.planner import Planner
from pickcell.manipulation.trips import Trip
from pickcell.records.store import Entry, RecordStore
from pickcell_msgs import msg
from pickcell_nodes import convert, topics
from pickcell_nodes.client import spinning
from pickcell_nodes.hardware.arm import TopicController
from pickcell_nodes.hardware.tool import ReportingTool, TopicTool
from pickcell_nodes.overlays import TripOverlay
from pickcell_nodes.planners.process import PlannerProcess
from pickcell_nodes.planners.reach import check_reach
from pickcell_nodes.runner import cell_parameter, path_parameter, run_node

# For each stage: its topic, the field of the inspection that it fills, and the conversion.
_RESULTS = {
    "size": (topics.SIZE, "measurement", convert.measurement_of),
    "barcode": (topics.BARCODES, "barcodes", convert.barcodes_of),
    "classify": (topics.GOODS, "goods", convert.goods_of),
}
_STATE_PERIOD_S = 0.5


class Picking:
    """A second node, with a thread of its own, talks to the hardware and hears a stop, whatever this one waits for."""

    def __init__(self, node: Node, stack: ExitStack) -> None:
        cell, self._log = cell_parameter(node, with_master=True), node.get_logger()
        if summary := cell.sorting.master.summary:
            self._log.info(summary)
        ledger = RecordStore(path_parameter(node, "records"), cell.storage, hand_off=bool(cell.handoff))
        stack.callback(ledger.close)
        name = node.declare_parameter("planner", "moveit").value
        self._process = PlannerProcess(name, cell, node.get_namespace())
        stack.callback(self._process.close)
        check_reach(cell, planner := cast(Planner, self._process))
        self._log.info(f"planning with the {name} planner")

        hardware = Node("arm", start_parameter_services=False)
        arm, self._tool = _hardware(hardware, cell)
        self._cell, self._overlay = cell, TripOverlay(node, cell, planner)
        self._outcomes, self._recaptures = topics.OUTCOME.publisher(node), topics.RECAPTURE.publisher(node)
        self._stored, self._states = topics.CAPTURE_STORED.publisher(node), topics.STATE.publisher(node)
        self._published: tuple[msg.CellState | None, float] = None, 0.0
        self.wake = node.create_guard_condition(self._advance).trigger
        self._dispatcher = Dispatcher(cell, ledger, Executor(cell, planner, arm, self._tool), self, time.monotonic())
        _serve(hardware, "stop", lambda: self._dispatcher.stop(time.monotonic()))
        stack.enter_context(spinning(hardware))
        stack.callback(lambda: self._dispatcher.shut_down(time.monotonic()))

        _serve(node, "pause", partial(self._dispatcher.pause, True))
        _serve(node, "resume", partial(self._dispatcher.pause, False))
        _serve(node, "reset", lambda: self._dispatcher.reset(time.monotonic()))
        _serve(node, "release", lambda: self._dispatcher.reset(time.monotonic(), release=True))
        topics.EMPTIED.subscribe(node, self._on_emptied)
        topics.CAPTURE.subscribe(node, partial(self._on_capture, again=False))
        topics.CAPTURE_AGAIN.subscribe(node, partial(self._on_capture, again=True))
        topics.EVIDENCE.subscribe(node, partial(self._on_result, "images"))
        for stage, (topic, _, _) in _RESULTS.items():
            topic.subscribe(node, partial(self._on_result, stage))
        node.create_timer(0.1, self._advance)

    def tell(self, entry: Entry) -> None:
        record = entry.record
        self._log.info(f"{record['id']} {record['outcome']}: {record['outcome_reason'] or record['bin']}")
        outcome = msg.Outcome(capture_id=record["id"], stamp=convert.stamp(entry.stamp_ns), record=json.dumps(record))
        outcome.outcome, outcome.bin = getattr(msg.Outcome, record["outcome"].upper()), record["bin"] or ""
        outcome.full_bins = self._dispatcher.state().full_bins
        self._outcomes.publish(outcome)

    def recapture(self, item_id: str) -> bool:
        self._recaptures.publish(String(data=item_id))
        return bool(self._recaptures.get_subscription_count())

    def show(self, item: Inspection, trip: Trip) -> None:
        self._overlay.publish(item, trip)

    def complain(self, text: str) -> None:
        self._log.error(text)

    def _on_capture(self, answer: msg.Answer, *, again: bool) -> None:
        taken = convert.nanoseconds(answer.stamp)
        if self._dispatcher.announce(answer.capture_id, taken, time.monotonic(), again=again):
            self._stored.publish(String(data=answer.capture_id))
        self._advance()

    def _on_result(self, stage: str, message: Any) -> None:
        answer = message.answer
        capture = self._dispatcher.hear(answer.capture_id, convert.nanoseconds(answer.stamp), time.monotonic())
        if not capture or stage in capture.answers:
            return
        capture.answers[stage] = convert.refusal_of(answer)
        capture.inspection.seconds[stage] = answer.elapsed
        capture.inspection.hashes.update(entry.split("=") for entry in answer.hashes)
        if stage == "images":
            capture.photos = {
                topics.camera_of(image.header.frame_id): Photo(image.format, image.data.tobytes())
                for image in message.images
            }
        elif not capture.answers[stage]:
            _, field, conversion = _RESULTS[stage]
            setattr(capture.inspection, field, conversion(message))
        self._advance()

    def _on_emptied(self, name: String) -> None:
        if not self._dispatcher.emptied(name.data.lower()):
            self._log.error(f"there is no bin {name.data!r} to have been emptied")
        self._advance()

    def _advance(self) -> None:
        self._dispatcher.advance(now := time.monotonic())
        state = self._dispatcher.state()
        message = msg.CellState(mode=state.mode, reason=state.reason, advice=state.advice, full_bins=state.full_bins)
        message.can_take_item, message.newest_stamp = state.can_take_item, convert.stamp(state.newest_stamp_ns)
        message.bins, message.bin_items = list(state.bins), list(state.bins.values())
        message.tool = self._cell.robot.tool or self._tool.last_mounted() or ""
        if message != self._published[0] or now > self._published[1] + _STATE_PERIOD_S:
            self._published = message, now
            self._states.publish(message)
        if self._process.process.poll() is not None and state.mode != "sorting":
            sys.exit("the planner's process has ended")


def _hardware(node: Node, cell: Cell) -> tuple[Arm, ReportingTool]:
    if not cell.ur:
        return TopicController(node, cell), TopicTool(node, cell)
    if missing := [name for name in ("control_msgs", "ur_msgs") if not find_spec(name)]:
        raise ConfigError(f"{cell.path}: ur needs the ROS packages {' and '.join(missing)}, which are not installed")
    from pickcell_nodes.hardware.ur import UrController, UrTool

    return UrController(node, cell, cell.ur), UrTool(node, cell, cell.ur)


def _serve(node: Node, name: str, command: Callable[[], str | None]) -> None:
    """The command returns why it is refused."""

    def on_request(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.message = command() or ""
        response.success = not response.message
        return response

    node.create_service(Trigger, name, on_request)


def main() -> None:
    run_node("pick", Picking)
