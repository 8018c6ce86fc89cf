"""Plays a site around the running nodes, and injects faults."""

import json
import signal
import socket
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from pickcell.config.cell import load_cell
from pickcell.config.rig_file import save_rig
from pickcell.core.record import Json
from pickcell.records.database import reading
from pickcell.records.search import Search, find
from pickcell_msgs.msg import CellState
from pickcell_nodes import convert, topics
from pickcell_nodes.client import private_node
from pickcell_nodes.description import PARTS
from pickcell_nodes.readiness import Readiness
from pickcell_nodes.supervisor import Supervisor
from tests.support.stand import FakeRobot, recorded, write_cell
from tests.support.warehouse import Warehouse

KILLS = (*(f"kill {name}" for name in PARTS["both"]), "kill all in carry")
FAULTS = (
    *("silent camera", "lagging camera", "repeated frame", "frozen stage", "burst", "no plan", "controller aborts"),
    *("failed grip", "drop", "lock fails", "full bin", "stop"),
)
_PATIENCE_S = 120


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Shift:
    """Plays the site: its trigger, its cameras, its operator, and the launch file that starts a dead node again."""

    def __init__(self, node: Node, supervisor: Supervisor, out: Path, warehouse: Warehouse) -> None:
        rig, self._captures = recorded(6)
        save_rig(rig, out / "rig.yaml")
        (out / "sorting.yaml").write_text("{tools: {unknown: soft_suction}, routes: [{barcode: optional, bin: north}]}")
        settings = {"cameras": {"mode": "on_request"}, "handoff": {"url": warehouse.url}, "page": {"port": free_port()}}
        timeouts = {"frames_s": 1.5, "answers_s": 5, "feedback_s": 3, "grip_s": 0.3}
        file = write_cell(
            out, "cell.yaml", sorting="sorting.yaml", timeouts=timeouts, storage={"images_gb": 0.05}, **settings
        )
        self.cell, self.supervisor, self._node = load_cell(file), supervisor, node
        self._files: dict[str, Any] = {
            "cell": file,
            "rig": out / "rig.yaml",
            "records": out / "records.jsonl",
            "planner": "portable",
        }
        self.robot, self.state = FakeRobot(node, self.cell), CellState()
        self.told: dict[str, Json] = {}
        self.truth: dict[str, str] = {}
        self._shown, self._fault = self._captures[0], ""
        self._sent: list[tuple[str, Any]] = []
        self._cameras = {view: topic.publisher(node) for view, topic in topics.cameras(rig.cameras).items()}
        self._triggers, self._emptied = topics.TRIGGER.publisher(node), topics.EMPTIED.publisher(node)
        self._clients = {name: node.create_client(Trigger, name) for name in ("stop", "reset", "release")}
        topics.CAMERA_TRIGGER.subscribe(node, self._photograph)
        topics.OUTCOME.subscribe(node, lambda told: self.told.setdefault(told.capture_id, json.loads(told.record)))
        topics.STATE.subscribe(node, lambda state: setattr(self, "state", state))
        self._ready = Readiness(node, self._cameras)
        supervisor.start_nodes(node.get_namespace(), **self._files)
        self.wait(self._ready, "the nodes")

    def sort(self, name: str, capture: int, fault: str = "") -> Json:
        """One item, from its trigger until the cell is ready again."""
        self._shown, self._fault, self.robot.item = self._captures[capture], fault, "table"
        with self._injected(fault):
            extra = [f"{name}-early-{number}" for number in range(12 * (fault == "burst"))]
            self.wait(lambda: {name, *extra} <= self.told.keys(), f"{name}'s outcome", partial(self._ask, *extra, name))
        self.truth |= dict.fromkeys(extra, "none") | {name: self.robot.item}
        if fault:
            self._await_state()
        self._tend(empty=fault != "full bin")
        return self.told[name]

    def wait(self, condition: Callable[[], object], what: str, nudge: Callable[[], object] = int) -> None:
        started = nudged = time.monotonic()
        nudge()
        while not condition():
            if time.monotonic() > nudged + 1:
                nudged = time.monotonic()
                self._revive()
                nudge()
            if time.monotonic() > started + _PATIENCE_S:
                raise TimeoutError(f"waited in vain for {what}; the cell is {self.state.mode}: {self.state.reason}")
            time.sleep(0.01)

    def call(self, service: str) -> None:
        self._clients[service].call_async(Trigger.Request())

    def memory_mb(self) -> dict[str, float]:
        """Without what is shared."""
        ids = {name: process.pid for name, process in self.supervisor.processes.items()}
        ids["planner"] = int(Path(f"/proc/{ids['pick']}/task/{ids['pick']}/children").read_text().split()[0])
        texts = {name: Path(f"/proc/{number}/status").read_text() for name, number in ids.items()}
        return {name: round(int(text.partition("RssAnon:")[2].split()[0]) / 1024, 1) for name, text in texts.items()}

    @contextmanager
    def _injected(self, fault: str) -> Iterator[None]:
        robot, processes = self.robot, self.supervisor.processes
        robot.stuck, robot.slippery = fault == "controller aborts", fault == "failed grip"
        robot.jammed, posture = fault == "lock fails", robot.at
        in_carry: dict[str, Callable[[], object]] = {
            "drop": lambda: vars(robot).update(holding=False, item="floor"),
            "stop": partial(self.call, "stop"),
            "kill all in carry": self._kill_all,
        }
        robot.on_carry = in_carry.get(fault)
        if fault == "lock fails":
            robot.tool = ""
        elif fault == "no plan":
            robot.jog(np.radians([0, 20, 30, -140, -90, 0]))
        elif fault == "frozen stage":
            processes["classify"].send_signal(signal.SIGSTOP)
        yield
        processes["classify"].send_signal(signal.SIGCONT)
        robot.stuck, robot.slippery, robot.jammed, robot.on_carry = False, False, False, None
        if fault == "no plan":
            robot.jog(posture)
        if fault.startswith("kill"):
            self._revive()
            self._ready = Readiness(self._node, self._cameras)
            self.wait(self._ready, "the nodes to be back")

    def _kill_all(self) -> None:
        for process in self.supervisor.processes.values():
            process.kill()

    def _ask(self, *names: str) -> None:
        for name in [name for name in names if name not in self.told]:
            self._triggers.publish(String(data=name))

    def _photograph(self, request: String) -> None:
        """The items of a burst are gone before the cameras answer."""
        if "early" in request.data:
            return
        fault, before, self._sent = self._fault, dict(self._sent), []
        taken = self._node.get_clock().now().to_msg()
        for view, pixels in self._shown.items():
            (frame := convert.image_message(pixels)).header.stamp = taken
            self._sent.append((view, frame))
            if fault == "repeated frame" and view in before:
                self._cameras[view].publish(before[view])
            if fault == "lagging camera" and view == "rear" and view in before:
                self._cameras[view].publish(before[view])
            elif fault != "silent camera" or view != "front":
                self._cameras[view].publish(frame)
        if (victim := fault.removeprefix("kill ")) in self.supervisor.processes:
            self._fault = ""
            time.sleep(np.random.default_rng(list(request.data.encode())).uniform(0, 0.15))
            self.supervisor.processes[victim].kill()

    def _revive(self) -> None:
        dead = {name: status for name, process in self.supervisor.processes.items() if (status := process.poll())}
        if crashed := [name for name, status in dead.items() if status != -signal.SIGKILL]:
            raise RuntimeError(f"{', '.join(crashed)} ended by itself")
        self.supervisor.start_nodes(self._node.get_namespace(), list(dead), **self._files)

    def _await_state(self) -> None:
        for _ in range(2):
            before = self.state
            self.wait(lambda before=before: self.state is not before, "the state")  # type: ignore[misc]

    def _tend(self, *, empty: bool) -> None:
        def nudge() -> None:
            if self.state.mode in ("stopped", "fault"):
                self.call("release" if self.robot.holding else "reset")

        self.wait(lambda: self.state.mode == "ready", "the cell to be ready", nudge)
        for name in self.state.full_bins if empty else ():
            self._emptied.publish(String(data=name))
        self.wait(lambda: not (empty and self.state.full_bins), "the bins to be empty")


