"""The faults of a shift. Each sorts one item under its name, checks what the fault must lead to, and clears up."""

import http.client
import signal
import sqlite3
import threading
import time
import zlib
from contextlib import closing
from functools import partial

import numpy as np

from pickcell.devices.mock import FLOOR
from pickcell.records.database import reading
from pickcell.records.handoff import idempotency_key
from pickcell.records.search import Search, find
from pickcell_nodes.description import PARTS
from tests.support.flood import HALF_SENT, half_sent_requests
from tests.support.harm import age_by_a_year, back_up, harm
from tests.support.stand import AT_ONCE
from tests.support.warehouse import DRIPPING_HEADER

_CRAWL = 0.25
"""A speedup at which a move takes long enough for any of the nodes to react."""
_CREEP_RAD_S = 0.05
_SHORT_OF_THE_END_RAD = 0.2


def expect(record, outcome, code=None, cause=""):
    assert (record.outcome, record.outcome_code) == (outcome, code), record
    assert cause in (record.outcome_reason or ""), record


def press_stop(site):
    with closing(http.client.HTTPConnection("127.0.0.1", site.cell.page.port, timeout=5)) as page:
        page.request("POST", "/stop", headers={"X-Pickcell": "page"})
        assert page.getresponse().status == 200


def await_page(site):
    def answers():
        try:
            with closing(http.client.HTTPConnection("127.0.0.1", site.cell.page.port, timeout=5)) as page:
                page.request("GET", "/state")
                return page.getresponse().status == 200
        except OSError:
            return False

    site.wait(answers, "the page")


def with_camera_fault(frames_to_send, outcome, code, cause, site, name, **how):
    site.camera_fault = frames_to_send
    record = site.sort(name, 1, **how)
    site.camera_fault = None
    expect(record, outcome, code, cause)


def silent(frames, _):
    return [(view, frame) for view, frame in frames.items() if view != "front"]


def lagging(frames, last):
    return (frames | {"rear": last["rear"]}).items()


def repeated(frames, last):
    return [*last.items(), *frames.items()]


def frozen_stage(site, name, **how):
    site.supervisor.processes["classify"].send_signal(signal.SIGSTOP)
    record = site.sort(name, 1, **how)
    site.supervisor.processes["classify"].send_signal(signal.SIGCONT)
    expect(record, "left", "no_result", "no answer in time from classify")


def burst(site, name, **_):
    record = site.sort(name, 1, before=[f"{name}-early-{number}" for number in range(12)])
    expect(record, "left", "no_result", "triggers a second")
    time.sleep(1)


def no_plan(site, name, **how):
    posture, _ = site.robot.joints()
    site.robot.jog(np.radians([0, 20, 30, -140, -90, 0]))
    record = site.sort(name, 1, **how)
    site.robot.jog(posture)
    expect(record, "left", "no_plan", "would touch something")


def controller_aborts(site, name, **how):
    site.hardware.before_carry = partial(setattr, site.hardware, "stuck", True)
    record = site.sort(name, 1, **how)
    site.hardware.stuck = False
    expect(record, "fault", "arm_failed", "did not arrive")


def failed_grip(site, name, **how):
    site.hardware.slippery = True
    record = site.sort(name, 1, **how)
    site.hardware.slippery = False
    expect(record, "left", "grip_missed")
    assert record.attempts == 2


def next_item_after_a_miss(site, name, **_):
    """The cameras miss the request for a retake, and the next item is triggered while the cell waits for it."""

    def ignore_the_retake():
        site.camera_fault = lambda *_: []
        site.after_photos = asked_again.set

    asked_again = threading.Event()
    site.hardware.slippery = True
    site.lay(1)
    site.after_photos = ignore_the_retake
    missed = site.expect(f"{name} missed")
    site.trigger(missed[0])
    site.wait(asked_again.is_set, "the retake")
    site.hardware.slippery = False
    site.camera_fault = None
    expect(site.sort(name, 3), "placed")
    expect(site.told[missed][0], "left", "grip_missed")
    assert site.told[missed][0].size_mm != site.told[name, 1][0].size_mm


def drop(site, name, **how):
    def let_fall():
        # An arm that is there at once would arrive before the tool's report.
        site.hardware.stuck = True
        site.robot.holding = False
        site.robot.dropped_into = FLOOR

    site.hardware.before_carry = let_fall
    record = site.sort(name, 1, **how)
    site.hardware.stuck = False
    expect(record, "fault", "item_lost")


