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
from pickcell.core.record import Inspection
from pickcell.core.text import barcodes_cell, printable, size_cell
from pickcell.manipulation.grasps import tool_blocks
from pickcell.manipulation.planner import Planner
from pickcell.manipulation.trips import Trip, racked
from pickcell.web.gallery import Gallery
from pickcell_nodes import convert, topics
from pickcell_nodes.robot import TOOL_FRAME, read_urdf, root_of

_GREY, _ORANGE, _GREEN, _WHITE = (0.6, 0.62, 0.66, 0.5), (0.9, 0.45, 0.05, 1), (0, 1, 0.45, 0.45), (1, 1, 1, 1)


class TripOverlay:
    def __init__(self, node: Node, cell: Cell, planner: Planner) -> None:
        self._header, self._planner = Header(frame_id=root_of(read_urdf(cell.robot.urdf))), planner
        self._items, self._paths = topics.OVERLAY_ITEM.publisher(node), topics.OVERLAY_PATH.publisher(node)

    def publish(self, item: Inspection, trip: Trip) -> None:
        if self._items.get_subscription_count():
            self._items.publish(self._item(item, trip))
        if self._paths.get_subscription_count():
            hops = [*(visit.hop for visit in trip.change), trip.fetch, trip.carry, trip.leave]
            poses = (self._planner.tool_pose(joints) for hop in hops for joints in hop.move.positions[::3])
            stamped = [PoseStamped(header=self._header, pose=convert.pose_message(pose)) for pose in poses]
            self._paths.publish(Path(header=self._header, poses=stamped))

    def _item(self, item: Inspection, trip: Trip) -> MarkerArray:
        box, record, table = trip.grasp.item, item.record(), self._header.frame_id
        label = _marker(table, "label", Marker.TEXT_VIEW_FACING, _WHITE, (0, 0, 0.05))
        facts = (f"{size_cell(record['size_mm'])} mm", barcodes_cell(record), record["goods"])
        label.text = "\n".join(printable(fact) for fact in facts if fact)
        label.pose = convert.pose_message(box.tool_pose(box.top + 0.3))
        grasp, (x, y) = _marker(table, "grasp", Marker.ARROW, _ORANGE, (0.012, 0.03, 0.04)), box.centre[:2].tolist()
        tip = float(trip.grasp.height - trip.grasp.length)
        grasp.points = [Point(x=x, y=y, z=box.top + 0.2), Point(x=x, y=y, z=tip)]
        return _all([*_boxes(table, "item", [box], _GREEN), *_boxes(table, "place", [trip.place], _GREY), label, grasp])


class CellOverlay:
    def __init__(self, node: Node, cell: Cell, gallery: Gallery) -> None:
        self._cell, self._gallery, self._table = cell, gallery, root_of(read_urdf(cell.robot.urdf))
        self._scenes = topics.OVERLAY_SCENE.publisher(node)
        self._views = {view: topics.overlay_view(view).publisher(node) for view in gallery.rig.cameras}
        self._shown: dict[str, object] = {}

    def publish(self, tool: str | None) -> None:
        if self._scenes.get_subscription_count():
            fixtures = [block for block in self._cell.fixtures().values() if block.size.max() < 5]
            carried = tool_blocks(self._cell.sorting.catalogue[tool]) if tool and tool in self._cell.rack else []
            markers = _boxes(self._table, "fixtures", fixtures, _GREY) + _boxes(TOOL_FRAME, "tool", carried, _ORANGE)
            markers += _boxes(self._table, "rack", racked(self._cell, tool).values(), _ORANGE)
            self._scenes.publish(_all(markers))
        for view, publisher in self._views.items():
            if (watchers := publisher.get_subscription_count()) and (record := self._gallery.last()):
                self._publish_view(view, record, watchers)

    def _publish_view(self, view: str, record: dict[str, object], watchers: int) -> None:
        if self._shown.get(view) != (record, watchers) and (picture := self._gallery.picture(record, view)):
            self._shown[view], image = (record, watchers), convert.image_message(np.asarray(picture))
            image.header.frame_id = topics.optical_frame(view)
            self._views[view].publish(image)


def _all(markers: list[Marker]) -> MarkerArray:
    """They replace the earlier ones."""
    return MarkerArray(markers=[Marker(header=markers[0].header, action=Marker.DELETEALL), *markers])


def _boxes(frame: str, group: str, blocks: Iterable[Block], colour: tuple[float, ...]) -> list[Marker]:
    markers = []
    for number, block in enumerate(blocks):
        markers.append(marker := _marker(frame, group, Marker.CUBE, colour, block.size))
        marker.id, marker.pose = number, convert.pose_message(block.table_from_block)
    return markers


def _marker(frame: str, group: str, kind: int, colour: Iterable[float], scale: Iterable[float]) -> Marker:
    marker = Marker(header=Header(frame_id=frame), ns=group, type=kind, frame_locked=True)
    marker.color = ColorRGBA(**dict(zip("rgba", map(float, colour), strict=True)))
    marker.scale = Vector3(**dict(zip("xyz", map(float, scale), strict=True)))
    return marker
