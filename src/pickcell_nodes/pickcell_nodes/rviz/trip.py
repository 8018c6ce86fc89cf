"""The pick node's overlays: the tool on the arm, the item in hand and the planned path."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from rclpy.node import Node
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from pickcell.config.cell import Cell
from pickcell.control.status import Mode
from pickcell.control.trip import TripProgress
from pickcell.core.arrays import Array
from pickcell.core.codes import OutcomeCode
from pickcell.core.item import ItemState
from pickcell.manipulation.executor import Milestone
from pickcell.manipulation.planner import Planner
from pickcell.manipulation.trips import Trip
from pickcell_nodes import convert, topics
from pickcell_nodes.description import root_of
from pickcell_nodes.robot import TOOL_FRAME, read_urdf
from pickcell_nodes.rviz.item import item_rows, item_shapes
from pickcell_nodes.rviz.markers import WHITE, Shape, edges, in_frame, moved, replacing_all
from pickcell_nodes.rviz.overlay import Overlay
from pickcell_nodes.rviz.tools import ToolShapes

_ITEM = (0.1, 0.9, 0.45)
_GRASP = (1, 0.55, 0.1)
_ARROW_M = (0.012, 0.03, 0.04)
"""The diameters of its shaft and its head, and its head's length."""
_ARROW_LENGTH_M = 0.2
_PATH_STRIDE = 3
"""Each pose of the path is a call to the planner's process, and the arm waits for them."""


@dataclass(frozen=True, eq=False)
class _ShownTrip:
    progress: TripProgress
    table_from_tool: Array
    """Where the tool grips the item."""


class TripOverlay:
    def __init__(self, node: Node, cell: Cell, planner: Planner) -> None:
        self._cell = cell
        self._planner = planner
        self._table = root_of(read_urdf(cell.robot.urdf))
        self._tools = ToolShapes(cell)
        self._items = Overlay(node, topics.OVERLAY_ITEM)
        self._paths = topics.OVERLAY_PATH.publisher(node)
        self._trip: _ShownTrip | None = None

    def start(self, progress: TripProgress) -> None:
        """From the arm's thread, since it calls the planner. It does so only for a subscriber."""
        trip = progress.plan.trip
        # The planner may have chosen the grasp half a turn from this, which moves only the label.
        table_from_tool = trip.grasp.item.tool_pose(trip.grasp.height)
        if self._items.is_watched:
            table_from_tool = self._planner.tool_pose(trip.fetch.move.end)
        if self._paths.get_subscription_count():
            self._paths.publish(self._path(trip))
        self._trip = _ShownTrip(progress, table_from_tool)

    def update(self, tool: str, mode: Mode) -> None:
        if self._trip and not _is_in_hand(self._trip.progress, mode):
            self._trip = None
        trip = self._trip
        reached = set(trip.progress.reached) if trip else None
        self._items.show((tool, trip, reached), partial(self._markers, tool, trip))

    def _path(self, trip: Trip) -> Path:
        header = Header(frame_id=self._table)
        hops = [*(visit.hop for visit in trip.change), trip.fetch, trip.carry, trip.leave]
        poses = (self._planner.tool_pose(joints) for hop in hops for joints in hop.move.positions[::_PATH_STRIDE])
        stamped = [PoseStamped(header=header, pose=convert.pose_message(pose)) for pose in poses]
        return Path(header=header, poses=stamped)

    def _markers(self, tool: str, trip: _ShownTrip | None) -> MarkerArray:
        markers = self._item_markers(trip) if trip else []
        if tool in self._cell.rack:
            opening_m = _opening_m(trip.progress) if trip else None
            markers += in_frame(TOOL_FRAME, {"tool": self._tools.of(tool, opening_m)}, moving=True)
        return replacing_all(self._table, markers)

    def _item_markers(self, shown: _ShownTrip) -> list[Marker]:
        progress = shown.progress
        trip = progress.plan.trip
        rows = item_rows(progress.item.record().with_result(progress.plan.destination))
        if Milestone.SET_DOWN in progress.reached:
            return in_frame(self._table, {"place": [edges(trip.place, _ITEM)]})
        item = item_shapes(self._cell, trip.grasp.item, rows, _ITEM)
        place = in_frame(self._table, {"place": [edges(trip.place, WHITE)]})
        if Milestone.GRIPPED not in progress.reached:
            return place + in_frame(self._table, item | {"grasp": [_arrow(trip)]})
        tool_from_table = np.linalg.inv(shown.table_from_tool)
        carried = {group: moved(shapes, tool_from_table) for group, shapes in item.items()}
        return place + in_frame(TOOL_FRAME, carried, moving=True)


def _is_in_hand(progress: TripProgress, mode: Mode) -> bool:
    """While its trip lasts, and after that while a halted arm may still hold it."""
    item = progress.item
    if item.state in (ItemState.MOVING, ItemState.SET_DOWN):
        return True
    was_carried = Milestone.GRIPPED in progress.reached and Milestone.SET_DOWN not in progress.reached
    cause = item.result.cause if item.result else None
    is_lost = cause is not None and cause.code == OutcomeCode.ITEM_LOST
    return mode in (Mode.STOPPED, Mode.FAULT) and was_carried and not is_lost


def _opening_m(progress: TripProgress) -> float | None:
    """As planned. No tool reports where its jaws are."""
    grasp = progress.plan.trip.grasp
    if Milestone.TOOL_READY not in progress.reached:
        return None
    if Milestone.GRIPPED in progress.reached and Milestone.SET_DOWN not in progress.reached:
        return float(grasp.item.size[1])
    return grasp.opening


def _arrow(trip: Trip) -> Shape:
    """Down onto the item's top."""
    x, y, _ = trip.grasp.item.centre
    top = trip.grasp.item.top
    return Shape(Marker.ARROW, _GRASP, _ARROW_M, points=np.array([[x, y, top + _ARROW_LENGTH_M], [x, y, top]]))
