"""One outcome an item, whatever happens, with a real database and fake hardware."""

import shutil
import sqlite3
import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest

from pickcell.config.cameras import Cameras
from pickcell.control.guard import GUARD_LOST
from pickcell.core.codes import Cause, OutcomeCode, Reason
from pickcell.core.errors import RefusalError
from pickcell.core.inspection import Inspection
from tests.support.controlled import ANSWERS, Site
from tests.support.fake_hardware import Hardware

ON_REQUEST = Cameras(mode="on_request")
EMPTY = Inspection(refusal=RefusalError(Reason.NO_ITEM, "nothing stands on the table"))


@pytest.fixture
def start(cell, inspected, tmp_path):
    def make(folder="first", hardware=None, **changes):
        (tmp_path / folder).mkdir(exist_ok=True)
        return Site(cell.model_copy(update=changes), tmp_path / folder, inspected(), hardware)

    return make


def outcomes(records):
    return [(record.id, record.outcome) for record in records]


@pytest.mark.parametrize(("move", "outcome"), [(0, "fault"), (1, "fault"), (2, "placed")])
def test_a_crash_in_mid_move_leaves_one_true_record_and_a_cell_that_waits_for_a_reset(start, tmp_path, move, outcome):
    site = start()
    site.crash_in_move(move, tmp_path / "after")
    site.sort("a")
    after = start("after")
    status = after.settle(2)
    assert (status.mode, status.cause.code) == ("fault", "restarted")
    assert status.bins["north"] == (outcome == "placed")
    assert [(record.outcome, record.size_mm.length) for record in after.journal()] == [(outcome, 300)]
    assert outcomes(after.published) == [("a", outcome)]
    assert after.sort("b").outcome_code == "cell_halted"
    assert after.hardware.events == ["stop"]
    assert after.reset() is None
    assert after.settle().mode == "ready"
    assert after.sort("c").outcome == "placed"


def test_a_stop_keeps_the_grip_outlasts_a_restart_and_needs_the_item_out_before_a_reset(start):
    site = start()
    site.hardware.during[1] = site.stop
    record = site.sort("a")
    assert (record.outcome, record.outcome_code, site.hardware.held) == ("fault", "stopped", True)
    site.store.close()
    site = start(hardware=site.hardware)
    assert site.settle().mode == "stopped"
    site.reset()
    assert "holds an item" in site.settle().cause.text
    site.release()
    assert (site.settle().mode, site.hardware.held, site.hardware.events.count("move")) == ("fault", False, 1)
    site.reset()
    assert (site.settle().mode, site.hardware.events.count("move")) == ("ready", 2)
    assert site.reset() == "the cell has not stopped"


@pytest.mark.parametrize(
    ("event", "code"),
    [
        ("next capture", "superseded"),
        ("pause", "paused"),
        ("stop and reset", "cell_halted"),
        ("sleep", "stale_photos"),
        ("late announcement", "stale_photos"),
        ("guard lost", "guard_lost"),
    ],
)
def test_stale_photos_never_move_the_arm(start, event, code):
    site = start()
    if event == "sleep":
        site.now += 100
    site.capture("a", ANSWERS[:1], again=event == "late announcement")
    if event == "next capture":
        site.announce("b")
    elif event == "pause":
        site.controller.pause()
        site.controller.resume()
    elif event == "stop and reset":
        site.stop()
        site.reset()
        site.settle()
    elif event == "guard lost":
        site.controller.hold_while(GUARD_LOST, True)
        site.controller.hold_while(GUARD_LOST, False)
    site.answer("a")
    site.settle(20)
    assert (site.published[0].outcome, site.published[0].outcome_code) == ("left", code)
    assert site.published[0].size_mm.length == 300
    assert "grip" not in site.hardware.events


def test_old_captures_that_are_announced_again_do_not_call_off_a_fresh_one(start):
    site = start()
    site.stamps = {"a": 1, "b": 2, "c": 3}
    for name in "cab":
        site.intake.captured(name, site.stamps[name], again=name != "c")
    site.answer("c")
    assert site.settle().newest_stamp_ns == 3
    assert outcomes(site.published) == [("c", "placed")]