def lock_fails(site, name, **how):
    site.hardware.jammed = True
    site.robot.tool = None
    site.wait(lambda: not site.client.state.tool, "pick to hear that no tool is mounted")
    record = site.sort(name, 1, **how)
    site.hardware.jammed = False
    expect(record, "left", "cell_halted", "did not lock")


def in_carry(event, codes, site, name, **how):
    """The event comes while the arm carries the item. The arm must come to rest short of the bin, and stay there."""
    carry = {}

    def slow_down():
        site.robot.speedup = _CRAWL
        carry["end"] = site.hardware.trajectories[-1].end
        carry["timer"] = threading.Timer(0.5, event, [site])
        carry["timer"].start()

    site.hardware.before_carry = slow_down
    record = site.sort(name, 1, **how)
    carry["timer"].join()
    site.wait(lambda: not site.robot.joints()[1].any(), "the arm to rest")
    resting, _ = site.robot.joints()
    site.await_nodes()
    assert site.fresh_state().mode in ("stopped", "fault")
    assert (record.outcome, record.outcome_code in codes, site.robot.holding) == ("fault", True, True), record
    assert np.abs(resting - carry["end"]).max() > _SHORT_OF_THE_END_RAD
    np.testing.assert_allclose(site.robot.joints()[0], resting, atol=0.02)


def slow_to_a_creep(site):
    """For a fault that takes seconds to notice."""
    path = site.hardware.trajectories[-1].positions
    here, _ = site.robot.joints()
    rest = path[np.abs(path - here).sum(axis=1).argmin() + 1 :]
    steps = np.diff(rest, axis=0, prepend=[here])
    seconds = np.abs(steps).max(axis=1) / _CREEP_RAD_S + 1e-6
    site.robot.speedup = 1
    site.robot.follow(seconds.cumsum(), rest, steps / seconds[:, None])


def kill_everything(site):
    """Nobody is left to brake, so the arm goes on until the guard is back."""
    slow_to_a_creep(site)
    site.kill(*PARTS["both"])


def freeze_pick(site):
    slow_to_a_creep(site)
    site.supervisor.processes["pick"].send_signal(signal.SIGSTOP)
    deadline = time.monotonic() + 60
    while not site.files.stop.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    site.supervisor.processes["pick"].send_signal(signal.SIGCONT)


def half_sent(site, name, **how):
    await_page(site)
    with half_sent_requests(site.cell.page.port, HALF_SENT[1]):
        in_carry(press_stop, ["stopped"], site, name, **how)


def stop_while_down(victims, site, name, **how):
    await_page(site)
    site.kill(*victims)
    press_stop(site)
    site.await_nodes()
    assert site.fresh_state().mode == "stopped"
    before, _ = site.robot.joints()
    expect(site.sort(name, 1, **how), "left", "cell_halted", "a stop was requested")
    np.testing.assert_allclose(site.robot.joints()[0], before)


def kill(victim, site, name, **how):
    """At a seeded moment of the item's way. Whatever its outcome, the audit checks that it is true."""

    def strike():
        time.sleep(np.random.default_rng(zlib.crc32(name.encode())).uniform(0, 0.25))
        site.kill(victim)
        struck.set()

    struck = threading.Event()
    site.after_photos = threading.Thread(target=strike).start
    record = site.sort(name, 1, **how)
    assert struck.wait(10)
    site.await_nodes()
    possible = {
        "pick": (None, "restarted", "stale_photos"),
        "guard": (None, "guard_lost", "cell_halted"),
        "monitor": (None,),
    }
    assert record.outcome_code in possible.get(victim, (None, "no_result")), record


def reused_id(site, name, **how):
    first = site.sort(name, 1, **how)
    site.tend()
    site.sort(f"{name} between", 0)
    site.tend()
    second = site.sort(name, 3, **how)
    expect(second, "placed")
    assert (second.id_use, site.robot.item_on_table) == (2, False)
    assert second.size_mm != first.size_mm


def late_repeat(site, name, **_):
    record = site.sort(name, 1)
    time.sleep(2.5)
    told = len(site.told[name, 1])
    site.trigger(name)
    site.wait(lambda: len(site.told[name, 1]) > told, "the outcome to come again")
    assert site.told[name, 1][-1] == record


def id_with_line_ending(site, name, **_):
    expect(site.sort(name, 1, typed=f"{name}\r\n"), "placed")


def harmed_database(kind, site, name, **how):
    back_up(site.files)
    expect(site.sort(name, 1, **how), "placed")
    site.kill("pick")
    harm(site.files, kind)
    site.await_nodes()
    state = site.fresh_state()
    assert (state.mode, state.reason_code, state.full_bins) == ("fault", "records_recovered", sorted(site.cell.bins))


