"""Where a tool goes to take an item, and the room that both need."""

from dataclasses import dataclass

import numpy as np

from pickcell.config.tools import CLEARANCE_M, Tool
from pickcell.core.arrays import Array
from pickcell.core.block import Block
from pickcell.core.errors import NoPlanError
from pickcell.core.measurement import Measurement

_CUP_GAP_M = 0.003
"""A suction cup's bellows close this gap."""
_ABOVE_TABLE_M, _ABOVE_ITEM_M = 0.006, 0.008
_MARGIN_M = 0.004


@dataclass(frozen=True)
class Grasp:
    item: Block
    """Turned so that the jaws close across its y."""
    height: float
    """Of the planner's tool frame above the item's bottom."""
    length: float
    """From that frame to the tool's tip."""
    opening: float | None
    tool: list[Block]
    """In the tool frame, with open jaws."""

    @property
    def loaded(self) -> list[Block]:
        """With the item: wider than measured, and shorter, so that it does not touch what it stands on."""
        size = self.item.size + _MARGIN_M * np.array([2, 2, -1])
        return [*self.tool, Block(np.array([0, 0, self.height - self.item.size[2] / 2]), size)]

    @property
    def room(self) -> Array:
        """What the item and the open tool take up in a bin."""
        spans = [2 * np.abs(block.centre[:2]) + block.size[:2] for block in self.tool]
        return np.append(np.max([self.item.size[:2], *spans], axis=0), self.item.size[2])


def grasp_with(tool: Tool | None, measurement: Measurement) -> Grasp:
    """Suction on the top, or jaws across a side that fits, as deep as they go. None is the URDF's fixed tool."""
    box = measurement.clearance_box()
    item = Block(box.centre, box.size, box.yaw)
    if tool is None:
        return Grasp(item, box.height + _CUP_GAP_M, 0, None, [])
    length, reach, opening = tool.length_mm / 1000, tool.reach_mm / 1000, None
    if not tool.jaw_mm:
        # The lance gives way, so it goes down to the lowest that an irregular item's top may be.
        tip = (
            max(measurement.interval(2)[0], box.height - reach + _ABOVE_ITEM_M)
            if measurement.irregular
            else box.height + _CUP_GAP_M
        )
    elif (axis := tool.axis_for(measurement)) is None:
        raise NoPlanError("the item does not fit between the jaws")
    else:
        tip, opening = (
            max(_ABOVE_TABLE_M, box.height - reach + _ABOVE_ITEM_M),
            measurement.interval(axis)[1] + 2 * CLEARANCE_M,
        )
        if axis == 0:
            item = Block(box.centre, box.size[[1, 0, 2]], box.yaw + np.pi / 2)
    return Grasp(item, tip + length, length, opening, tool_blocks(tool, opening))


def tool_blocks(tool: Tool, opening: float | None = None) -> list[Block]:
    """The tool in its own frame. Jaws are closed unless an opening is given, and a lance is pushed in."""
    length, reach = tool.length_mm / 1000, tool.reach_mm / 1000

    def part(x: float, y: float, top: float, bottom: float, offset: float = 0) -> Block:
        return Block(np.array([0, offset, (top + bottom) / 2]), np.array([x, y, bottom - top]))

    x, y = np.divide(tool.body_mm, 1000)
    if not tool.jaw_mm:
        return [part(x, y, _MARGIN_M, length - reach)]
    width, thickness = np.divide(tool.jaw_mm, 1000)
    opening = opening or tool.opening_mm[0] / 1000
    jaws = [part(width, thickness, length - reach, length, side * (opening + thickness) / 2) for side in (-1, 1)]
    return [part(x, y, _MARGIN_M, length - reach), *jaws]
