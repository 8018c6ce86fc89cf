"""Plans and makes a change of tool at the rack."""

from dataclasses import dataclass

import numpy as np

from pickcell.arrays import Array
from pickcell.picking.cell import Cell
from pickcell.picking.grasps import tool_blocks
from pickcell.picking.motion import Block, Motion, MotionError, ToolIo, Trajectory

_CLEAR_M = 0.08


@dataclass(frozen=True)
class Docking:
    """One visit to a slot: to leave the tool there, or to take it."""

    tool: str
    take: bool
    arrive: list[Trajectory]
    depart: Trajectory


def racked(cell: Cell, away: str | None) -> dict[str, Block]:
    """The tools in the rack, as obstacles."""
    blocks = {}
    for name, slot in cell.rack.items():
        parts = tool_blocks(tool := cell.sorting.catalogue[name])
        sides = np.max([2 * np.abs(part.centre[:2]) + part.size[:2] for part in parts], axis=0)
        centre = np.divide(slot.xyz_mm, 1000) - np.array([0, 0, tool.length_mm / 2000 + 0.002])
        blocks[name] = Block(centre, np.append(sides, tool.length_mm / 1000 - 0.004), np.radians(slot.yaw_deg))
    return {f"racked {name}": block for name, block in blocks.items() if name != away}


def plan_change(
    cell: Cell, motion: Motion, scene: dict[str, Block], start: Array, old: str | None, new: str
) -> list[Docking]:
    """Straight down into each slot, and straight up out of it."""
    visits = []
    for name, take in [(old, False), (new, True)] if old else [(new, True)]:
        slot, tool = cell.rack[name], cell.sorting.catalogue[name]
        seat = Block(np.divide(slot.xyz_mm, 1000), np.zeros(3), np.radians(slot.yaw_deg))
        # As high without a tool as with one: a low path between slots would pass close to the table and the item.
        above = seat.tool_pose(max(seat.top, 0) + _CLEAR_M + tool.length_mm / 1000)

        motion.set_obstacles(scene | racked(cell, None if take else name))
        motion.carry([] if take else tool_blocks(tool))
        reach = motion.plan(start, above)
        down = motion.straight(reach.end, seat.tool_pose(seat.top))
        motion.set_obstacles(scene | racked(cell, name if take else None))
        motion.carry(tool_blocks(tool) if take else [])
        up = motion.straight(down.end, above)
        visits.append(Docking(name, take, [reach, down], up))
        start = up.end
    return visits


def change(motion: Motion, io: ToolIo, visits: list[Docking]) -> None:
    """The arm leaves a slot only once the changer confirms which tool it has."""
    for visit in visits:
        for move in visit.arrive:
            motion.execute(move)
        if not io.couple(visit.tool if visit.take else None):
            raise MotionError(f"the changer did not {'lock' if visit.take else 'let go of'} {visit.tool}")
        motion.execute(visit.depart)