@contextmanager
def shift(out: Path) -> Iterator[tuple[Shift, Warehouse]]:
    warehouse = Warehouse()
    with private_node("site") as node, Supervisor(out / "logs") as supervisor:
        try:
            yield Shift(node, supervisor, out, warehouse), warehouse
        finally:
            warehouse.stop()


def audit(site: Shift, warehouse: Warehouse, out: Path) -> list[str]:
    """What is wrong with the shift's records."""
    site.wait(lambda: warehouse.received.keys() >= site.truth.keys(), "the outbox to drain")
    with reading(out / "records.db") as database:
        stored = list(find(database, Search()))
        (rows,) = database.execute("SELECT count(*) FROM items").fetchone()
    journal = [json.loads(line) for line in (out / "records.jsonl").read_text().splitlines()]
    wrong = [f"{rows} rows for {len(site.truth)} items"] * (rows != len(site.truth))
    for place, records in (("database", stored), ("journal", journal)):
        wrong += [f"the {place} lacks or repeats items"] * (
            Counter(r["id"] for r in records) != Counter(set(site.truth))
        )
    lines = {record["id"]: record for record in journal}
    for record in stored:
        name, lies = record["id"], site.truth.get(record["id"])
        if any(copy != record for copy in (lines.get(name), site.told.get(name), *warehouse.received[name])):
            wrong.append(f"{name} is not the same everywhere")
        if record["outcome"] != "fault" and lies not in ([record["bin"]] if record["bin"] else ["table", "none"]):
            wrong.append(f"{name} is {record['outcome']} ({record['bin']}), but lies in: {lies}")
    return wrong
