"""Takes one item from the table to its bin."""

import threading
import time
from collections.abc import Callable
from typing import Protocol

import numpy as np

from pickcell.config.cell import Cell
from pickcell.core.arrays import Array
from pickcell.core.codes import Outcome
from pickcell.core.errors import MotionError, NoPlanError
from pickcell.core.record import Inspection
from pickcell.devices.arm import Arm
from pickcell.devices.gripper import Gripper
from pickcell.manipulation.bins import Bins
from pickcell.manipulation.grasps import grasp_with
from pickcell.manipulation.planner import Planner
from pickcell.manipulation.trips import Hop, Trip, TripPlanner
from pickcell.routing.rules import SortResult, route


class Witness(Protocol):
    """Is told how a trip goes, in the thread that makes it."""

    def starting(self, trip: Trip) -> None:
        """Comes before the first move. Raising `MotionError` calls the trip off."""

    def cleared(self) -> None:
        """The item is above its bin, which has room for more, and the arm will not come back unasked."""

    def released(self, fate: SortResult) -> None: ...


class Executor:
    """Goes through change, fetch, grip, carry, open and leave. After a fault it moves again only for `retreat`."""

    def __init__(self, cell: Cell, planner: Planner, arm: Arm, io: Gripper) -> None:
        self._cell, self._trips, self._arm, self._io = cell, TripPlanner(cell, planner), arm, io
        self._switching = threading.Lock()
        self.bins = Bins(cell.bins)
        self.fault: str | None = None

    def sort(self, item: Inspection, witness: Witness) -> SortResult:
        fate, started = route(self._cell, item), time.perf_counter()
        if fate.bin is None or item.measurement is None or item.goods is None:
            return fate
        if self.fault:
            return SortResult(Outcome.LEFT, reason=f"the cell has stopped: {self.fault}")
        tool = item.goods.tool if self._cell.rack else None
        try:
            if self._io.holding():
                self.halt("the tool already holds something")
                raise MotionError(self.fault)
            grasp = grasp_with(self._cell.sorting.catalogue[tool] if tool else None, item.measurement)

            def plan(bin: str) -> Trip:
                place = self.bins.place_for(bin, grasp)
                return self._trips.trip(self._arm.joints(), self._mounted(), tool, grasp, place, self.bins.blocks())

            try:
                trip = plan(fate.bin)
            except NoPlanError as error:
                fate = SortResult(Outcome.REJECTED, self._cell.reject_bin, str(error))
                trip = plan(self._cell.reject_bin)
            item.seconds["plan"] = time.perf_counter() - started
            if self.fault:
                raise MotionError(f"the cell has stopped: {self.fault}")
            witness.starting(trip)
        except (NoPlanError, MotionError) as error:
            return SortResult(Outcome.LEFT, reason=str(error))
        return self._run(trip, fate, witness, irregular=item.measurement.irregular)

    def halt(self, fault: str) -> None:
        """Stops the arm, from any thread. The tool keeps its grip."""
        with self._switching:
            self.fault = self.fault or fault
            self._arm.stop()
            self._io.stop()

    def resume(self) -> None:
        """Lifts a halt. `retreat` or `release` must come next."""
        with self._switching:
            self.fault = None
            self._arm.resume()
            self._io.resume()

    def retreat(self) -> None:
        """Goes home by a new plan, from the measured joints and with the tool that the changer reports."""
        try:
            if self._io.holding():
                raise MotionError("the tool holds an item: take hold of it, then release it")
            self._open()
            self._withdraw(self._trips.retreat(self._arm.joints(), self._mounted(), self.bins.blocks()))
        except NoPlanError as error:
            self.halt(f"{error}: jog the arm clear")
        except MotionError as error:
            self.halt(str(error))

    def release(self, fault: str) -> None:
        """Opens the tool for an operator, and halts again."""
        try:
            self._open()
        except MotionError as error:
            fault = str(error)
        self.halt(fault)

    def _run(self, trip: Trip, fate: SortResult, witness: Witness, *, irregular: bool) -> SortResult:
        settled, bin = None, str(fate.bin)
        try:
            try:
                self._change(trip)
            except MotionError as error:
                settled = SortResult(Outcome.LEFT, reason=f"the cell has stopped: {error}")
                raise
            self._move(trip.fetch, trip.fetch.risen_s, lambda: self._io.spread(trip.grasp.opening or 0))
            if not self._io.grip():
                self._open()
                settled = SortResult(Outcome.LEFT, reason="the tool did not get hold of the item", missed=True)
                self._withdraw(trip.give_up)
                return settled
            early = self._cell.overlap and not self.bins.is_full_with(bin, trip.place, irregular=irregular)
            self._move(trip.carry, trip.carry.arrived_s, witness.cleared if early else lambda: None, loaded=True)
            self._open()
            settled = fate
            self.bins.add(bin, trip.place, irregular=irregular)
            witness.released(fate)
            self._withdraw(trip.leave)
        except MotionError as error:
            self.halt(str(error))
        return settled or SortResult(Outcome.FAULT, reason=self.fault)

    def _change(self, trip: Trip) -> None:
        """The arm leaves a slot only once the changer confirms which tool it has."""
        if trip.change and trip.change[0].take and not self._io.couple(None):
            raise MotionError("the empty changer did not unlock")
        for visit in trip.change:
            self._move(visit.hop, 0, lambda: self._io.spread(0))
            if not self._io.couple(visit.tool if visit.take else None):
                raise MotionError(f"the changer did not {'lock' if visit.take else 'let go of'} {visit.tool}")

    def _withdraw(self, hop: Hop) -> None:
        """The jaws close once they are clear of the item, so that the tool fits its slot."""
        self._move(hop, hop.risen_s, lambda: self._io.spread(0))

    def _move(self, hop: Hop, cue_s: float, cue: Callable[[], None], *, loaded: bool = False) -> None:
        """Calls `cue` once, when the arm has come as far as it was to be at `cue_s`."""
        move, cues = hop.move, [cue]

        def watch(joints: Array) -> None:
            if loaded and not self._io.holding():
                raise MotionError("the item was lost on the way")
            if cues and move.times[np.abs(move.positions - joints).sum(axis=1).argmin()] >= cue_s:
                cues.pop()()

        watch(move.positions[0])
        self._arm.execute(move, watch)
        cue_s = 0
        watch(move.end)

    def _mounted(self) -> str | None:
        return self._io.mounted() if self._cell.rack else None

    def _open(self) -> None:
        if not self._io.open():
            raise MotionError("the tool did not let go")
