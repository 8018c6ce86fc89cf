"""The two transition tables, alone and as the controller drives them through any order of events."""

import re
import shutil
import threading
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from pickcell.config.cameras import Cameras
from pickcell.control import cell_machine, item_machine
from pickcell.control.cell_machine import CellCommand, CellEvent, CellState
from pickcell.control.item_machine import ItemCommand
from pickcell.core.errors import MotionError
from pickcell.core.item import ItemState
from tests.support.controlled import ANSWERS, AT_REST, Site
from tests.support.fake_hardware import Hardware

ARCHITECTURE = Path(__file__).parents[2] / "docs" / "architecture.md"
OPENINGS = st.sampled_from([(3, False, None), (2, True, None), (1, False, "stop")])
"""Each run starts with an item that is placed, missed or stopped, so that all these come up."""


def reachable(table, start, without=None):
    states = {start}
    while (
        more := {after for (state, event), (after, _) in table.items() if state in states and event != without} - states
    ):
        states |= more
    return states


def test_an_item_gets_its_outcome_on_entering_done_and_can_always_get_there():
    table = item_machine.TRANSITIONS
    assert reachable(table, ItemState.REQUESTED) == set(ItemState)
    assert all(ItemState.DONE in reachable(table, state) for state in ItemState)
    assert all((after == ItemState.DONE) == (ItemCommand.FINISH in commands) for after, commands in table.values())
    assert reachable(table, ItemState.DONE) == {ItemState.DONE}
    assert reachable(table, ItemState.STALE) == {ItemState.STALE, ItemState.DONE}


@pytest.mark.parametrize("state", CellState)
def test_after_a_halt_only_a_reset_leads_to_motion(state):
    halted, commands = cell_machine.step(state, CellEvent.HALT)
    assert CellCommand.BRAKE in commands or state in (CellState.BRAKING, CellState.HALTED)
    assert reachable(cell_machine.TRANSITIONS, halted, without=CellEvent.RESET) <= set(cell_machine.HALTED_STATES)
    assert CellState.IDLE in reachable(cell_machine.TRANSITIONS, halted)


def test_the_docs_draw_both_tables():
    diagrams = re.findall(r"stateDiagram-v2\n(.*?)```", ARCHITECTURE.read_text(), re.DOTALL)
    drawn = [set(re.findall(r"(\w+) --> (\w+): (\w+)", diagram)) for diagram in diagrams]
    tables = (item_machine.TRANSITIONS, cell_machine.TRANSITIONS)
    assert drawn == [{(state, after, event) for (state, event), (after, _) in table.items()} for table in tables]


class GatedHardware(Hardware):
    """Each move waits until it is let through."""

    def __init__(self, on_move):
        super().__init__()
        self.on_move = on_move
        self.waiting = threading.Event()
        self.gate = threading.Semaphore(0)
        self.fails = False

    def execute(self, trajectory, watch):
        self.on_move()
        watch(trajectory.end)
        self.waiting.set()
        self.gate.acquire()
        if self.fails:
            self.fails = False
            raise MotionError("the controller gave up")
        super().execute(trajectory, watch)

    def let_through(self):
        if self.waiting.is_set():
            self.waiting.clear()
            self.gate.release()