def test_a_goal_whose_frames_were_lost_on_a_trigger_line_has_one_record(start):
    site = start()
    site.intake.request("7", "r")
    site.intake.captured("lost", 1, again=True, refusal=RefusalError(Reason.INTERRUPTED, "sync was down"))
    site.settle(40)
    assert [(record.id, record.outcome_reason) for record in site.journal()] == [("7", "sync was down")]


def test_answers_that_overtake_their_announcement_count(start):
    site = start()
    site.stamps["a"] = 7
    site.answer("a")
    site.settle()
    site.intake.captured("a", 7, again=False)
    site.settle()
    assert outcomes(site.published) == [("a", "placed")]


@pytest.mark.parametrize(("overlap", "move", "second"), [(True, 1, "placed"), (True, 0, "left"), (False, 2, "left")])
def test_with_overlap_the_next_item_may_come_once_the_arm_is_over_the_bin(start, overlap, move, second):
    site = start(overlap=overlap)
    arrived = threading.Event()
    go_on = threading.Event()
    site.hardware.during[move] = lambda: arrived.set() or go_on.wait(20)
    site.capture("a")
    while not arrived.wait(0.005):
        site.controller.advance()
    site.controller.advance()
    assert site.controller.status().can_take_item == (second == "placed")
    site.capture("b")
    site.controller.advance()
    go_on.set()
    site.settle()
    assert dict(outcomes(site.published)) == {"a": "placed", "b": second}


def test_a_reset_never_undoes_a_stop_that_has_overtaken_it(start):
    site = start()
    site.stop()
    site.now += 0.2
    assert "try again" in site.controller.reset()
    assert site.settle().mode == "stopped"


def test_no_reset_moves_the_arm_without_the_guard(start):
    site = start()
    site.stop()
    site.settle()
    site.controller.hold_while(GUARD_LOST, True)
    assert site.reset() == "the guard node is not running"


def test_a_reset_after_a_drop_opens_the_tool_before_it_moves(start):
    site = start(hardware=Hardware(drops_at=1))
    assert site.sort("a").outcome_code == "item_lost"
    site.reset()
    assert (site.settle().mode, site.hardware.events[-3:]) == ("ready", ["stop", "open", "move"])


def test_a_pause_during_planning_calls_the_trip_off(start):
    site = start()
    site.hardware.joints = lambda: site.controller._arm.post(site.controller.pause) or Hardware().joints()
    assert (site.sort("a").outcome_code, site.hardware.events) == ("paused", [])


def test_a_bug_in_the_arms_thread_halts_the_cell_and_costs_no_outcome(start):
    site = start()
    site.hardware.during[1] = lambda: 1 / 0
    assert (site.sort("a").outcome_code, site.settle().mode) == ("internal_error", "fault")
    assert site.hardware.stopped


def test_the_cell_is_not_paused_while_it_moves_and_an_item_that_lands_after_an_emptying_counts(start):
    site = start()
    site.sort("a")
    modes = []

    def operator():
        site.controller.pause()
        site.controller.empty_bin("north")
        modes.append(site.controller.status().mode)

    site.hardware.during[4] = lambda: site.controller._arm.post(operator)
    assert site.sort("b").outcome == "placed"
    assert (modes, site.settle().mode, site.settle().bins["north"]) == (["sorting"], "paused", 1)


def test_the_bins_and_a_pause_outlast_a_restart(start):
    site = start()
    site.sort("a")
    site.controller.pause()
    site.settle()
    site.store.close()
    site = start()
    assert (site.settle().mode, site.settle().bins["north"]) == ("paused", 1)
    assert "no bin 'nord'" in site.controller.empty_bin("nord")
    assert site.controller.empty_bin("north") is None
    assert site.settle().bins["north"] == 0


