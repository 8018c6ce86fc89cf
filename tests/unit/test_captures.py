"""Cameras on a trigger line. test_requests.py has those that stream or are asked."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pickcell.perception.sync.camera_health import CameraHealth
from pickcell.perception.sync.frame_sets import MOST_PER_SECOND, Frame
from pickcell.perception.sync.trigger_line import TriggerLine
from tests.support.timelines import CLOCKS, Shot, offset_by, play

SECOND = 10**9
VIEWS = ("top", "front", "rear")
FRAMES = [(trigger, view) for trigger in range(1, 5) for view in VIEWS]


def line(cameras=VIEWS, timeout_s=1, *, may_stream=False):
    return TriggerLine(cameras, timeout_s, 0.02, may_stream=may_stream)


def frame(view, stamp_s, arrived=0, pixels=None):
    return Frame(view, round(stamp_s * SECOND), arrived, pixels, pixels)


def trigger(grouper, stamp_s, now=0, pixels=None, views=VIEWS):
    for view in views:
        grouper.add(frame(view, stamp_s, now, pixels))
    return grouper.close(now)


@given(st.lists(st.sampled_from(FRAMES), max_size=30), st.lists(st.floats(0, 0.005), min_size=12, max_size=12))
@example(arrivals=FRAMES[::-1], jitters=[0] * 12)
def test_each_trigger_gives_one_set_of_its_own_frames_in_any_order(arrivals, jitters):
    grouper, sets = line(timeout_s=100), []
    for now, (number, view) in enumerate(arrivals):
        grouper.add(frame(view, number + jitters[FRAMES.index((number, view))], now, (number, view)))
        sets += grouper.close(now)
    sets += grouper.close(now=200)
    assert sorted(one.pixels for group in sets for one in group.frames.values()) == sorted(set(arrivals))
    assert sorted(group.stamp_ns // SECOND for group in sets) == sorted({number for number, _ in arrivals})
    assert all(one.pixels[0] == group.stamp_ns // SECOND for group in sets for one in group.frames.values())


@given(st.lists(st.sampled_from("abcdefgh"), min_size=2, unique=True))
def test_a_set_waits_for_every_camera_of_the_rig(cameras):
    grouper = line(sorted(cameras))
    assert trigger(grouper, 1, views=cameras[:-1]) == []
    assert [(list(group.frames), group.refusal) for group in trigger(grouper, 1, views=cameras[-1:])] == [
        (cameras, None)
    ]


def test_a_silent_camera_is_named_and_its_late_frame_is_dropped():
    assert trigger(grouper := line(), 1, views=("top", "rear")) == grouper.close(now=0.9) == []
    assert [group.refusal.reason for group in grouper.close(now=1.1)] == ["no frame came from the front camera"]
    assert trigger(grouper, 1, now=2, views=["front"]) == grouper.close(now=9) == []


@pytest.mark.parametrize("front_stamps", [(0, 0), (7, 12)])
def test_frames_without_stamps_are_paired_by_their_arrival(front_stamps):
    grouper = line()
    for now, front_stamp in zip((0, 5), front_stamps, strict=True):
        grouper.add(frame("front", front_stamp, now))
        assert [group.refusal for group in trigger(grouper, 0, now + 0.1, views=("top", "rear"))] == [None]
    grouper.add(frame("front", 0, 10))
    assert trigger(grouper, 0, 10.5, views=("top", "rear")) == []
    assert [group.refusal.reason for group in grouper.close(12)] == [
        "no frame came from the top or the rear camera",
        "no frame came from the front camera",
    ]


def test_a_skewed_stamp_gives_one_capture_and_a_repeated_frame_without_a_stamp_none():
    trigger(grouper := line(), 1, views=("top", "front"))
    trigger(grouper, 1.03, views=["rear"])
    assert [(group.refusal, group.by_arrival) for group in grouper.close(2)] == [(None, True)]
    assert len(trigger(grouper, 0, now=5)) == 1
    assert trigger(grouper, 0, now=5.1, views=["top"]) == grouper.close(9) == []


def test_a_clock_that_jumps_back_loses_no_capture_but_an_old_frame_makes_none():
    grouper = line()
    assert [
        len(trigger(grouper, stamp, pixels=pixels)) for stamp, pixels in zip((5, 6, 5, 6), "abcb", strict=True)
    ] == [1, 1, 1, 0]


def test_triggers_beyond_the_limit_are_refused_until_they_slow_down():
    grouper = line()
    sets = [group for number in range(1, 21) for group in trigger(grouper, number, now=number / 100)]
    assert [not group.refusal for group in sets] == [True] * MOST_PER_SECOND + [False] * (20 - MOST_PER_SECOND)
    assert trigger(grouper, 30, now=2)[0].refusal is None


def fired(times, clocks, lost=()):
    """Each camera's shot of each trigger. They take 20, 60 and 100 ms to arrive."""
    return [
        Shot(view, taken, taken + 0.02 + 0.04 * index, clock(taken))
        for number, taken in enumerate(times)
        for index, (view, clock) in enumerate(zip(VIEWS, clocks, strict=True))
        if (number, view) not in lost
    ]


def moments(group):
    return {one.pixels for one in group.frames.values()}


