"""The grip: a joint between the arm and a parcel, made only if the tool that is mounted could hold it as it stands."""

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Bool, Float64

from pickcell.config.cell import Cell
from pickcell.config.tools import Tool
from pickcell.core.arrays import Array
from pickcell_nodes import topics
from pickcell_nodes.kinematics import TOOL_FRAME
from pickcell_sim.couplings import Coupling
from pickcell_sim.gazebo import Gazebo
from pickcell_sim.parcels import Parcel
from pickcell_sim.tools import Changer

_CUP_REACH_M = 0.010
"""The widest gap between the cup and the item at which it still seals."""
_CUP_RADIUS_M = 0.03
_LIP_SAMPLES = 8
_LIP_SAMPLE_RADIUS_M = 0.012
"""The surface under a sample of the cup's lip is what lies this near it, seen along the tool."""
_MAX_UNEVENNESS_M = 0.008
"""Of the surface under the lip."""
_MIN_JAW_OVERLAP_M = 0.012
"""How far the item must reach in between the jaws."""
_MAX_OFF_CENTRE_M = 0.01
"""How far beyond the jaws' edges the item's middle may be."""
_JAW_PLAY_M = 0.006
"""Closed jaws stay this much wider than the item."""
_TIMER_PERIOD_S = 0.02
_REPORT_PERIOD_S = 0.03
"""In simulated time, so that a slow simulator does not look like a failed grip."""


def holds(tool: Tool, opening: float, points: Array, mass_kg: float) -> bool:
    """Whether the tool can hold the item.

    `points` cover the item's surface. They are relative to the tool's tip, with z pointing out of it.
    """
    too_heavy = 1000 * mass_kg > tool.payload_g
    too_deep = points[:, 2].min() < -tool.reach_mm / 1000
    if too_heavy or too_deep:
        return False
    if tool.jaw_mm is None:
        return _cup_seals(points)
    jaw_width_mm, _ = tool.jaw_mm
    closed_mm, widest_mm = tool.opening_mm
    return _jaws_grip(points, width=jaw_width_mm / 1000, closed=closed_mm / 1000, opened=min(opening, widest_mm / 1000))


def _cup_seals(points: Array) -> bool:
    """The cup seals if the surface is near and about level all around under its lip."""
    # Positions across the tool are complex numbers, x + iy.
    lip = _CUP_RADIUS_M * np.exp(2j * np.pi * np.arange(_LIP_SAMPLES) / _LIP_SAMPLES)
    surface = points[:, 0] + 1j * points[:, 1]
    under_lip = np.abs(surface - lip[:, None]) < _LIP_SAMPLE_RADIUS_M
    gaps = np.where(under_lip, points[:, 2], np.inf).min(axis=1)
    return bool(gaps.max() <= _CUP_REACH_M and np.ptp(gaps) < _MAX_UNEVENNESS_M)


def _jaws_grip(points: Array, *, width: float, closed: float, opened: float) -> bool:
    """The jaws are `width` wide along x, and close along y from the gap `opened` to the gap `closed`."""
    x, y, z = points.T
    between = (z < 0) & (np.abs(x) < width / 2)
    if not between.any() or z[between].min() > -_MIN_JAW_OVERLAP_M:
        return False
    middle_x = (x.min() + x.max()) / 2
    balanced = abs(middle_x) < width / 2 + _MAX_OFF_CENTRE_M
    fits = np.abs(y[between]).max() < opened / 2
    thick_enough = np.ptp(y[between]) > closed
    return bool(balanced and fits and thick_enough)


class Gripper:
    def __init__(self, cell: Cell, node: Node, gazebo: Gazebo, changer: Changer) -> None:
        self._cell = cell
        self._gazebo = gazebo
        self._changer = changer
        self._coupling = Coupling(gazebo, "grip")
        self._offered: tuple[str, Parcel] | None = None
        self._gripping = False
        self._opening = 0.0
        self._reported_s = 0.0
        self._taken: str | None = None
        self._reports = topics.HOLDING.publisher(node)
        topics.GRIP.subscribe(node, self._on_command)
        topics.OPENING.subscribe(node, self._on_opening)
        node.create_timer(_TIMER_PERIOD_S, self._report)

    def offer(self, name: str, parcel: Parcel) -> None:
        """Names the parcel on the table, which can be gripped once."""
        self._offered = name, parcel

    def drop(self) -> None:
        """Simulates a failed grip."""
        self._gripping = False

    @property
    def held(self) -> str | None:
        return self._taken if self._coupling.joined else None

    def _on_opening(self, opening: Float64) -> None:
        self._opening = opening.data
        self._changer.set_jaws(self._opening)

    def _on_command(self, command: Bool) -> None:
        self._gripping = command.data
        if self._gripping:
            self._try_to_grip()
        else:
            self._changer.set_jaws(self._opening)

    def _try_to_grip(self) -> None:
        if not self._offered or not self._changer.tool:
            return
        name, parcel = self._offered
        tool = self._cell.sorting.catalogue[self._changer.tool]
        tool_frame = self._gazebo.body(TOOL_FRAME)
        body = self._gazebo.body(name)
        if not tool_frame or not body:
            return
        in_world = body.rotation.apply(parcel.surface()) + body.position
        points = tool_frame.rotation.inv().apply(in_world - tool_frame.position)
        # The tool frame is at the changer's face, or at the tip of a fixed tool.
        tip_z = tool.length_mm / 1000 if self._cell.rack else 0.0
        if not holds(tool, self._opening, points - (0, 0, tip_z), parcel.mass_kg):
            return
        self._offered = None
        self._taken = name
        self._coupling.join(name, "box")
        item_width = 2 * np.abs(points[:, 1]).max()
        self._changer.set_jaws(min(self._opening, item_width + _JAW_PLAY_M))

    def _report(self) -> None:
        if self._gazebo.time_s < self._reported_s + _REPORT_PERIOD_S:
            return
        self._reported_s = self._gazebo.time_s
        if self._coupling.joined and not self._gripping:
            self._coupling.part()
        self._reports.publish(Bool(data=self._coupling.joined))
        self._changer.tick()
