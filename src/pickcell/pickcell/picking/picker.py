"""Takes one item from the table to its bin."""

from dataclasses import dataclass, replace

import numpy as np

from pickcell.picking.cell import Cell
from pickcell.picking.motion import Block, Motion, MotionError, NoPlanError, Tool, Trajectory
from pickcell.picking.packing import ABOVE_RIM_M, find_place
from pickcell.picking.routing import Fate, Outcome, route
from pickcell.records import Inspection

_TOOL_GAP_M = 0.003
"""The suction cup's bellows close this gap."""
_DROP_M = 0.005
_CLEARANCE_M = 0.06
_MARGIN_M = 0.004


@dataclass(frozen=True)
class _Trip:
    """Every move for one item. All are planned before the first starts, so a failed plan leaves the item alone."""

    place: Block
    fetch: list[Trajectory]
    give_up: list[Trajectory]
    carry: list[Trajectory]
    leave: list[Trajectory]


class Picker:
    """Goes through fetch, grip, carry, open and leave. After a fault it never moves again."""

    def __init__(self, cell: Cell, motion: Motion, tool: Tool) -> None:
        self._cell, self._motion, self._tool = cell, motion, tool
        self._home = np.radians(list(cell.robot.home_deg.values()))
        self._fixtures = cell.fixtures()
        self._contents: dict[str, list[Block]] = {name: [] for name in cell.bins}
        self.fault: str | None = None

    def sort(self, item: Inspection) -> Fate:
        fate = route(self._cell, item)
        if fate.bin is None or item.measurement is None:
            return fate
        if self.fault:
            return Fate(Outcome.LEFT, reason=f"the cell has stopped: {self.fault}")
        box = item.measurement.cuboid
        parcel = Block(box.centre, box.size, box.yaw)
        try:
            if self._tool.holding():
                raise MotionError("the tool already holds something")
            try:
                trip = self._plan(parcel, fate.bin)
            except NoPlanError as error:
                fate = Fate(Outcome.REJECTED, self._cell.reject_bin, str(error))
                trip = self._plan(parcel, self._cell.reject_bin)
        except (NoPlanError, MotionError) as error:
            return Fate(Outcome.LEFT, reason=str(error))
        return self._run(trip, fate)

    def halt(self, fault: str) -> None:
        """Stops the arm for good. The tool keeps its grip."""
        self.fault = fault
        self._motion.stop()

    def _run(self, trip: _Trip, fate: Fate) -> Fate:
        settled = None
        try:
            self._execute(trip.fetch)
            if not self._tool.grip():
                self._open()
                settled = Fate(Outcome.LEFT, reason="the tool did not get hold of the item")
                self._execute(trip.give_up)
                return settled
            for move in trip.carry:
                self._motion.execute(move)
                if not self._tool.holding():
                    raise MotionError("the item was lost on the way")
            self._open()
            settled = fate
            self._contents[str(fate.bin)].append(trip.place)
            self._execute(trip.leave)
        except MotionError as error:
            self.halt(str(error))
        return settled or Fate(Outcome.FAULT, reason=self.fault)

    def _execute(self, moves: list[Trajectory]) -> None:
        for move in moves:
            self._motion.execute(move)

    def _open(self) -> None:
        if not self._tool.open():
            raise MotionError("the tool did not let go")

    def _plan(self, parcel: Block, bin_name: str) -> _Trip:
        inside, motion = self._cell.bins[bin_name].block, self._motion
        place = find_place(inside, self._contents[bin_name], parcel.size)
        if place is None:
            raise NoPlanError(f"the {bin_name} bin has no room for the item")
        scene = self._fixtures | {
            f"{name} item {number}": block
            for name, blocks in self._contents.items()
            for number, block in enumerate(blocks)
        }
        highest_rim = max(0, *(other.block.top + ABOVE_RIM_M for other in self._cell.bins.values()))
        hover = highest_rim + _CLEARANCE_M + parcel.size[2]

        motion.release()
        motion.set_obstacles(scene | {"item": parcel})
        reach = motion.plan(motion.joints(), parcel.tool_pose(hover))
        down = motion.straight(reach.end, parcel.tool_pose(parcel.top + _TOOL_GAP_M))
        lift = motion.straight(down.end, parcel.tool_pose(hover))
        back = motion.plan_joints(lift.end, self._home)

        motion.set_obstacles(scene)
        # Wider than measured, for safety, and shorter, so that it does not count as touching what it stands on.
        motion.attach(replace(parcel, size=parcel.size + _MARGIN_M * np.array([2, 2, -1])), down.end)
        loaded_lift = motion.straight(down.end, parcel.tool_pose(hover))
        across = motion.plan(loaded_lift.end, place.tool_pose(hover))
        lower = motion.straight(across.end, place.tool_pose(place.top + _TOOL_GAP_M + _DROP_M))

        motion.release()
        motion.set_obstacles(scene | {"item": place})
        rise = motion.straight(lower.end, place.tool_pose(highest_rim + _CLEARANCE_M))
        home = motion.plan_joints(rise.end, self._home)
        return _Trip(place, [reach, down], [lift, back], [loaded_lift, across, lower], [rise, home])