class TestAMissedGrip:
    @pytest.fixture
    def missed(self, start):
        def make(**changes):
            site = start(hardware=Hardware(grips=False), **changes)
            site.listens_on_recapture = True
            site.capture("a")
            assert not site.settle().can_take_item
            site.hardware.grips = True
            return site

        return make

    def test_the_same_item_on_a_trigger_line_is_tried_once_more_under_its_first_id(self, missed):
        site = missed()
        record = site.sort("a again")
        assert (record.id, record.outcome, record.attempts) == ("a", "placed", 2)
        site.announce("a again", again=True)
        site.settle(20)
        assert outcomes(site.journal()) == [("a", "placed")]

    @pytest.mark.parametrize(
        "other", [{"texts": ["PK1001"]}, {"size": (0.3, 0.2, 0.14)}, {"pose": (0.05, 0, 0.4)}, {"goods": "puffed_food"}]
    )
    def test_another_item_on_a_trigger_line_keeps_its_own_id(self, missed, inspected, other):
        site = missed()
        site.sort("b", inspected(**other))
        assert outcomes(site.published) == [("a", "left"), ("b", "placed")]
        assert (site.published[0].outcome_code, site.published[0].texts) == ("grip_missed", ["PK1000"])

    def test_a_listener_that_takes_no_photos_costs_the_next_item_nothing(self, missed):
        site = missed()
        site.settle(5)
        site.sort("b")
        assert outcomes(site.published) == [("a", "left"), ("b", "placed")]

    def test_cameras_that_are_asked_give_the_retake_alone_its_id(self, missed):
        site = missed(cameras=ON_REQUEST)
        site.sort("b")
        site.capture(site.requested[-1])
        site.settle(20)
        assert outcomes(site.journal()) == [("a", "left"), ("b", "placed")]

    def test_a_retake_that_shows_nothing_moves_nothing_and_keeps_the_first_size(self, missed):
        site = missed(cameras=ON_REQUEST)
        record = site.sort(site.requested[-1], EMPTY)
        assert (record.outcome_code, record.size_mm.length, record.attempts) == ("grip_missed", 300, 1)

    def test_a_second_miss_is_the_last(self, missed):
        site = missed(cameras=ON_REQUEST)
        site.hardware.grips = False
        record = site.sort(site.requested[-1])
        assert (record.id, record.outcome_code, record.attempts) == ("a", "grip_missed", 2)


class TestAnIdThatComesAgain:
    @pytest.fixture
    def site(self, start):
        site = start(cameras=ON_REQUEST)
        site.sort("7")
        return site

    def test_at_once_it_is_a_repeat(self, site):
        site.intake.trigger_repeated("7")
        site.settle()
        assert (site.published, site.requested) == (2 * site.journal(), [])

    @pytest.mark.parametrize("since", ["some seconds", "another item", "a restart", "a restart of sync"])
    def test_with_a_parcel_on_the_table_it_is_a_new_item(self, site, start, inspected, since):
        if since == "another item":
            site.now += 0.1
            site.sort("8")
        elif since == "a restart":
            site.store.close()
            site = start(cameras=ON_REQUEST)
        else:
            site.settle(3)
        if since != "a restart of sync":
            site.intake.trigger_repeated("7")
            site.settle()
        record = site.sort(site.requested[-1] if site.requested else "7", inspected(texts=["PK2000"]))
        assert (record.id, record.id_use, record.bin) == ("7", 2, "south")
        assert [record.bin for record in site.journal() if record.id == "7"] == ["north", "south"]
        assert [record.id_use for record in site.published if record.id == "7"].count(1) <= 1

    def test_with_an_empty_table_it_is_a_late_repeat(self, site):
        site.settle(60)
        site.intake.trigger_repeated("7")
        site.settle()
        assert site.sort(site.requested[-1], EMPTY) == site.published[0]
        assert (len(site.journal()), site.store.interrupted()) == (1, [])

    @pytest.mark.parametrize("event", ["pause", "next item"])
    def test_a_late_repeat_that_is_cut_short_leaves_no_record(self, site, event):
        site.settle(60)
        site.intake.trigger_repeated("7")
        site.controller.pause() if event == "pause" else site.sort("8")
        site.settle(40)
        assert [record.id for record in site.journal()] == (["7"] if event == "pause" else ["7", "8"])

    def test_repeats_through_a_slow_restart_get_the_one_outcome(self, site, start):
        site.announce("8")
        site.store.close()
        site = start(cameras=ON_REQUEST)
        site.ready = False
        for _ in range(7):
            site.intake.trigger_repeated("8")
            site.settle(1)
        site.ready = True
        site.settle(1)
        assert (set(outcomes(site.published)), site.requested) == ({("8", "left")}, [])

    def test_long_after_a_crash_it_is_a_new_item(self, site, start, tmp_path):
        site.crash_in_move(5, tmp_path / "after")
        site.sort("8")
        site = start("after", cameras=ON_REQUEST)
        site.settle(60)
        site.intake.trigger_repeated("8")
        site.settle()
        assert site.sort(site.requested[-1]).id_use == 2

    def test_with_the_item_that_was_left_it_is_a_late_repeat(self, site, inspected):
        left = site.sort("8", inspected(size=(0.02, 0.02, 0.02)))
        assert left.outcome == "left"
        site.settle(60)
        site.intake.trigger_repeated("8")
        site.settle()
        assert site.sort(site.requested[-1]) == left


