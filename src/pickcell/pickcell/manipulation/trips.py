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
from pickcell.manipulation.planner import ITEM, Planner
from pickcell.manipulation.timing import distances, joined

_DROP_M = 0.005
"""An item is released this far above its place."""
_CLEARANCE_M = 0.07
"""A transfer starts and ends this far above the obstacles."""
_STRAIGHT_M = 0.025
"""A tool goes straight up or down while it is beside what it visits, and for this much above."""
_DOCKING_M = 0.02
"""Lengthens the straight descent into a slot."""
_RACKED_GAP_M = 0.004
"""A racked tool's collision box starts this far below the changer's face."""
_MIN_TRAVEL_M = 1e-6
"""Avoids a division by zero for a move of no length."""
_EITHER_WAY_RAD = (0, np.pi)
"""A grasp is the same after half a turn."""


@dataclass(frozen=True)
class Hop:
    """Up, across and down, in one move."""

    move: Trajectory
    risen_s: float
    arrived_s: float
    """The time at which the tool is above its goal."""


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

    def seconds(self, speed_scale: float) -> dict[str, float]:
        phases = {
            "change": [visit.hop for visit in self.change],
            "fetch": [self.fetch],
            "carry": [self.carry],
            "leave": [self.leave],
        }
        planned_s = {name: sum(hop.move.times[-1] for hop in hops) for name, hops in phases.items()}
        return {name: round(float(seconds / speed_scale), 2) for name, seconds in planned_s.items()}


@dataclass(frozen=True)
class _Lift:
    """A move straight up."""

    move: Trajectory
    blend_s: float
    """How long before its end the next move may start."""

    @property
    def duration_s(self) -> float:
        return self.move.times[-1]


def racked(cell: Cell, away: str | None) -> dict[str, Block]:
    """The tools in the rack as obstacles, except the one that is `away`."""
    blocks = {}
    for name, slot in cell.rack.items():
        if name == away:
            continue
        tool = cell.sorting.catalogue[name]
        length = tool.length_mm / 1000
        footprint = np.max([2 * np.abs(part.centre[:2]) + part.size[:2] for part in tool_blocks(tool)], axis=0)
        centre = slot.seat.centre - np.array([0, 0, (length + _RACKED_GAP_M) / 2])
        size = np.append(footprint, length - _RACKED_GAP_M)
        blocks[f"racked {name}"] = Block(centre, size, slot.seat.yaw)
    return blocks


