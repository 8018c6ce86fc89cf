"""The grip: a joint between the arm and a parcel, made only if the tool that is mounted could hold it as it stands."""

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Bool, Float64

from pickcell.config.cell import Cell
from pickcell.config.tools import Tool
from pickcell.core.arrays import Array
from pickcell_nodes import topics
from pickcell_nodes.robot import TOOL_FRAME
from pickcell_sim.couplings import Coupling
from pickcell_sim.gazebo import Gazebo
from pickcell_sim.parcels import Parcel
from pickcell_sim.tools import Changer

_CUP_REACH_M, _CUP_RADIUS_M, _LEAST_OVERLAP_M = 0.010, 0.03, 0.012


def holds(tool: Tool, opening: float, points: Array, mass_kg: float) -> bool:
    """`points` cover the item's surface. They are about the tool's tip, with z pointing out of it."""
    reach, (low, high) = tool.reach_mm / 1000, (points.min(axis=0), points.max(axis=0))
    if 1000 * mass_kg > tool.payload_g or low[2] < -reach:
        return False
    if tool.jaw_mm is None:
        # The cup seals if the surface is about level all around under its lip.
        lip = _CUP_RADIUS_M * np.exp(2j * np.pi * np.arange(8) / 8)
        near = np.abs(points[:, :2] @ (1, 1j) - lip[:, None]) < 0.012
        depths = np.where(near, points[:, 2], np.inf).min(axis=1)
        return bool(depths.max() <= _CUP_REACH_M and np.ptp(depths) < 0.008)
    between = points[(points[:, 2] < 0) & (np.abs(points[:, 0]) < tool.jaw_mm[0] / 2000)]
    if not len(between) or between[:, 2].min() > -_LEAST_OVERLAP_M:
        return False
    balanced = abs(low[0] + high[0]) < tool.jaw_mm[0] / 1000 + 0.02
    opening = min(opening, tool.opening_mm[1] / 1000)
    return bool(
        balanced and np.abs(between[:, 1]).max() < opening / 2 and np.ptp(between[:, 1]) > tool.opening_mm[0] / 1000
    )


class Gripper:
    def __init__(self, cell: Cell, node: Node, gazebo: Gazebo, changer: Changer) -> None:
        self._cell, self._gazebo, self._changer, self._coupling = cell, gazebo, changer, Coupling(gazebo, "grip")
        self._offered: tuple[str, Parcel] | None = None
        self._gripping, self._opening, self._reported_s = False, 0.0, 0.0
        self._taken: str | None = None
        self._reports = topics.HOLDING.publisher(node)
        topics.GRIP.subscribe(node, self._on_command)
        topics.OPENING.subscribe(node, self._on_opening)
        node.create_timer(0.02, self._report)

    def offer(self, name: str, parcel: Parcel) -> None:
        """Names the parcel on the table, which can be gripped once."""
        self._offered = name, parcel

    def drop(self) -> None:
        """The grip fails."""
        self._gripping = False

    @property
    def held(self) -> str | None:
        return self._taken if self._coupling.joined else None

    def _on_opening(self, opening: Float64) -> None:
        self._opening = opening.data
        self._changer.set_jaws(self._opening)

    def _on_command(self, command: Bool) -> None:
        self._gripping = command.data
        if not self._gripping:
            self._changer.set_jaws(self._opening)
        if not self._gripping or not self._offered or not self._changer.tool:
            return
        (name, parcel), tool = self._offered, self._cell.sorting.catalogue[self._changer.tool]
        if (end := self._gazebo.body(TOOL_FRAME)) and (body := self._gazebo.body(name)):
            points = end.rotation.inv().apply(body.rotation.apply(parcel.surface()) + body.position - end.position)
            if holds(
                tool, self._opening, points - (0, 0, tool.length_mm / 1000 * bool(self._cell.rack)), parcel.mass_kg
            ):
                self._offered, self._taken = None, name
                self._coupling.join(name, "box")
                self._changer.set_jaws(min(self._opening, 2 * np.abs(points[:, 1]).max() + 0.006))

    def _report(self) -> None:
        """Reports go by simulated time, so that a slow simulator does not look like a failed grip."""
        if self._gazebo.time_s < self._reported_s + 0.03:
            return
        self._reported_s = self._gazebo.time_s
        if self._coupling.joined and not self._gripping:
            self._coupling.part()
        self._reports.publish(Bool(data=self._coupling.joined))
        self._changer.tick()
