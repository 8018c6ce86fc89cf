"""One outcome an item, whatever happens, with a real database and pretended hardware."""

import json
import shutil
import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pickcell.control.dispatcher import Dispatcher
from pickcell.control.join import STAGES
from pickcell.core.photo import Photo
from pickcell.records.store import RecordStore
from tests.support.fake_hardware import Hardware


class Site:
    def __init__(self, cell, folder, item, hardware=None):
        self.cell, self.folder, self.item, self.hardware = cell, folder, item, hardware or Hardware()
        self.told, self.now, self.retakes, self.woken = [], 0, False, threading.Event()
        self.ledger = RecordStore(folder / "records.jsonl", cell.storage, hand_off=True)
        self.wake, self.show, self.complain = self.woken.set, lambda *_: None, pytest.fail
        self.dispatcher = Dispatcher(cell, self.ledger, self.hardware.picker(cell), self, self.now)

    def tell(self, entry):
        assert self.ledger.find(entry.record["id"]).record == json.loads(json.dumps(entry.record))
        self.told.append(entry.record)

    def recapture(self, _):
        return self.retakes

    def answer(self, name, stages=STAGES):
        for stage in stages:
            if capture := self.dispatcher.hear(name, 1, self.now):
                capture.answers[stage], capture.photos = None, {"top": Photo("jpg", bytes(1000))}
                vars(capture.inspection).update(
                    {key: vars(self.item)[key] for key in ("measurement", "barcodes", "goods")}
                )

    def capture(self, name, stages=STAGES, again=False):
        self.dispatcher.announce(name, 1, self.now, again=again)
        self.answer(name, stages)

    def settle(self, seconds=0):
        for _ in range(seconds):
            self.now += 1
            self.dispatcher.advance(self.now)
        self.dispatcher.advance(self.now)
        while self.dispatcher._job:
            assert self.woken.wait(20)
            self.woken.clear()
            self.dispatcher.advance(self.now)
        return self.dispatcher.state()

    def sort(self, name):
        self.capture(name)
        self.settle()
        return self.told[-1]

    def stop(self):
        self.dispatcher.stop(self.now)

    def pause(self, paused):
        self.dispatcher.pause(paused)

    def empty(self, name):
        self.dispatcher.emptied(name)

    def reset(self, **options):
        self.now += 1
        return self.dispatcher.reset(self.now, **options)

    def crash_in_move(self, number, into):
        """Copies the files as a kill at that moment would leave them."""
        self.hardware.during[number] = lambda: shutil.copytree(self.folder, into)

    def journal(self):
        return [json.loads(line) for line in (self.folder / "records.jsonl").read_text().splitlines()]


@pytest.fixture
def start(cell, inspected, tmp_path):
    def make(folder="first", hardware=None, **changes):
        (tmp_path / folder).mkdir(exist_ok=True)
        return Site(replace(cell, **changes), tmp_path / folder, inspected(), hardware)

    return make


@pytest.mark.parametrize(("move", "outcome"), [(0, "fault"), (1, "fault"), (2, "placed")])
def test_a_crash_in_mid_move_leaves_one_true_record_and_a_cell_that_waits_for_a_reset(start, tmp_path, move, outcome):
    (site := start()).crash_in_move(move, tmp_path / "after")
    site.sort("a")
    after = start("after")
    assert (state := after.settle(2)).mode == "fault"
    assert state.bins["north"] == (outcome == "placed")
    assert [(record["outcome"], record["size_mm"]["length"]) for record in after.journal()] == [(outcome, 300)]
    assert after.sort("b")["outcome"] == "left"
    assert after.hardware.events == ["stop"]
    assert after.reset() is None
    assert after.settle().mode == "ready"
    assert after.sort("c")["outcome"] == "placed"


def test_a_stop_keeps_the_grip_outlasts_a_restart_and_needs_the_item_out_before_a_reset(start):
    site = start()
    site.hardware.during[1] = site.stop
    assert (site.sort("a")["outcome"], site.hardware.held, site.settle().mode) == ("fault", True, "stopped")
    site.ledger.close()
    site = start(hardware=site.hardware)
    assert site.settle().mode == "stopped"
    site.reset()
    assert "holds an item" in site.settle().reason
    site.reset(release=True)
    assert (site.settle().mode, site.hardware.held, site.hardware.events.count("move")) == ("fault", False, 1)
    site.reset()
    assert (site.settle().mode, site.hardware.events.count("move")) == ("ready", 2)
    assert site.reset() == "the cell has not stopped"


@pytest.mark.parametrize("event", ["next capture", "pause", "stop and reset", "sleep", "late announcement"])
def test_stale_photos_never_move_the_arm(start, event):
    site = start()
    if event == "sleep":
        site.now += 100
    site.capture("a", STAGES[:1], again=event == "late announcement")
    if event == "next capture":
        site.capture("b", [])
    elif event == "pause":
        site.dispatcher.pause(True)
        site.dispatcher.pause(False)
    elif event == "stop and reset":
        site.stop()
        site.reset()
        site.settle()
    site.answer("a")
    site.settle(70)
    assert site.told[0]["outcome"] == "left"
    assert "grip" not in site.hardware.events


