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
from pickcell_nodes.robot import TOOL_FRAME, read_urdf
from pickcell_sim.couplings import Coupling
from pickcell_sim.gazebo import Gazebo
from pickcell_sim.sdf import plugin, tag, values

_DOCKED_M, _DOCKED_RAD = 0.003, 0.03
_JAWS = "/jaws"


class Changer:
    """A tool in the rack is a static model. Locked, it is replaced by one that moves, joined to the arm."""

    def __init__(self, cell: Cell, node: Node, gazebo: Gazebo, scratch: Path) -> None:
        self._cell, self._gazebo, self._coupling = cell, gazebo, Coupling(gazebo, "changer")
        self._models = {name: _model(cell, name, scratch) for name in cell.rack}
        for name in cell.rack:
            self._put_back(name)
        self._jaws, self._reports = gazebo.advertise(Double, _JAWS), topics.MOUNTED.publisher(node)
        self._steps: Iterator[None] = iter(())
        self._changes, self._moving_model, self.tool = 0, "", cell.robot.tool
        self.opening: float | None = None
        topics.LOCK.subscribe(node, self._on_command)

    def set_jaws(self, opening: float) -> None:
        if self._cell.rack and self.tool:
            closed, widest = np.divide(self._cell.sorting.catalogue[self.tool].opening_mm, 1000)
            self.opening = float(np.clip(opening, closed, widest))
            self._jaws.publish(Double(data=(self.opening - closed) / 2))

    def tick(self) -> None:
        next(self._steps, None)
        self._reports.publish(String(data=self.tool or ""))

    def _on_command(self, lock: Bool) -> None:
        docked = next(filter(self._is_docked, self._cell.rack), None)
        if lock.data and docked and not self.tool:
            self._steps = self._take(docked)
        elif not lock.data and self.tool:
            self._steps = self._leave(self.tool if docked == self.tool else None)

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
        self.tool, self.opening = name, None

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
        slot, face = self._cell.rack[name], self._gazebo.body(TOOL_FRAME)
        if not face or np.linalg.norm(face.position - np.divide(slot.xyz_mm, 1000)) > _DOCKED_M:
            return False
        return bool(
            (face.rotation.inv() * Rotation.from_euler("xz", (180, slot.yaw_deg), degrees=True)).magnitude()
            < _DOCKED_RAD
        )

    def _sdf(self, name: str, model_name: str, *, static: bool) -> str:
        model, slot = deepcopy(self._models[name]), self._cell.rack[name]
        model.set("name", model_name)
        model.extend(values(static=static, pose=(*np.divide(slot.xyz_mm, 1000), np.pi, 0, np.radians(slot.yaw_deg))))
        for link in model.iter("link"):
            link.extend(values(gravity=False))
            # The racked and the moving model of a tool overlap for a moment.
            for collision in link.findall("collision"):
                link.remove(collision)
        for joint in () if static else model.findall("joint"):
            servo = values(
                joint_name=joint.attrib["name"], topic=_JAWS, use_velocity_commands=True, cmd_max=0.4, cmd_min=-0.4
            )
            model.append(plugin("joint-position-controller", *servo))
        return ElementTree.tostring(tag("sdf", model, version="1.11"), encoding="unicode")


def _model(cell: Cell, name: str, scratch: Path) -> Element:
    (path := scratch / f"{name}.urdf").write_text(read_urdf(cell.robot.urdf.parent / "tools" / f"{name}.urdf.xacro"))
    return ElementTree.fromstring(subprocess.run(["gz", "sdf", "-p", path], stdout=subprocess.PIPE, check=True).stdout)[
        0
    ]
