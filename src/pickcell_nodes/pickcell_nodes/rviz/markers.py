"""Shapes and texts, and the markers that RViz draws them from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from pickcell.core.arrays import Array
from pickcell.core.block import Block
from pickcell.core.text import in_ascii, shortened
from pickcell_nodes import convert

Colour = tuple[float, ...]
"""Red, green and blue from 0 to 1, and then perhaps the opacity."""
WHITE = (1, 1, 1)
_LINE_M = 0.005
_SPACE_WIDTH = 0.55
"""As a share of the text's height. RViz halves it, and without one draws each space most of a metre wide."""
_LONGEST_LINE = 26
"""In characters. A size and an SSCC fit, but a 2D code can hold thousands."""
CORNERS = np.array([[x, y, z] for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
_EDGES = np.array([(a, b) for a in CORNERS for b in CORNERS if (b - a).sum() == np.abs(b - a).sum() == 1])


@dataclass(frozen=True, eq=False)
class Shape:
    """A marker that has no frame yet. Its fields mean what the marker's do."""

    type: int
    colour: Colour
    scale: Sequence[float] | Array
    pose: Array = field(default_factory=lambda: np.eye(4))
    points: Array = field(default_factory=lambda: np.empty((0, 3)))
    text: str = ""
    mesh: str = ""


def box(block: Block, colour: Colour) -> Shape:
    return Shape(Marker.CUBE, colour, block.size, block.table_from_block)


def edges(block: Block, colour: Colour) -> Shape:
    return replace(lines(_EDGES * block.size, colour), pose=block.table_from_block)


def lines(ends: Array, colour: Colour) -> Shape:
    """Each two points make a line."""
    return Shape(Marker.LINE_LIST, colour, (_LINE_M, 0, 0), points=ends.reshape(-1, 3))


def label(rows: Iterable[str], centre: Array, height_m: float, colour: Colour = WHITE) -> Shape:
    """RViz draws each byte as a letter, so all but ASCII is escaped."""
    text = "\n".join(shortened(in_ascii(row), _LONGEST_LINE) for row in rows)
    pose = Block(centre, np.zeros(3)).table_from_block
    return Shape(Marker.TEXT_VIEW_FACING, colour, (_SPACE_WIDTH * height_m, 0, height_m), pose, text=text)


def moved(shapes: Iterable[Shape], new_from_old: Array) -> list[Shape]:
    return [replace(shape, pose=new_from_old @ shape.pose) for shape in shapes]


def in_frame(frame: str, groups: Mapping[str, Iterable[Shape]], *, moving: bool = False) -> list[Marker]:
    """Each group is a namespace, which has a check box in RViz."""
    markers = []
    for group, shapes in groups.items():
        for number, shape in enumerate(shapes):
            marker = _marker(shape)
            marker.header = Header(frame_id=frame)
            marker.ns = group
            marker.id = number
            marker.frame_locked = moving
            markers.append(marker)
    return markers


def replacing_all(frame: str, markers: Iterable[Marker]) -> MarkerArray:
    return MarkerArray(markers=[Marker(header=Header(frame_id=frame), action=Marker.DELETEALL), *markers])


def _marker(shape: Shape) -> Marker:
    red, green, blue, opacity, *_ = map(float, (*shape.colour, 1))
    scale_x, scale_y, scale_z = map(float, shape.scale)
    return Marker(
        type=shape.type,
        pose=convert.pose_message(shape.pose),
        scale=Vector3(x=scale_x, y=scale_y, z=scale_z),
        color=ColorRGBA(r=red, g=green, b=blue, a=opacity),
        points=[Point(x=x, y=y, z=z) for x, y, z in shape.points.astype(float).tolist()],
        text=shape.text,
        mesh_resource=shape.mesh,
        mesh_use_embedded_materials=bool(shape.mesh) and not opacity,
    )