def test_any_order_of_events_gives_each_item_one_outcome_and_never_moves_the_arm_unsafely(
    cell, inspected, tmp_path_factory
):
    seen = Counter()

    class World(RuleBasedStateMachine):
        """Keeps its own account of what may move the arm. Each item's barcode is its id."""

        @initialize(overlap=st.booleans(), mode=st.sampled_from(["triggered", "on_request"]), opening=OPENINGS)
        def start(self, overlap, mode, opening):
            self.cell = cell.model_copy(update={"overlap": overlap, "cameras": Cameras(mode=mode)})
            self.ids = []
            self.captures = {}
            self.fresh = None
            """The item whose photos nothing has outdated."""
            self.stopped = False
            self.paused = False
            self.violations = []
            self.published = []
            self.open(tmp_path_factory.mktemp("site"))
            self.work(*opening)

        def open(self, folder):
            self.site = Site(self.cell, folder, hardware=GatedHardware(self.on_move))
            self.site.listens_on_recapture = True
            self.site.published = self.published
            self.site.show = self.on_trip
            self.run()

        def on_move(self):
            if self.stopped:
                self.violations.append("a move began after a stop")

        def on_trip(self, trip):
            inspection = trip.item.inspection
            seen["trips"] += 1
            if inspection.barcodes[0].text != self.fresh:
                self.violations.append(f"a trip began for {inspection.barcodes[0].text} without fresh photos")
            self.fresh = None

        def run(self):
            """Until the arm rests, or waits in a move."""
            site = self.site
            while True:
                waits = site.hardware.waiting.is_set()
                site.controller.advance()
                if waits or site.controller.state in AT_REST:
                    site.controller.advance()
                    if waits or site.controller.state in AT_REST:
                        return
                site.woken.wait(0.001)
                site.woken.clear()

        def new_id(self):
            self.ids.append(f"PK1-{len(self.ids)}")
            self.fresh = None
            return self.ids[-1]

        def photograph(self, capture_id, item_id, again=False, answered=False):
            self.captures[capture_id] = item_id
            self.fresh = None if again or self.stopped or self.paused else item_id
            self.site.announce(capture_id, again)
            if answered:
                self.site.answer(capture_id, item=inspected(texts=[item_id], size=(0.1, 0.1, 0.05)))
            self.run()

        @rule(again=st.sampled_from([False, False, False, True]), answered=st.booleans())
        def trigger(self, again, answered):
            request = self.site.controller._items.request
            if request and self.cell.cameras.on_trigger_line and not request.item.attempts and not again:
                self.photograph(f"line-{len(self.captures)}", request.item.id, answered=answered)
            elif answered or not request:
                item_id = self.new_id()
                self.photograph(item_id, item_id, again, answered)

        @rule(moves=st.integers(0, 3), misses=st.booleans(), then=st.sampled_from([None, "stop", "pause", "trigger"]))
        def work(self, moves, misses, then):
            """The usual course of things, which single random events would seldom make, and then a disturbance."""
            self.let_the_arm_move(3, None)
            self.operate("resume")
            self.operate("recover")
            self.trigger(again=False, answered=True)
            self.let_the_arm_move(moves, "miss" if misses else None)
            self.take_requested_photos()
            if then == "trigger":
                self.trigger(again=False, answered=True)
            elif then:
                self.operate(then)

        @rule(first=st.integers(1, 3), between=st.sampled_from(["stop", "pause", "trigger"]))
        def disturb_an_inspection(self, first, between):
            self.work(3, misses=False, then=None)
            item_id = self.new_id()
            self.photograph(item_id, item_id)
            self.answer(0, ANSWERS[:first])
            self.trigger(again=False, answered=False) if between == "trigger" else self.operate(between)
            self.operate("resume")
            self.operate("recover")
            self.site.answer(item_id, item=inspected(texts=[item_id], size=(0.1, 0.1, 0.05)))
            self.run()

        @rule()
        def request(self):
            item_id = self.new_id()
            self.site.intake.request(item_id, f"request for {item_id}")
            self.run()

        @rule()
        def take_requested_photos(self):
            if request := self.site.controller._items.request:
                seen["retakes"] += bool(request.item.attempts)
                self.photograph(request.capture_id, request.item.id, answered=True)

        @rule(back=st.integers(0, 2), stages=st.sampled_from([ANSWERS, ANSWERS[:2], ANSWERS[2:]]))
        def answer(self, back, stages):
            for name in list(self.site.stamps)[::-1][back : back + 1]:
                self.site.answer(name, stages, inspected(texts=[self.captures[name]], size=(0.1, 0.1, 0.05)))
            self.run()

        @rule(back=st.integers(0, 2))
        def announce_again(self, back):
            for name in list(self.site.stamps)[::-1][back : back + 1]:
                self.site.announce(name, again=True)
            self.run()

        @rule(moves=st.integers(1, 3), trouble=st.sampled_from([None, None, None, "miss", "miss", "abort"]))
        def let_the_arm_move(self, moves, trouble):
            self.site.hardware.grips = trouble != "miss"
            self.site.hardware.fails = trouble == "abort" and self.site.hardware.waiting.is_set()
            for _ in range(moves):
                self.site.hardware.let_through()
                self.run()

        @rule(seconds=st.sampled_from([1, 1, 12]))
        def wait(self, seconds):
            for _ in range(seconds):
                self.site.now += 1
                self.run()

        @rule(command=st.sampled_from(["stop", "pause", "resume", "resume", "recover", "recover", "recover"]))
        def operate(self, command):
            if command == "stop":
                self.stopped = True
                self.site.stop()
            elif command == "recover":
                self.recover()
            else:
                self.paused = command == "pause"
                getattr(self.site.controller, command)()
            if command in ("stop", "pause"):
                self.fresh = None
            self.run()

        def recover(self):
            if self.site.controller.state == CellState.BRAKING:
                self.let_the_arm_move(1, None)
            self.site.release()
            self.run()
            if self.site.controller.state == CellState.HALTED:
                self.stopped = False
                assert self.site.reset() is None
                self.run()
                self.let_the_arm_move(1, None)

        @rule(really=st.booleans())
        def crash(self, really):
            if really:
                folder = tmp_path_factory.mktemp("site")
                shutil.copytree(self.site.folder, folder, dirs_exist_ok=True)
                self.end_site()
                self.fresh = None
                self.open(folder)

        def end_site(self):
            self.site.hardware.halt()
            self.site.hardware.let_through()
            self.site.controller._arm.join()
            self.site.store.close()

        @invariant()
        def is_safe(self):
            assert self.violations == []

        def teardown(self):
            try:
                for _ in range(4):
                    self.let_the_arm_move(3, None)
                    self.wait(12)
                journal = self.site.journal()
                assert sorted(record.id for record in journal) == sorted(self.ids)
                assert {record.to_json() for record in self.published} == {record.to_json() for record in journal}
                assert self.violations == []
                seen.update(record.outcome for record in journal)
            finally:
                self.end_site()

    run_state_machine_as_test(World, settings=settings(max_examples=50, stateful_step_count=30))
    assert min(seen[kind] for kind in ("trips", "retakes", "placed", "left", "fault")) >= 3, seen
