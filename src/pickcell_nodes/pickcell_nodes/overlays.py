"""What RViz shows. Nothing is made for a topic without a subscriber."""

from collections.abc import Iterable

import numpy as np
from geometry_msgs.msg import Point, PoseStamped, Vector3
from nav_msgs.msg import Path
from rclpy.node import Node
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from pickcell.config.cell import Cell
from pickcell.core.block import Block
from pickcell.core.inspection import Inspection
from pickcell.core.record import Record
from pickcell.core.text import barcodes_text, printable, size_text
from pickcell.manipulation.grasps import tool_blocks
from pickcell.manipulation.planner import Planner
from pickcell.manipulation.trips import Trip, racked
from pickcell.records.search import Found
from pickcell.web.gallery import Gallery
from pickcell_nodes import convert, topics
from pickcell_nodes.description import root_of
from pickcell_nodes.kinematics import TOOL_FRAME
from pickcell_nodes.robot import robot_urdf

_GREY = (0.6, 0.62, 0.66, 0.5)
_ORANGE = (0.9, 0.45, 0.05, 1)
_GREEN = (0, 1, 0.45, 0.45)
_WHITE = (1, 1, 1, 1)
_LARGEST_SHOWN_M = 5
"""A larger fixture is the floor."""


class TripOverlay:
    def __init__(self, node: Node, cell: Cell, planner: Planner) -> None:
        self._header = Header(frame_id=root_of(robot_urdf(cell.robot)))
        self._planner = planner
        self._items = topics.OVERLAY_ITEM.publisher(node)
        self._paths = topics.OVERLAY_PATH.publisher(node)

    def publish(self, item: Inspection, trip: Trip) -> None:
        if self._items.get_subscription_count():
            self._items.publish(self._item(item, trip))
        if self._paths.get_subscription_count():
            hops = [*(visit.hop for visit in trip.change), trip.fetch, trip.carry, trip.leave]
            poses = (self._planner.tool_pose(joints) for hop in hops for joints in hop.move.positions[::3])
            stamped = [PoseStamped(header=self._header, pose=convert.pose_message(pose)) for pose in poses]
            self._paths.publish(Path(header=self._header, poses=stamped))

    def _item(self, item: Inspection, trip: Trip) -> MarkerArray:
        box = trip.grasp.item
        record = Record.of("", item)
        table = self._header.frame_id
        label = _marker(table, "label", Marker.TEXT_VIEW_FACING, _WHITE, (0, 0, 0.05))
        facts = (f"{size_text(record.size_mm)} mm", barcodes_text(record.barcodes), record.goods)
        label.text = "\n".join(printable(fact) for fact in facts if fact)
        label.pose = convert.pose_message(box.tool_pose(box.top + 0.3))
        grasp = _marker(table, "grasp", Marker.ARROW, _ORANGE, (0.012, 0.03, 0.04))
        x, y = box.centre[:2].tolist()
        tip = float(trip.grasp.height - trip.grasp.length)
        grasp.points = [Point(x=x, y=y, z=box.top + 0.2), Point(x=x, y=y, z=tip)]
        return _all([*_boxes(table, "item", [box], _GREEN), *_boxes(table, "place", [trip.place], _GREY), label, grasp])


class CellOverlay:
    def __init__(self, node: Node, cell: Cell, gallery: Gallery) -> None:
        self._cell = cell
        self._gallery = gallery
        self._table = root_of(robot_urdf(cell.robot))
        self._scenes = topics.OVERLAY_SCENE.publisher(node)
        self._views = {view: topics.overlay_view(view).publisher(node) for view in gallery.rig.cameras}
        self._shown: dict[str, object] = {}

    def publish(self, tool: str | None) -> None:
        if self._scenes.get_subscription_count():
            fixtures = [block for block in self._cell.fixtures().values() if block.size.max() < _LARGEST_SHOWN_M]
            carried = tool_blocks(self._cell.sorting.catalogue[tool]) if tool and tool in self._cell.rack else []
            markers = _boxes(self._table, "fixtures", fixtures, _GREY) + _boxes(TOOL_FRAME, "tool", carried, _ORANGE)
            markers += _boxes(self._table, "rack", racked(self._cell, tool).values(), _ORANGE)
            self._scenes.publish(_all(markers))
        watchers = {view: publisher.get_subscription_count() for view, publisher in self._views.items()}
        last = self._gallery.last() if any(watchers.values()) else None
        for view, count in watchers.items():
            if last and count and self._shown.get(view) != (last, count):
                self._shown[view] = last, count
                self._publish_view(view, last)

    def _publish_view(self, view: str, found: Found) -> None:
        if picture := self._gallery.picture(found, view):
            image = convert.image_message(np.asarray(picture))
            image.header.frame_id = topics.optical_frame(view)
            self._views[view].publish(image)


def _all(markers: list[Marker]) -> MarkerArray:
    """They replace the earlier ones."""
    return MarkerArray(markers=[Marker(header=markers[0].header, action=Marker.DELETEALL), *markers])


def _boxes(frame: str, group: str, blocks: Iterable[Block], colour: tuple[float, ...]) -> list[Marker]:
    markers = []
    for number, block in enumerate(blocks):
        marker = _marker(frame, group, Marker.CUBE, colour, block.size)
        marker.id = number
        marker.pose = convert.pose_message(block.table_from_block)
        markers.append(marker)
    return markers


def _marker(frame: str, group: str, kind: int, colour: Iterable[float], scale: Iterable[float]) -> Marker:
    marker = Marker(header=Header(frame_id=frame), ns=group, type=kind, frame_locked=True)
    marker.color = ColorRGBA(**dict(zip("rgba", map(float, colour), strict=True)))
    marker.scale = Vector3(**dict(zip("xyz", map(float, scale), strict=True)))
    return marker
