from types import SimpleNamespace

import pytest

from pickcell.control.guard import Guard, Stop, StopLatch
from pickcell.core.codes import OutcomeCode
from pickcell.records.files import RecordFiles, claim


@pytest.fixture
def world(tmp_path):
    world = SimpleNamespace(files=RecordFiles(tmp_path / "records.jsonl"), now=0, brakes=[], moving=False)
    arm = SimpleNamespace(brake=lambda: world.brakes.append(world.now), is_moving=lambda: world.moving)
    world.start = lambda: Guard(world.files, arm, 1, lambda: world.now)
    return world


def test_a_stop_outlasts_the_guard_until_pick_lifts_that_very_stop(world):
    guard = world.start()
    guard.request_stop()
    first = guard.stop
    guard.request_stop()
    guard.keep()
    guard = world.start()
    guard.hear_pick(moving=False, lifted_id=first.id)
    assert (guard.stop.code, len(world.brakes)) == ("stopped", 2)
    guard.hear_pick(moving=False, lifted_id=guard.stop.id)
    assert (guard.stop, world.start().stop) == (None, None)


def test_a_stop_that_the_page_has_latched_is_obeyed(world):
    guard = world.start()
    StopLatch(world.files.stop).write(stop := Stop.new(OutcomeCode.STOPPED))
    guard.check()
    guard.check()
    assert (guard.stop, world.brakes) == (stop, [0])


def test_a_stop_holds_where_the_disk_does_not_take_it(world):
    world.files.stop.mkdir()
    guard = world.start()
    guard.request_stop()
    guard.keep()
    guard.check()
    assert guard.stop


@pytest.mark.parametrize(("moving", "end", "braked"), [(True, "dies", 1), (True, "hangs", 1), (False, "dies", 0)])
def test_the_arm_is_braked_if_pick_ends_while_it_moves(world, moving, end, braked):
    guard = world.start()
    with claim(world.files.writer_lock) as lock:
        guard.hear_pick(moving=moving, lifted_id="")
        world.now = 0.9
        guard.check()
        assert world.brakes == []
        if end == "dies":
            lock.close()
        else:
            world.now = 1.1
        guard.check()
    assert len(world.brakes) == braked
    assert (guard.stop and guard.stop.code) == ("pick_lost" if braked else None)


def test_a_new_guard_brakes_an_arm_that_nobody_commands_but_not_one_that_is_jogged_later(world):
    guard = world.start()
    world.moving = True
    with claim(world.files.writer_lock):
        guard.hear_pick(moving=False, lifted_id="")
        for world.now in (1, 60):
            guard.check()
    assert world.brakes == [1]
