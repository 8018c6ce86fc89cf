"""The cell in the 3D view: all that does not move with the arm."""

from collections.abc import Collection, Mapping
from itertools import cycle

import numpy as np

from pickcell.config.cell import Bin, Cell
from pickcell.config.rig import Rig, Zone
from pickcell.core.block import Block
from pickcell.core.camera import Camera
from pickcell.core.record import Record
from pickcell_nodes.rviz.item import item_box, item_label, item_rows
from pickcell_nodes.rviz.markers import Colour, Shape, box, edges, label, lines, moved
from pickcell_nodes.rviz.tools import ToolShapes

_LARGEST_SOLID_M = 5
"""A larger obstacle is the floor, a wall or the ceiling, and would hide the cell."""
_SEE_THROUGH_ABOVE_M = 0.3
"""An obstacle that reaches higher above the table, such as a fence, would hide the arm."""
_THICKEST_PANEL_M = 0.05
"""A thinner obstacle, such as the rack's wall, would hide what stands behind it."""
_OBSTACLE = (0.5, 0.53, 0.58)
_SEE_THROUGH = 0.3
_REJECT = (0.95, 0.25, 0.2)
_BINS = ((0.25, 0.55, 1), (0.25, 0.75, 0.4), (0.95, 0.8, 0.2), (0.7, 0.45, 0.95), (0.2, 0.8, 0.85), (0.95, 0.5, 0.75))
_BIN_OPACITY = 0.4
_CONTENTS = (0.85, 0.68, 0.45)
_CONTENTS_EDGE = (0.4, 0.3, 0.18)
_ATTENTION = (1, 0.65, 0.1)
_CAMERA = (0.55, 0.8, 1)
_BIN_TEXT_M = 0.085
_CAMERA_TEXT_M = 0.07
_LABEL_ABOVE_M = 0.14
"""Clears a bin's rim and a camera's housing."""
_FRUSTUM_M = 0.22


def obstacles_in_view(cell: Cell) -> list[Block]:
    blocks = (solid.block for solid in cell.obstacles.values())
    return [block for block in blocks if block.size.max() < _LARGEST_SOLID_M]


def fixed_shapes(cell: Cell, rig: Rig) -> dict[str, list[Shape]]:
    return {
        "fixtures": [_obstacle(block) for block in obstacles_in_view(cell)],
        "cameras": [shape for name, camera in rig.cameras.items() for shape in _camera(name, camera)],
        "zone": [_zone(rig.zone)] if rig.zone else [],
    }


def bin_shapes(
    cell: Cell, counts: Mapping[str, int], full: Collection[str], places: Mapping[str, list[Block]]
) -> dict[str, list[Shape]]:
    """`counts` is empty until the cell has reported its state."""
    sorting_bins = [name for name in cell.bins if name != cell.reject_bin]
    colours: dict[str, Colour] = dict(zip(sorting_bins, cycle(_BINS)))
    colours[cell.reject_bin] = _REJECT
    groups: dict[str, list[Shape]] = {"bins": [], "bin labels": [], "bin contents": []}
    for name, bin in cell.bins.items():
        groups["bins"] += [box(part, (*colours[name], _BIN_OPACITY)) for part in bin.shell().values()]
        groups["bins"].append(edges(bin.block, colours[name]))
        groups["bin labels"].append(_bin_label(name, bin, counts.get(name), is_full=name in full))
        for place in places.get(name, []):
            groups["bin contents"] += [box(place, _CONTENTS), edges(place, _CONTENTS_EDGE)]
    return groups


def rack_shapes(cell: Cell, tools: ToolShapes, mounted: str) -> dict[str, list[Shape]]:
    shapes = []
    for name, slot in cell.rack.items():
        if name != mounted:
            shapes += moved(tools.of(name), slot.seat.tool_pose(slot.seat.top))
    return {"rack": shapes}


def left_item_shapes(cell: Cell, record: Record) -> dict[str, list[Shape]]:
    """An item that was measured and then left on the table. The pick node shows those that it moves."""
    cuboid = record.cuboid
    if not cuboid:
        return {}
    block = Block(cuboid.centre, cuboid.size, cuboid.yaw)
    rows = [*item_rows(record), f"left: {record.outcome_code}"]
    return {"left item": [*item_box(block, _ATTENTION), *item_label(cell, block, rows, _ATTENTION)]}


def _obstacle(block: Block) -> Shape:
    would_hide = block.top > _SEE_THROUGH_ABOVE_M or block.size.min() <= _THICKEST_PANEL_M
    return box(block, (*_OBSTACLE, _SEE_THROUGH) if would_hide else _OBSTACLE)


def _bin_label(name: str, bin: Bin, count: int | None, *, is_full: bool) -> Shape:
    centre = np.array([*bin.block.centre[:2], bin.block.top + _LABEL_ABOVE_M])
    text = name if count is None else f"{name}: {count}"
    if is_full:
        above_contents = centre + np.array([0, 0, _LABEL_ABOVE_M])
        return label([text, "FULL"], above_contents, _BIN_TEXT_M, _ATTENTION)
    return label([text], centre, _BIN_TEXT_M)


def _camera(name: str, camera: Camera) -> list[Shape]:
    """Its name, and the start of its field of view."""
    pixels = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (camera.width - 1.0, camera.height - 1.0)
    corners = camera.position + _FRUSTUM_M * camera.rays(pixels)
    rays = [(camera.position, corner) for corner in corners]
    rim = list(zip(corners, np.roll(corners, 1, axis=0), strict=True))
    above = camera.position + np.array([0, 0, _LABEL_ABOVE_M])
    return [lines(np.array(rays + rim), _CAMERA), label([name], above, _CAMERA_TEXT_M, _CAMERA)]


def _zone(zone: Zone) -> Shape:
    return edges(Block(zone.middle, np.array([np.ptp(zone.x), np.ptp(zone.y), 0])), _CAMERA)
