"""Takes one item from the table to its bin."""

from dataclasses import dataclass, replace

import numpy as np

from pickcell.picking.bins import Bins
from pickcell.picking.cell import Cell
from pickcell.picking.changing import Docking, change, plan_change, racked
from pickcell.picking.grasps import Grasp, grasp_with
from pickcell.picking.motion import Block, Motion, MotionError, NoPlanError, ToolIo, Trajectory
from pickcell.picking.packing import ABOVE_RIM_M
from pickcell.picking.routing import Fate, Outcome, route
from pickcell.records import Inspection

_DROP_M = 0.005
_CLEARANCE_M, _BERTH_M = 0.06, 0.05


@dataclass(frozen=True)
class _Trip:
    """Every move for one item. All are planned before the first starts, so a failed plan leaves the item alone."""

    place: Block
    change: list[Docking]
    fetch: list[Trajectory]
    give_up: list[Trajectory]
    carry: list[Trajectory]
    leave: list[Trajectory]


class Picker:
    """Goes through change, fetch, grip, carry, open and leave. After a fault it never moves again."""

    def __init__(self, cell: Cell, motion: Motion, io: ToolIo) -> None:
        self._cell, self._motion, self._io = cell, motion, io
        self._home = np.radians(list(cell.robot.home_deg.values()))
        self._fixtures = cell.fixtures()
        self.bins = Bins(cell.bins)
        self.fault: str | None = None

    def sort(self, item: Inspection) -> Fate:
        fate = route(self._cell, item)
        if fate.bin is None or item.measurement is None or item.goods is None:
            return fate
        if self.fault:
            return Fate(Outcome.LEFT, reason=f"the cell has stopped: {self.fault}")
        tool = item.goods.tool if self._cell.rack else None
        try:
            if self._io.holding():
                raise MotionError("the tool already holds something")
            grasp = grasp_with(self._cell.sorting.catalogue[tool] if tool else None, item.measurement)
            try:
                trip = self._plan(tool, grasp, fate.bin)
            except NoPlanError as error:
                fate = Fate(Outcome.REJECTED, self._cell.reject_bin, str(error))
                trip = self._plan(tool, grasp, self._cell.reject_bin)
        except (NoPlanError, MotionError) as error:
            return Fate(Outcome.LEFT, reason=str(error))
        return self._run(trip, grasp, fate, irregular=item.measurement.irregular)

    def halt(self, fault: str) -> None:
        """Stops the arm for good. The tool keeps its grip."""
        self.fault = fault
        self._motion.stop()

    def _run(self, trip: _Trip, grasp: Grasp, fate: Fate, *, irregular: bool) -> Fate:
        settled = None
        try:
            try:
                change(self._motion, self._io, trip.change)
            except MotionError as error:
                settled = Fate(Outcome.LEFT, reason=f"the cell has stopped: {error}")
                raise
            self._io.spread(grasp.opening or 0)
            self._execute(trip.fetch)
            if not self._io.grip():
                self._open()
                settled = Fate(Outcome.LEFT, reason="the tool did not get hold of the item", missed=True)
                self._withdraw(trip.give_up)
                return settled
            for move in trip.carry:
                self._motion.execute(move)
                if not self._io.holding():
                    raise MotionError("the item was lost on the way")
            self._open()
            settled = fate
            self.bins.add(str(fate.bin), trip.place, irregular=irregular)
            self._withdraw(trip.leave)
        except MotionError as error:
            self.halt(str(error))
        return settled or Fate(Outcome.FAULT, reason=self.fault)

    def _execute(self, moves: list[Trajectory]) -> None:
        for move in moves:
            self._motion.execute(move)

    def _withdraw(self, moves: list[Trajectory]) -> None:
        """The jaws close once they are clear of the item, so that the tool fits its slot."""
        self._execute(moves[:1])
        self._io.spread(0)
        self._execute(moves[1:])

    def _open(self) -> None:
        if not self._io.open():
            raise MotionError("the tool did not let go")

    def _plan(self, tool: str | None, grasp: Grasp, bin_name: str) -> _Trip:
        cell, motion, item = self._cell, self._motion, grasp.item
        place, scene, start, visits = (
            self.bins.place_for(bin_name, grasp),
            self._fixtures | self.bins.blocks(),
            motion.joints(),
            [],
        )
        # Searched paths graze their obstacles, and the arm lags behind them in a fast move.
        berth = replace(item, size=item.size + 2 * _BERTH_M)
        if tool and (mounted := self._io.mounted()) != tool:
            if mounted and mounted not in cell.rack:
                raise MotionError(f"the arm carries '{mounted}', which has no slot in the rack")
            visits = plan_change(cell, motion, scene | {"item": berth}, start, mounted, tool)
            start = visits[-1].depart.end
        scene |= racked(cell, tool)
        clear = max(0, *(other.block.top + ABOVE_RIM_M for other in cell.bins.values())) + _CLEARANCE_M
        hover = clear + max(grasp.height, item.size[2] + grasp.length)

        motion.set_obstacles(scene | {"item": berth})
        motion.carry(grasp.tool)
        reach = motion.plan(start, item.tool_pose(hover))
        motion.set_obstacles(scene | {"item": item})
        down = motion.straight(reach.end, item.tool_pose(grasp.height))
        lift = motion.straight(down.end, item.tool_pose(hover))
        back = motion.plan_joints(lift.end, self._home)

        motion.set_obstacles(scene)
        motion.carry(grasp.loaded)
        loaded_lift = motion.straight(down.end, item.tool_pose(hover))
        across = motion.plan(loaded_lift.end, place.tool_pose(hover))
        lower = motion.straight(across.end, place.tool_pose(place.top - item.size[2] + grasp.height + _DROP_M))

        motion.set_obstacles(scene | {"item": place})
        motion.carry(grasp.tool)
        rise = motion.straight(lower.end, place.tool_pose(clear + grasp.length))
        home = motion.plan_joints(rise.end, self._home)
        return _Trip(place, visits, [reach, down], [lift, back], [loaded_lift, across, lower], [rise, home])