def stop_and_restored_backup(site, name, **how):
    back_up(site.files)
    site.client.stop()
    site.wait(lambda: site.client.state.mode == "stopped", "the stop")
    site.kill("pick")
    harm(site.files, "restored")
    site.await_nodes()
    expect(site.sort(name, 1, **how), "left", "cell_halted")
    assert site.files.stop.exists()


def database_deleted_under_the_cell(site, name, **how):
    site.files.database.unlink()
    expect(site.sort(name, 1, **how), "placed")
    assert "records were recovered" in site.fresh_state().warnings[0]


def locked_database(site, name, **how):
    other = sqlite3.connect(site.files.database, check_same_thread=False)
    other.execute("BEGIN IMMEDIATE")
    reasons = []

    def unlock():
        deadline = time.monotonic() + 60
        while site.client.state.mode != "paused" and time.monotonic() < deadline:
            time.sleep(0.05)
        reasons.append(site.client.state.reason)
        other.close()

    threading.Thread(target=unlock).start()
    expect(site.sort(name, 1, **how), "left", "storage_failed", "locked")
    assert "another program has locked the database" in reasons[0]


def clock_a_year_ahead(site, name, **how):
    def with_images():
        with reading(site.files.database) as database:
            return [found.record.id for found in find(database, Search(with_images=True))]

    expect(site.sort(name, 1, **how), "placed")
    site.kill("pick")
    age_by_a_year(site.files)
    site.await_nodes()
    site.fresh_state()
    assert name in with_images()


def dripping_reply(site, name, **how):
    """The server has taken the record, never ends its reply, and answers each further post of it with 409."""
    key = idempotency_key(name, 1)
    received = site.warehouse.received
    usual = site.warehouse.answer
    site.warehouse.drips[name] = DRIPPING_HEADER
    conflict = 409, {}, "a duplicate"
    site.warehouse.answer = lambda record: conflict if record["id"] == name and key in received else usual(record)
    expect(site.sort(name, 1, **how), "placed")

    def is_set_aside():
        with reading(site.files.database) as database:
            return list(find(database, Search(id=name, set_aside=True)))

    if site.warehouse.is_up:
        site.wait(is_set_aside, "the duplicate to be set aside")


FAULTS = {
    "silent camera": partial(with_camera_fault, silent, "left", "no_result", "no frame came from the front camera"),
    "lagging camera": partial(with_camera_fault, lagging, "left", "no_result", "no frame came from the rear camera"),
    "repeated frame": partial(with_camera_fault, repeated, "placed", None, ""),
    "frozen stage": frozen_stage,
    "burst": burst,
    "no plan": no_plan,
    "controller aborts": controller_aborts,
    "failed grip": failed_grip,
    "next item after a miss": next_item_after_a_miss,
    "drop": drop,
    "lock fails": lock_fails,
    "stop in carry": partial(in_carry, lambda site: site.client.stop(), ["stopped"]),
    "stop behind half-sent requests": half_sent,
    "stop while pick is down": partial(stop_while_down, ["pick"]),
    "stop while pick and guard are down": partial(stop_while_down, ["pick", "guard"]),
    "pick killed in carry": partial(in_carry, lambda site: site.kill("pick"), ["restarted"]),
    "pick frozen in carry": partial(in_carry, freeze_pick, ["pick_lost", "arm_failed", "tool_failed"]),
    "guard killed in carry": partial(in_carry, lambda site: site.kill("guard"), ["guard_lost"]),
    "all killed in carry": partial(in_carry, kill_everything, ["restarted"]),
    "reused id": reused_id,
    "late repeat": late_repeat,
    "id with a line ending": id_with_line_ending,
    **{f"{kind} database": partial(harmed_database, kind) for kind in ("damaged", "emptied", "deleted", "restored")},
    "stop and restored backup": stop_and_restored_backup,
    "database deleted under the cell": database_deleted_under_the_cell,
    "locked database": locked_database,
    "clock a year ahead": clock_a_year_ahead,
    "dripping reply": dripping_reply,
}
KILLS = {f"kill {victim}": partial(kill, victim) for victim in PARTS["both"]}


def suffer(site, fault, name, *, by_action=False):
    try:
        (FAULTS | KILLS)[fault](site, name, by_action=by_action)
    finally:
        site.robot.speedup = AT_ONCE
        site.hardware.before_carry = None
        site.fresh_state()
        site.tend()
