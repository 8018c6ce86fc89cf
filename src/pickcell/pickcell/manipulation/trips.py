"""Plans every move for one item. All are planned before the first starts, so a failed plan leaves the item alone."""

from dataclasses import dataclass

import numpy as np

from pickcell.config.cell import Cell
from pickcell.core.arrays import Array
from pickcell.core.block import Block
from pickcell.core.errors import MotionError
from pickcell.core.trajectory import Trajectory
from pickcell.manipulation.grasps import Grasp, tool_blocks
from pickcell.manipulation.packing import ABOVE_RIM_M
from pickcell.manipulation.planner import Planner
from pickcell.manipulation.timing import distances, joined

_DROP_M = 0.005
_CLEARANCE_M = 0.07
_STRAIGHT_M = 0.025
"""A tool goes straight up or down while it is beside what it visits, and for this much above."""
_EITHER_WAY = (0, np.pi)


@dataclass(frozen=True)
class Hop:
    """Up, across and down, in one move."""

    move: Trajectory
    risen_s: float
    arrived_s: float
    """When it is above its goal."""


@dataclass(frozen=True)
class Docking:
    """One visit to a slot: to leave the tool there, or to take it."""

    tool: str
    take: bool
    hop: Hop


@dataclass(frozen=True)
class Trip:
    grasp: Grasp
    place: Block
    change: list[Docking]
    fetch: Hop
    give_up: Hop
    carry: Hop
    leave: Hop

    @property
    def seconds(self) -> dict[str, float]:
        hops = {"change": [visit.hop for visit in self.change]}
        hops |= {"fetch": [self.fetch], "carry": [self.carry], "leave": [self.leave]}
        return {name: round(float(sum(hop.move.times[-1] for hop in part)), 2) for name, part in hops.items()}


def racked(cell: Cell, away: str | None) -> dict[str, Block]:
    """The tools in the rack, as obstacles."""
    blocks = {}
    for name, slot in cell.rack.items():
        parts = tool_blocks(tool := cell.sorting.catalogue[name])
        sides = np.max([2 * np.abs(part.centre[:2]) + part.size[:2] for part in parts], axis=0)
        centre = slot.seat.centre - np.array([0, 0, tool.length_mm / 2000 + 0.002])
        blocks[name] = Block(centre, np.append(sides, tool.length_mm / 1000 - 0.004), slot.seat.yaw)
    return {f"racked {name}": block for name, block in blocks.items() if name != away}