RIGS = st.lists(CLOCKS, min_size=3, max_size=3)


@given(RIGS, st.lists(st.floats(1.5, 60), min_size=1, max_size=6))
def test_each_trigger_gives_its_capture_whatever_the_stamps(clocks, gaps):
    times = np.cumsum(gaps).tolist()
    sets = play(line(timeout_s=2, may_stream=True), fired(times, clocks))
    assert [(moments(group), group.refusal) for group in sets] == [({taken}, None) for taken in times]


@given(
    RIGS,
    st.lists(st.floats(0.45, 3), min_size=2, max_size=8),
    st.sets(st.tuples(st.integers(1, 8), st.sampled_from(VIEWS))),
)
def test_frames_of_different_triggers_are_never_paired_when_some_are_lost(clocks, gaps, lost):
    times = [0, *(2 + np.cumsum(gaps)).tolist()]
    accepted = [group for group in play(line(timeout_s=2), fired(times, clocks, lost)) if not group.refusal]
    assert {len(moments(group)) for group in accepted} == {1}


@pytest.mark.parametrize("offset_s", [0, -0.7, 3600, -3600])
@pytest.mark.parametrize("gap_s", [0.7, 1.4, 3, 20, 700])
def test_a_camera_that_falls_one_frame_behind_is_refused(offset_s, gap_s):
    times = [number * gap_s for number in range(6)]
    shots = fired(times, [offset_by(0), offset_by(0), offset_by(offset_s)])
    rear = [shot for shot in shots if shot.view == "rear"]
    late = [shot._replace(arrived=following.arrived) for shot, following in pairwise(rear[1:])]
    sets = play(line(), [shot for shot in shots if shot not in rear[1:]] + late)
    # With a true stamp, a late frame still completes its own set if that is open.
    own_set_is_open = offset_s == 0 and gap_s < 1
    accepted = times[:-1] if own_set_is_open else times[:1]
    assert [moments(group) for group in sets if not group.refusal] == [{taken} for taken in accepted]


def test_wrong_stamps_of_different_triggers_that_agree_by_chance_are_not_paired():
    clocks = [lambda taken: taken, lambda taken: taken, lambda taken: taken - 0.9]
    sets = play(line(timeout_s=2), fired([0, 5, 5.9], clocks, lost={(1, "rear")}))
    assert len(sets) == 3
    assert {len(moments(group)) for group in sets} == {1}


def test_triggers_too_close_to_pair_by_arrival_are_refused():
    clocks = [lambda taken: taken, lambda taken: taken, lambda taken: taken - 0.5]
    sets = play(line(), fired([0, 0.15], clocks, lost={(0, "rear")}))
    assert sets
    assert [group for group in sets if not group.refusal] == []


def test_old_frames_are_refused_unless_only_their_hosts_clock_is_behind():
    shots = fired([0, 5, 10], 3 * [lambda taken: taken - 30])
    assert {group.refusal.reason for group in play(line(), shots)} == {
        "the frames are 30 s old, or the cameras' clock is behind"
    }
    elsewhere = [shot._replace(host_offset_s=-30) for shot in shots]
    assert [not group.refusal for group in play(line(), elsewhere)] == [False, True, True]


@given(RIGS, st.floats(1, 60), st.floats(0, 5))
def test_a_stream_gives_no_capture(clocks, rate_hz, stall_s):
    times = [number / rate_hz + stall_s * (number >= 10) for number in range(30)]
    grouper = line(may_stream=True)
    assert play(grouper, fired(times, clocks), linger_s=0) == []
    assert grouper.streaming(times[-1] + 0.2) == list(VIEWS)
    assert grouper.close(times[-1] + 10) == []


def test_cameras_that_begin_to_stream_are_found_out_and_a_new_driver_at_once():
    for new_driver, captures in [(False, MOST_PER_SECOND), (True, 0)]:
        grouper = line(may_stream=True)
        assert len(trigger(grouper, 1, now=0) + grouper.close(2)) == 1
        if new_driver:
            grouper.driver_changed("top")
        sets = [group for now in np.arange(5, 15, 0.2) for group in trigger(grouper, now, now)]
        assert len(sets) == captures


def test_quick_triggers_at_the_start_are_held_but_not_lost():
    sets = play(line(may_stream=True), fired([0, 0.5, 1, 5, 5.5, 6, 6.5, 7, 7.5], 3 * [lambda taken: taken]))
    assert [group.refusal for group in sets] == [None] * 9


def test_a_camera_is_named_within_two_seconds_and_cleared_when_it_is_back():
    watch = CameraHealth(VIEWS, 0, free_running=False)
    assert watch.problem("top", 100, published=True) is None
    assert "nothing publishes" in watch.problem("top", 100, published=False)
    watch.hear("rear", 100, None)
    watch.await_frames(["top", "rear"], 100)
    assert "silent" in watch.problem("top", 101.5, published=True)
    assert "do not pair" in watch.problem("rear", 101.5, published=True)
    watch.paired()
    assert watch.problem("top", 102, published=True) is None
    assert "silent" in CameraHealth(VIEWS, 0, free_running=True).problem("top", 1.5, published=True)
