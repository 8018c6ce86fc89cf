"""The tools in the rack, and the changer that takes them."""

import subprocess
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from gz.msgs11.double_pb2 import Double
from rclpy.node import Node
from scipy.spatial.transform import Rotation
from std_msgs.msg import Bool, String

from pickcell.config.cell import Cell
from pickcell_nodes import topics
from pickcell_nodes.kinematics import TOOL_FRAME
from pickcell_nodes.robot import read_urdf
from pickcell_sim.couplings import Coupling
from pickcell_sim.gazebo import Gazebo
from pickcell_sim.sdf import plugin, tag, values

_DOCKING_TOLERANCE_M = 0.003
_DOCKING_TOLERANCE_RAD = 0.03
_JAW_SPEED_M_S = 0.4
_JAWS_TOPIC = "/jaws"


class Changer:
    """A tool in the rack is a static model. Locked, it is replaced by one that moves, joined to the arm."""

    def __init__(self, cell: Cell, node: Node, gazebo: Gazebo, scratch: Path) -> None:
        self._cell = cell
        self._gazebo = gazebo
        self._coupling = Coupling(gazebo, "changer")
        self._models = {name: _model(cell, name, scratch) for name in cell.rack}
        for name in cell.rack:
            self._put_back(name)
        self._jaws = gazebo.advertise(Double, _JAWS_TOPIC)
        self._reports = topics.MOUNTED.publisher(node)
        # The tool change in progress, which each tick advances to its next `yield`.
        self._steps: Iterator[None] = iter(())
        self._changes = 0
        self._moving_model = ""
        self.tool = cell.robot.tool
        self.opening: float | None = None
        topics.LOCK.subscribe(node, self._on_command)

    def set_jaws(self, opening: float) -> None:
        if self._cell.rack and self.tool:
            closed, widest = np.divide(self._cell.sorting.catalogue[self.tool].opening_mm, 1000)
            self.opening = float(np.clip(opening, closed, widest))
            jaw_travel = (self.opening - closed) / 2
            self._jaws.publish(Double(data=jaw_travel))

    def tick(self) -> None:
        next(self._steps, None)
        self._reports.publish(String(data=self.tool or ""))

    def _on_command(self, lock: Bool) -> None:
        docked = next(filter(self._is_docked, self._cell.rack), None)
        if lock.data and docked and not self.tool:
            self._steps = self._take(docked)
        elif not lock.data and self.tool:
            own_slot = docked if docked == self.tool else None
            self._steps = self._leave(into_slot=own_slot)

    def _take(self, name: str) -> Iterator[None]:
        self._changes += 1
        self._moving_model = f"{name}_{self._changes}"
        self._gazebo.ask_to_remove(f"racked_{name}")
        self._gazebo.ask_to_spawn(self._sdf(name, self._moving_model, static=False))
        while not self._gazebo.body(self._moving_model):
            yield
        self._coupling.join(self._moving_model, "body")
        while not self._coupling.joined:
            yield
        self.tool = name
        self.opening = None

    def _leave(self, into_slot: str | None) -> Iterator[None]:
        while self._coupling.joined:
            self._coupling.part()
            yield
        if into_slot:
            self._gazebo.ask_to_remove(self._moving_model)
            self._put_back(into_slot)
        self.tool = None

    def _put_back(self, name: str) -> None:
        self._gazebo.ask_to_spawn(self._sdf(name, f"racked_{name}", static=True))

    def _is_docked(self, name: str) -> bool:
        slot = self._cell.rack[name]
        face = self._gazebo.body(TOOL_FRAME)
        if not face:
            return False
        position_error = np.linalg.norm(face.position - np.divide(slot.xyz_mm, 1000))
        if position_error > _DOCKING_TOLERANCE_M:
            return False
        seated = Rotation.from_euler("xz", (180, slot.yaw_deg), degrees=True)
        angle_error = (face.rotation.inv() * seated).magnitude()
        return bool(angle_error < _DOCKING_TOLERANCE_RAD)

    def _sdf(self, name: str, model_name: str, *, static: bool) -> str:
        slot = self._cell.rack[name]
        position = np.divide(slot.xyz_mm, 1000)
        roll_pitch_yaw = (np.pi, 0, np.radians(slot.yaw_deg))
        model = deepcopy(self._models[name])
        model.set("name", model_name)
        model.extend(values(static=static, pose=(*position, *roll_pitch_yaw)))
        for link in model.iter("link"):
            link.extend(values(gravity=False))
            # The racked and the moving model of a tool overlap for a moment.
            for collision in link.findall("collision"):
                link.remove(collision)
        if not static:
            for joint in model.findall("joint"):
                model.append(_jaw_controller(joint.attrib["name"]))
        return ElementTree.tostring(tag("sdf", model, version="1.11"), encoding="unicode")


def _jaw_controller(joint: str) -> Element:
    settings = values(
        joint_name=joint,
        topic=_JAWS_TOPIC,
        use_velocity_commands=True,
        cmd_max=_JAW_SPEED_M_S,
        cmd_min=-_JAW_SPEED_M_S,
    )
    return plugin("joint-position-controller", *settings)


def _model(cell: Cell, name: str, scratch: Path) -> Element:
    """The tool's URDF as an SDF model."""
    path = scratch / f"{name}.urdf"
    path.write_text(read_urdf(cell.robot.urdf.parent / "tools" / f"{name}.urdf.xacro"))
    converted = subprocess.run(["gz", "sdf", "-p", path], stdout=subprocess.PIPE, check=True).stdout
    return ElementTree.fromstring(converted)[0]