class TripPlanner:
    def __init__(self, cell: Cell, planner: Planner) -> None:
        self._cell, self._planner, self._fixtures = cell, planner, cell.fixtures()
        seats = [slot.seat.top for slot in cell.rack.values()]
        self._rim = max(0, *seats, *(bin.block.top + ABOVE_RIM_M for bin in cell.bins.values()))

    def trip(
        self, start: Array, mounted: str | None, tool: str | None, grasp: Grasp, place: Block, filled: dict[str, Block]
    ) -> Trip:
        """`filled` is what the bins hold."""
        item, scene = grasp.item, self._fixtures | filled
        clear = max(self._rim, item.top) + _CLEARANCE_M
        change = self._change(start, mounted, tool, scene | {"item": item}, clear) if tool and tool != mounted else []
        scene |= racked(self._cell, tool)
        hover = max(clear + grasp.length, grasp.height + _CLEARANCE_M)
        over_item, over_rim = item.top + grasp.length, self._rim + grasp.length

        self._planner.set_obstacles(scene | {"item": item})
        self._planner.carry(self._blocks(tool))
        rise = self._rise(change[-1].hop.move.end if change else start, hover, over_rim)
        self._planner.carry(grasp.tool)
        fetch = self._hop(rise, item, _EITHER_WAY, grasp.height, over_item)
        give_up = self._home(self._rise(fetch.move.end, hover, over_item))

        self._planner.set_obstacles(scene)
        self._planner.carry(grasp.loaded)
        lift = self._rise(fetch.move.end, self._rim + _CLEARANCE_M + grasp.height, grasp.height)
        release = place.top - item.size[2] + grasp.height + _DROP_M
        carry = self._hop(lift, place, _EITHER_WAY, release, self._rim + grasp.height)

        self._planner.set_obstacles(scene | {"item": place})
        self._planner.carry(grasp.tool)
        rise = self._rise(carry.move.end, over_rim + _CLEARANCE_M, over_rim)
        leave = Hop(rise[0], *[rise[0].times[-1]] * 2) if self._cell.overlap else self._home(rise)
        return Trip(grasp, place, change, fetch, give_up, carry, leave)

    def retreat(self, start: Array, mounted: str | None, filled: dict[str, Block]) -> Hop:
        """Home from wherever the arm has stopped, which may be in a bin or a slot."""
        self._check_known(mounted)
        self._planner.set_obstacles(self._fixtures | filled | racked(self._cell, mounted))
        self._planner.carry(self._blocks(mounted))
        clear = self._rim + self._length(mounted)
        return self._home(self._rise(start, clear + _CLEARANCE_M, clear))

    def _change(self, start: Array, old: str | None, new: str, scene: dict[str, Block], clear: float) -> list[Docking]:
        self._check_known(old)
        visits = []
        for name, carried in [(old, old), (new, None)] if old else [(new, None)]:
            seat, length = self._cell.rack[name].seat, self._length(carried)
            self._planner.set_obstacles(scene | racked(self._cell, carried))
            self._planner.carry(self._blocks(carried))
            rise = self._rise(start, clear + length, self._rim + length)
            visits.append(Docking(name, not carried, self._hop(rise, seat, (0,), seat.top, seat.top + length + 0.02)))
            start = visits[-1].hop.move.end
        return visits

    def _rise(self, start: Array, z: float, beside_z: float) -> tuple[Trajectory, float]:
        """Straight up to at least `z`, and how long that move is well above `beside_z`."""
        pose = self._planner.tool_pose(start).copy()
        low, pose[2, 3] = pose[2, 3], max(z, pose[2, 3])
        move = self._planner.straight(start, pose)
        return move, move.times[-1] - _time_at(move, (beside_z + _STRAIGHT_M - low) / max(z - low, 1e-6))

    def _hop(
        self, rise: tuple[Trajectory, float], goal: Block, turns: tuple[float, ...], z: float, beside_z: float
    ) -> Hop:
        up, planner, limits = rise[0], self._planner, self._cell.limits
        height = planner.tool_pose(up.end)[2, 3]
        across = planner.plan(up.end, *(goal.tool_pose(height, turn) for turn in turns))
        above = planner.tool_pose(across.end)
        pose = min((goal.tool_pose(z, turn) for turn in turns), key=lambda pose: np.abs(pose - above).sum())
        down = planner.straight(across.end, pose)
        over = joined(up, across, rise[1], limits, planner.is_free)
        free_s = _time_at(down, (height - beside_z - _STRAIGHT_M) / max(height - z, 1e-6))
        whole = joined(over, down, min(free_s, over.times[-1] - up.times[-1]), limits, planner.is_free)
        return Hop(whole, up.times[-1], over.times[-1])

    def _home(self, rise: tuple[Trajectory, float]) -> Hop:
        back = self._planner.plan_joints(rise[0].end, self._cell.robot.home)
        move = joined(rise[0], back, rise[1], self._cell.limits, self._planner.is_free)
        return Hop(move, rise[0].times[-1], move.times[-1])

    def _check_known(self, mounted: str | None) -> None:
        if mounted and mounted not in self._cell.rack:
            raise MotionError(f"the arm carries '{mounted}', which has no slot in the rack")

    def _blocks(self, tool: str | None) -> list[Block]:
        return tool_blocks(self._cell.sorting.catalogue[tool]) if tool else []

    def _length(self, tool: str | None) -> float:
        return self._cell.sorting.catalogue[tool].length_mm / 1000 if tool else 0


def _time_at(move: Trajectory, share: float) -> float:
    """When the move has gone this share of its way."""
    along = distances(move.positions)
    return float(np.interp(share * along[-1], along, move.times)) if share > 0 else 0