class TestARequest:
    @pytest.fixture
    def site(self, start):
        return start(cameras=ON_REQUEST)

    def test_it_waits_for_the_nodes_and_asks_until_it_is_heard(self, site):
        site.ready = False
        site.intake.request(" 7\r\n", "r")
        assert (site.settle(5).can_take_item, site.requested) == (False, [])
        site.ready = True
        site.settle(3)
        assert len(site.requested) > len(set(site.requested)) == 1
        assert outcomes([site.sort(site.requested[0])]) == [("7", "placed")]

    def test_it_is_left_if_no_capture_comes(self, site):
        site.intake.request("7", "r")
        site.settle(40)
        assert [record.outcome_code for record in site.published] == ["no_capture"]

    def test_sent_again_it_makes_no_second_item_even_after_a_restart(self, site, start):
        for _ in range(2):
            site.intake.request("7", "r")
            site.settle()
        first = site.sort(site.requested[0])
        site.store.close()
        site = start(cameras=ON_REQUEST)
        site.intake.request("7", "r")
        site.settle(2)
        assert (site.published, site.requested) == ([first], [])

    def test_an_inspection_moves_nothing_and_works_while_the_cell_is_stopped(self, site):
        site.stop()
        site.settle()
        site.intake.request("7", "r", inspect_only=True)
        site.settle()
        record = site.sort(site.requested[0])
        assert (record.outcome_code, record.size_mm.length, site.hardware.events) == ("inspect_only", 300, ["stop"])

    def test_it_can_be_cancelled_until_the_arm_moves(self, site):
        answers = []
        site.intake.request("7", "r")
        assert site.intake.cancel("r")
        site.intake.request("8", "s")
        site.hardware.during[0] = lambda: answers.append(site.intake.cancel("s"))
        site.settle()
        site.sort(site.requested[-1])
        assert ([record.outcome_code for record in site.published], answers) == (["cancelled", None], [False])

    @pytest.mark.parametrize("text", ["7" * 65, "7\x1b[2J"])
    def test_a_wrong_id_gets_an_outcome_that_says_so(self, site, text):
        site.intake.request(text, "r")
        site.settle()
        (record,) = site.published
        assert (record.outcome, record.reason_code, record.id.isprintable()) == ("left", "bad_input", True)


