"""Serves the operator page, posts the records, reports the cell's health, and feeds RViz. It never holds up sorting."""

import sqlite3
import threading
import time
from contextlib import ExitStack

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from pickcell.config.rig_file import load_rig
from pickcell.config.services import Handoff, read_secret
from pickcell.core.codes import Reason
from pickcell.core.errors import ConfigError
from pickcell.core.record import Json
from pickcell.records.database import database_of, reading
from pickcell.records.outbox import Outbox, backlog
from pickcell.web.gallery import Gallery
from pickcell.web.server import COMMANDS, PageServer
from pickcell_msgs.msg import CellState, Size
from pickcell_nodes import convert, topics
from pickcell_nodes.description import STAGES
from pickcell_nodes.overlays import CellOverlay
from pickcell_nodes.runner import cell_parameter, path_parameter, run_node

_SILENT_S, _ANSWER_S = 4, 3


class Monitor:
    def __init__(self, node: Node, stack: ExitStack) -> None:
        self._node, self._stack, self._cell = node, stack, cell_parameter(node)
        self._database, self._token = database_of(path_parameter(node, "records")), self._cell.page.token()
        self._gallery = Gallery(self._database, load_rig(path_parameter(node, "rig")))
        self._overlay, self._page = CellOverlay(node, self._cell, self._gallery), False
        self._state, self._heard = CellState(), dict.fromkeys((*STAGES, "state"), -float("inf"))
        self._cameras: list[str] = []
        self._problems: dict[str, str | None] = {"page": None, "hand-off": None, "drift": None}
        self._clients = {name: node.create_client(Trigger, name) for name in COMMANDS}
        self._emptied, self._health = topics.EMPTIED.publisher(node), topics.DIAGNOSTICS.publisher(node)
        topics.STATE.subscribe(node, self._on_state)
        topics.READY.subscribe(node, lambda name: self._heard.update({name.data: time.monotonic()}))
        topics.CAMERA_HEALTH.subscribe(node, self._on_cameras)
        topics.SIZE.subscribe(node, self._on_size)
        if handoff := self._cell.handoff:
            read_secret(handoff.secret_file)
            threading.Thread(target=self._hand_off, args=[handoff], daemon=True).start()
        node.create_timer(0.5, self._tick)

    def state(self) -> Json:
        state, heard = self._state, time.monotonic() - self._heard["state"] < _SILENT_S
        bins = [
            {"name": name, "items": items, "full": name in state.full_bins}
            for name, items in zip(state.bins, state.bin_items, strict=True)
        ]
        shown = {"mode": state.mode, "reason": state.reason, "advice": state.advice, "tool": state.tool, "bins": bins}
        if not heard:
            shown |= {"mode": "offline", "reason": "the pick node is not running", "advice": "Wait for it to start."}
        return shown | {"problems": [*self._cameras, *filter(None, [self._silent(), self._problems["hand-off"]])]}

    def command(self, name: str) -> str | None:
        done, reply = threading.Event(), self._clients[name].call_async(Trigger.Request())
        reply.add_done_callback(lambda _: done.set())
        if not done.wait(_ANSWER_S) and not reply.done():
            self._clients[name].remove_pending_request(reply)
            return "the cell does not answer"
        return reply.result().message or None

    def emptied(self, name: str) -> str | None:
        if name not in self._cell.bins:
            return "there is no such bin"
        self._emptied.publish(String(data=name))
        return None

    def _on_state(self, state: CellState) -> None:
        self._state, self._heard["state"] = state, time.monotonic()

    def _on_size(self, size: Size) -> None:
        if size.answer.reason_code == Reason.CAMERA_MOVED:
            self._problems["drift"] = size.answer.reason
        elif not convert.refusal_of(size.answer):
            drifts = convert.measurement_of(size).drift_deg.items()
            corrected = [f"the {name} camera has drifted by {angle:.2f}°, which is corrected" for name, angle in drifts]
            self._problems["drift"] = "; ".join(corrected) or None

    def _on_cameras(self, report: DiagnosticArray) -> None:
        self._cameras = [status.message for status in report.status if status.level != DiagnosticStatus.OK]

    def _silent(self) -> str | None:
        silent = [name for name in STAGES if time.monotonic() - self._heard[name] > _SILENT_S]
        return f"these nodes are not ready: {', '.join(silent)}" if silent else None

    def _tick(self) -> None:
        if not self._page:
            self._serve()
        state = self.state()
        halted = f"{state['mode']}: {state['reason']}" if state["reason"] else None
        full = f"full: {', '.join(self._state.full_bins)}" if self._state.full_bins else None
        problems = {"state": halted, "nodes": self._silent(), "bins": full} | self._problems
        warnings = ["bins", "page", "hand-off", "drift", *["state"] * (state["mode"] == "paused")]
        self._health.publish(convert.diagnostics(self._node, problems, warnings))
        self._overlay.publish(self._state.tool or None)

    def _serve(self) -> None:
        """Another cell may have the port."""
        page = self._cell.page
        try:
            self._stack.enter_context(PageServer(page, self._token, self, self._gallery))
        except OSError as error:
            problem = f"the page cannot listen on {page.address}:{page.port}: {error.strerror}"
            if problem != self._problems["page"]:
                self._node.get_logger().error(problem)
            self._problems["page"] = problem
        else:
            self._page, self._problems["page"] = True, None
            self._node.get_logger().info(f"the operator page is at http://{page.address}:{page.port}")

    def _hand_off(self, handoff: Handoff) -> None:
        while True:
            try:
                with reading(self._database) as database:
                    self._post_all(Outbox(database, handoff), database)
            except (ConfigError, sqlite3.Error) as error:
                self._problems["hand-off"] = f"no record is being sent: {error}"
                time.sleep(1)

    def _post_all(self, outbox: Outbox, database: sqlite3.Connection) -> None:
        while True:
            if wait_s := outbox.send_next(time.time()):
                left = backlog(database)
                failing = outbox.trouble and f"{left['waiting']} records wait to be sent ({outbox.trouble})"
                refused = f"the warehouse system has refused {left['set_aside']} records" if left["set_aside"] else None
                self._problems["hand-off"] = failing or refused
                time.sleep(wait_s)


def main() -> None:
    run_node("monitor", Monitor)