class TripPlanner:
    """Plans hops: a lift to `transfer_z`, a transfer, and a descent.

    Names that end in `_z` are heights in the table frame. Below `clear_z`, the tool is beside an obstacle.
    """

    def __init__(self, cell: Cell, planner: Planner) -> None:
        self._cell = cell
        self._planner = planner
        self._limits = planner.limits()
        self._fixtures = cell.fixtures()
        seats = [slot.seat.top for slot in cell.rack.values()]
        full_bins = [bin.block.top + ABOVE_RIM_M for bin in cell.bins.values()]
        self._rim_z = max(0, *seats, *full_bins)

    def trip(
        self, start: Array, mounted: str | None, tool: str | None, grasp: Grasp, place: Block, filled: dict[str, Block]
    ) -> Trip:
        """`filled` is what the bins hold."""
        item = grasp.item
        scene = self._fixtures | filled
        tip_transfer_z = max(self._rim_z, item.top) + _CLEARANCE_M
        change: list[Docking] = []
        if tool and tool != mounted:
            change = self._change_tool(start, mounted, tool, scene | {ITEM: item}, tip_transfer_z)
            start = change[-1].hop.move.end
        scene |= racked(self._cell, tool)
        transfer_z = max(tip_transfer_z + grasp.length, grasp.height + _CLEARANCE_M)
        over_item_z = item.top + grasp.length
        over_rim_z = self._rim_z + grasp.length

        self._planner.set_obstacles(scene | {ITEM: item})
        self._planner.carry(self._tool_blocks(tool))
        lift = self._lift(start, transfer_z, clear_z=over_rim_z)
        self._planner.carry(grasp.tool)
        fetch = self._hop(lift, item, _EITHER_WAY_RAD, goal_z=grasp.height, clear_z=over_item_z)
        lift = self._lift(fetch.move.end, transfer_z, clear_z=over_item_z)
        give_up = self._home(lift)

        self._planner.set_obstacles(scene)
        self._planner.carry(grasp.loaded)
        lift = self._lift(fetch.move.end, self._rim_z + _CLEARANCE_M + grasp.height, clear_z=grasp.height)
        release_z = place.top - item.size[2] + grasp.height + _DROP_M
        carry = self._hop(lift, place, _EITHER_WAY_RAD, goal_z=release_z, clear_z=self._rim_z + grasp.height)

        self._planner.set_obstacles(scene | {ITEM: place})
        self._planner.carry(grasp.tool)
        lift = self._lift(carry.move.end, over_rim_z + _CLEARANCE_M, clear_z=over_rim_z)
        if self._cell.overlap:
            leave = Hop(lift.move, risen_s=lift.duration_s, arrived_s=lift.duration_s)
        else:
            leave = self._home(lift)
        return Trip(grasp, place, change, fetch, give_up, carry, leave)

    def retreat(self, start: Array, mounted: str | None, filled: dict[str, Block]) -> Hop:
        """Home from wherever the arm has stopped, which may be in a bin or a slot."""
        self._check_known(mounted)
        self._planner.set_obstacles(self._fixtures | filled | racked(self._cell, mounted))
        self._planner.carry(self._tool_blocks(mounted))
        clear_z = self._rim_z + self._tool_length(mounted)
        return self._home(self._lift(start, clear_z + _CLEARANCE_M, clear_z=clear_z))

    def _change_tool(
        self, start: Array, old: str | None, new: str, scene: dict[str, Block], tip_transfer_z: float
    ) -> list[Docking]:
        self._check_known(old)
        visits = []
        if old:
            hop = self._dock(start, scene, tip_transfer_z, slot=old, mounted=old)
            visits.append(Docking(old, take=False, hop=hop))
            start = hop.move.end
        hop = self._dock(start, scene, tip_transfer_z, slot=new, mounted=None)
        visits.append(Docking(new, take=True, hop=hop))
        return visits

    def _dock(
        self, start: Array, scene: dict[str, Block], tip_transfer_z: float, *, slot: str, mounted: str | None
    ) -> Hop:
        seat = self._cell.rack[slot].seat
        length = self._tool_length(mounted)
        self._planner.set_obstacles(scene | racked(self._cell, mounted))
        self._planner.carry(self._tool_blocks(mounted))
        lift = self._lift(start, tip_transfer_z + length, clear_z=self._rim_z + length)
        return self._hop(lift, seat, turns=(0,), goal_z=seat.top, clear_z=seat.top + length + _DOCKING_M)

    def _lift(self, start: Array, transfer_z: float, *, clear_z: float) -> _Lift:
        """Straight up to at least `transfer_z`. The part that is well above `clear_z` may be blended."""
        pose = self._planner.tool_pose(start).copy()
        start_z = pose[2, 3]
        pose[2, 3] = max(transfer_z, start_z)
        move = self._planner.straight(start, pose)
        straight_share = (clear_z + _STRAIGHT_M - start_z) / max(transfer_z - start_z, _MIN_TRAVEL_M)
        return _Lift(move, blend_s=move.times[-1] - _time_at(move, straight_share))

    def _hop(self, lift: _Lift, goal: Block, turns: tuple[float, ...], *, goal_z: float, clear_z: float) -> Hop:
        """The lift, a transfer to above the goal, and a descent to `goal_z`, blended into one move."""
        planner = self._planner
        limits = self._limits
        transfer_z = planner.tool_pose(lift.move.end)[2, 3]
        transfer = planner.plan(lift.move.end, *(goal.tool_pose(transfer_z, turn) for turn in turns))
        # The descent keeps whichever turn the transfer chose.
        above = planner.tool_pose(transfer.end)
        goal_poses = [goal.tool_pose(goal_z, turn) for turn in turns]
        goal_pose = min(goal_poses, key=lambda pose: np.abs(pose - above).sum())
        descent = planner.straight(transfer.end, goal_pose)

        approach = joined(lift.move, transfer, lift.blend_s, limits, planner.is_free)
        arrived_s = approach.times[-1]
        blend_share = (transfer_z - clear_z - _STRAIGHT_M) / max(transfer_z - goal_z, _MIN_TRAVEL_M)
        blend_s = min(_time_at(descent, blend_share), arrived_s - lift.duration_s)
        move = joined(approach, descent, blend_s, limits, planner.is_free)
        return Hop(move, risen_s=lift.duration_s, arrived_s=arrived_s)

    def _home(self, lift: _Lift) -> Hop:
        transfer = self._planner.plan_joints(lift.move.end, self._cell.robot.home)
        move = joined(lift.move, transfer, lift.blend_s, self._limits, self._planner.is_free)
        return Hop(move, risen_s=lift.duration_s, arrived_s=move.times[-1])

    def _check_known(self, mounted: str | None) -> None:
        if mounted and mounted not in self._cell.rack:
            raise MotionError(f"the arm carries '{mounted}', which has no slot in the rack")

    def _tool_blocks(self, tool: str | None) -> list[Block]:
        return tool_blocks(self._cell.sorting.catalogue[tool]) if tool else []

    def _tool_length(self, tool: str | None) -> float:
        return self._cell.sorting.catalogue[tool].length_mm / 1000 if tool else 0


def _time_at(move: Trajectory, share: float) -> float:
    """The time at which the move has covered this share of its path."""
    along = distances(move.positions)
    return float(np.interp(share * along[-1], along, move.times)) if share > 0 else 0
