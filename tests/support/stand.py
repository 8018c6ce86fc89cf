"""A stand for the real nodes: rendered frames, and an arm and a tool that only pretend."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, String
from trajectory_msgs.msg import JointTrajectory

from pickcell.config.cell import Cell
from pickcell.config.rig import Rig
from pickcell.core.arrays import Array, Image
from pickcell.core.cuboid import Cuboid
from pickcell_nodes import convert, topics
from pickcell_nodes.planners.portable import PortablePlanner
from pickcell_train.rendering import scenes

CONFIG = Path(__file__).parents[2] / "config"


def write_cell(folder: Path, shipped: str, **changes: Any) -> Path:
    """A shipped cell file with these keys replaced."""
    cell = yaml.safe_load((CONFIG / shipped).read_text())
    cell["robot"] |= {key: str(CONFIG / cell["robot"][key]) for key in ("urdf", "srdf", "joint_limits")}
    cell |= {"sorting": str(CONFIG / cell["sorting"])} | changes
    (path := folder / "cell.yaml").write_text(yaml.safe_dump(cell, sort_keys=False))
    return path


def recorded(count: int) -> tuple[Rig, list[dict[str, Image]]]:
    """One rig's photos of cartons, of which every third is too narrow for the tool that takes the others."""
    rng = np.random.default_rng(4)
    room, cameras = scenes.random_room(rng), scenes.random_cameras(rng, 480, 368)
    boxes = [
        Cuboid(*rng.uniform((-0.03, -0.03, -1, 0.2, 0.14, 0.1), (0.03, 0.03, 1, 0.26, 0.18, 0.15)))
        for _ in range(count)
    ]
    boxes[2::3] = [Cuboid(box.x, box.y, box.yaw, 0.36, 0.07, box.height) for box in boxes[2::3]]
    empty, *shown = (
        {view: scenes.photograph(rng, room, items, camera)[0] for view, camera in cameras.items()}
        for items in [[], *([scenes.make_item(rng, box)] for box in boxes)]
    )
    return Rig(cameras, empty), shown


class FakeRobot:
    """Jumps to the end of each trajectory, or with `real_time` follows it. It keeps the truth of where the item is."""

    def __init__(self, node: Node, cell: Cell) -> None:
        self._cell, self._pose = cell, PortablePlanner(cell).tool_pose
        self.names, self.at = list(cell.robot.home_deg), cell.robot.home
        self.speed: Array = 0 * self.at
        self.trajectories: list[JointTrajectory] = []
        self.real_time = self.stuck = self.slippery = self.jammed = self.holding = False
        self.tool, self.item, self.tick_s = "", "table", 0.25
        self.on_carry: Callable[[], object] | None = None
        """Is called in place of the next move with an item."""
        self._clock_s, self._move = 0.0, (0.0, np.zeros(1), self.at[None], self.speed[None])
        self._connect(node)
        self._joints = topics.JOINT_STATES.publisher(node)
        node.create_timer(0.05, self.report)

    def _connect(self, node: Node) -> None:
        self._grip, self._mounted = topics.HOLDING.publisher(node), topics.MOUNTED.publisher(node)
        topics.TRAJECTORY.subscribe(node, self.follow)
        topics.GRIP.subscribe(node, lambda command: self.set_grip(command.data))
        topics.LOCK.subscribe(node, lambda command: self.set_lock(command.data))

    def _report_tool(self) -> None:
        self._grip.publish(Bool(data=self.holding))
        self._mounted.publish(String(data=self.tool))

    def follow(self, trajectory: JointTrajectory) -> None:
        self.trajectories.append(trajectory)
        if self.holding and (event := self.on_carry):
            self.on_carry = None
            event()
        elif not self.stuck:
            times, positions, velocities = convert.samples_of(trajectory, self.names)
            samples = np.append(0, times), np.vstack([self.at, positions]), np.vstack([self.speed, velocities])
            self._move = time.monotonic() if self.real_time else -np.inf, *samples
        self.report()

    def set_grip(self, closed: bool) -> None:
        place = self._pose(self.at)[:2, 3]
        if closed and self.item == "table" and not self.slippery and np.abs(place).max() < 0.1:
            self.holding, self.item = True, "tool"
        elif not closed and self.holding:
            over = (name for name, bin in self._cell.bins.items() if _is_over(place, bin.block.centre, bin.block.size))
            self.holding, self.item = False, next(over, "floor")
        self._report_tool()

    def set_lock(self, locked: bool) -> None:
        face = self._pose(self.at)[:3, 3]
        docked = (name for name, slot in self._cell.rack.items() if np.abs(slot.seat.centre - face).max() < 0.003)
        self.tool = next(docked, "") if locked and not self.jammed else ""
        self._report_tool()

    def report(self) -> None:
        started, times, *samples = self._move
        self.at, self.speed = (
            np.array([np.interp(time.monotonic() - started, times, joint) for joint in part.T]) for part in samples
        )
        self._clock_s = time.monotonic() if self.real_time else self._clock_s + self.tick_s
        # Real drivers list the joints in an order of their own.
        state = JointState(name=self.names[::-1], position=self.at[::-1].tolist(), velocity=self.speed[::-1].tolist())
        state.header.stamp = convert.stamp(int(self._clock_s * 1e9))
        self._joints.publish(state)
        self._report_tool()

    def jog(self, joints: Array) -> None:
        self._move = 0.0, np.zeros(1), joints[None], 0 * joints[None]


def _is_over(place: Array, centre: Array, size: Array) -> bool:
    return bool((np.abs(place - centre[:2]) < size[:2] / 2).all())