@pytest.mark.parametrize(("overlap", "move", "second"), [(True, 1, "placed"), (True, 0, "left"), (False, 2, "left")])
def test_with_overlap_the_next_item_may_come_once_the_arm_is_over_the_bin(start, overlap, move, second):
    site, arrived, go_on = start(overlap=overlap), threading.Event(), threading.Event()
    site.hardware.during[move] = lambda: arrived.set() or go_on.wait(20)
    site.capture("a")
    site.dispatcher.advance(0)
    assert arrived.wait(20)
    assert site.dispatcher.state().can_take_item == (second == "placed")
    site.capture("b")
    site.dispatcher.advance(0)
    go_on.set()
    site.settle()
    assert {record["id"]: record["outcome"] for record in site.told} == {"a": "placed", "b": second}


def test_a_reset_never_undoes_a_stop_that_has_overtaken_it(start):
    (site := start()).dispatcher.stop(0.3)
    assert "try again" in site.dispatcher.reset(0.2)
    assert site.settle().mode == "stopped"


def test_a_reset_after_a_drop_opens_the_tool_before_it_moves(start):
    (site := start(hardware=Hardware(drops_at=1))).sort("a")
    site.reset()
    assert (site.settle().mode, site.hardware.events[-3:]) == ("ready", ["stop", "open", "move"])


def test_a_pause_during_planning_calls_the_trip_off(start):
    site = start()
    site.hardware.joints = lambda: site.dispatcher.pause(True) or Hardware().joints()
    site.dispatcher._picker._arm.joints = site.hardware.joints
    assert (site.sort("a")["outcome"], site.hardware.events) == ("left", [])


def test_the_cell_is_not_paused_while_it_moves_and_an_item_that_lands_after_an_emptying_counts(start):
    (site := start()).sort("a")
    modes = []

    def operator():
        site.dispatcher.pause(True)
        site.dispatcher.emptied("north")
        modes.append(site.dispatcher.state().mode)

    site.hardware.during[4] = operator
    site.sort("b")
    assert (modes, site.settle().mode, site.settle().bins["north"]) == (["sorting"], "paused", 1)


def test_a_retake_during_a_pause_is_still_the_same_item(start):
    (site := start(hardware=Hardware(grips=False))).retakes = True
    site.capture("a")
    site.settle()
    site.dispatcher.pause(True)
    site.capture("a again")
    site.settle(200)
    assert [record["id"] for record in site.journal()] == ["a"]


def test_a_missed_item_is_tried_once_more_under_its_first_id(start):
    site = start(hardware=Hardware(grips=False))
    site.retakes = True
    site.capture("a")
    assert not site.settle().can_take_item
    site.hardware.grips = True
    assert site.sort("a again")["id"] == "a"
    site.ledger.close()
    (site := start()).capture("a again")
    site.settle(70)
    assert [(record["id"], record["outcome"]) for record in site.journal()] == [("a", "placed")]


def test_a_disk_that_is_nearly_full_pauses_the_cell_until_there_is_room(start, monkeypatch):
    site = start()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8))
    assert ((state := site.settle(2)).mode, "100 MB free" in state.reason, "room" in state.advice) == ("paused", 1, 1)
    assert (site.sort("a")["outcome"], site.hardware.events) == ("left", [])
    monkeypatch.undo()
    assert site.settle(2).mode == "ready"


def test_a_write_that_fails_keeps_the_arm_still_and_loses_no_outcome(start):
    site = start()
    site.item.barcodes[0] = replace(site.item.barcodes[0], text="PK1" + 9000 * "0")
    site.ledger._database.execute("PRAGMA max_page_count = 1")
    site.capture("a")
    assert ((state := site.settle(3)).mode, site.told, site.hardware.events) == ("paused", [], [])
    assert "disk is full" in state.reason
    site.ledger._database.execute("PRAGMA max_page_count = 10000")
    assert site.settle(3).mode == "ready"
    assert [record["outcome"] for record in site.journal()] == ["left"]


def test_the_bins_and_a_pause_outlast_a_restart(start):
    (site := start()).sort("a")
    site.dispatcher.pause(True)
    site.ledger.close()
    site = start()
    assert (site.settle().mode, site.settle().bins["north"]) == ("paused", 1)
    assert site.dispatcher.emptied("north")
    assert site.settle().bins["north"] == 0


events = st.sampled_from(["announce", "again", *STAGES, "wait", "long wait", "stop", "reset", "restart"])


@settings(max_examples=30)
@given(st.lists(st.tuples(events, st.sampled_from("abc")), max_size=30))
def test_any_order_of_events_gives_each_item_one_outcome(cell, inspected, tmp_path_factory, happenings):
    site, heard = Site(cell, tmp_path_factory.mktemp("site"), inspected()), set()
    for event, name in happenings:
        if event in ("announce", "again", *STAGES):
            heard.add(name)
            site.answer(name, [event]) if event in STAGES else site.capture(name, STAGES[:2], again=event == "again")
        elif event == "restart":
            site.settle()
            site.ledger.close()
            site = Site(cell, site.folder, site.item)
        elif event in ("stop", "reset"):
            getattr(site, event)()
        else:
            site.settle(70 * (event == "long wait"))
    site.settle(70)
    assert sorted(record["id"] for record in site.journal()) == sorted(heard)