class TestStorage:
    def test_a_disk_that_is_nearly_full_pauses_the_cell_until_there_is_room(self, start, monkeypatch):
        site = start()
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8))
        status = site.settle(2)
        assert (status.mode, "100 MB free" in status.cause.text, "room" in status.advice) == ("paused", True, True)
        assert (site.sort("a").outcome_code, site.hardware.events) == ("storage_failed", [])
        monkeypatch.undo()
        assert site.settle(2).mode == "ready"

    def test_a_write_that_fails_keeps_the_arm_still_and_loses_no_outcome(self, start):
        site = start()
        site.item.barcodes[0] = replace(site.item.barcodes[0], text="PK1" + 9000 * "0")
        site.store._database.execute("PRAGMA max_page_count = 1")
        site.capture("a")
        status = site.settle(3)
        assert (status.mode, site.published, site.hardware.events) == ("paused", [], [])
        assert "disk is full" in status.cause.text
        site.store._database.execute("PRAGMA max_page_count = 10000")
        assert site.settle(3).mode == "ready"
        assert outcomes(site.journal()) == [("a", "left")]

    def test_a_locked_database_is_named_and_costs_no_outcome(self, start):
        site = start()
        other = sqlite3.connect(site.files.database)
        other.execute("BEGIN IMMEDIATE")
        site.capture("a")
        assert "another program has locked the database" in site.settle(1).cause.text
        other.close()
        assert (site.settle(2).mode, site.hardware.events) == ("ready", [])
        assert outcomes(site.published) == [("a", "left")]

    @pytest.mark.parametrize("harm", ["deleted", "emptied"])
    def test_a_database_that_is_lost_while_the_cell_runs_is_made_again_with_all_that_the_cell_knows(self, start, harm):
        site = start()
        site.sort("a")
        site.files.database.unlink() if harm == "deleted" else site.files.database.write_bytes(b"")
        assert site.sort("b").outcome == "placed"
        assert "1 records were recovered" in site.store.recovery
        site.store.close()
        after = start()
        assert (after.settle().mode, after.settle().bins["north"], after.store.newest("a").record.bin) == (
            "ready",
            2,
            "north",
        )

    def test_after_a_recovery_the_cell_is_halted_and_trusts_no_bin(self, start):
        site = start()
        site.sort("a")
        site.store.close()
        site.files.database.unlink()
        site = start()
        status = site.settle()
        assert (status.mode, status.cause.code) == ("fault", "records_recovered")
        assert status.full_bins == sorted(site.cell.bins)
        site.reset()
        site.settle()
        assert site.sort("b").outcome_code == "bin_full"
        site.controller.empty_bin("north")
        assert site.sort("c").outcome == "placed"


@pytest.mark.parametrize(
    ("code", "mode", "mode_afterwards"),
    [
        (OutcomeCode.SAFEGUARD_STOP, "paused", "ready"),
        (OutcomeCode.ARM_NOT_READY, "paused", "ready"),
        (OutcomeCode.PROTECTIVE_STOP, "stopped", "stopped"),
        (OutcomeCode.EMERGENCY_STOP, "stopped", "stopped"),
    ],
)
def test_the_arms_own_stop_at_rest_is_shown_and_calls_off_the_photos(
    cell, tmp_path, inspected, code, mode, mode_afterwards
):
    site = Site(cell, tmp_path, inspected())
    site.announce("before")
    site.hardware.obstruction = Cause(code, "somebody has stepped in")
    status = site.settle()
    assert (status.mode, status.cause.code, status.can_take_item, bool(status.advice)) == (mode, code, False, True)
    assert site.reset() is not None
    site.hardware.obstruction = None
    site.answer("before")
    assert site.settle().mode == mode_afterwards
    assert ([record.outcome for record in site.published], "move" in site.hardware.events) == (["left"], False)


def test_the_arm_is_told_of_the_items_mass_only_while_it_carries_it(cell, tmp_path, inspected):
    site = Site(cell, tmp_path, inspected(size=(0.2, 0.2, 0.1)))
    assert site.sort("a").outcome == "placed"
    fetch, (item,), leave = site.hardware.payloads
    assert (fetch, leave, item.mass_kg, item.depth_m) == (
        [],
        [],
        pytest.approx(0.6, abs=0.05),
        pytest.approx(0.05, abs=0.005),
    )
