import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pickcell.perception.sync.camera_health import CameraHealth
from pickcell.perception.sync.frame_sets import MOST_PER_SECOND, Frame, Grouper, Requests

SECOND = 10**9
VIEWS = ("top", "front", "rear")
FRAMES = [(trigger, view) for trigger in range(1, 5) for view in VIEWS]


def frame(view, stamp_s, arrived=0, pixels=None):
    return Frame(view, round(stamp_s * SECOND), arrived, pixels, pixels)


def trigger(grouper, stamp_s, now=0, pixels=None, views=VIEWS):
    for view in views:
        grouper.add(frame(view, stamp_s, now, pixels))
    return grouper.close(now)


@given(st.lists(st.sampled_from(FRAMES), max_size=30), st.lists(st.floats(0, 0.005), min_size=12, max_size=12))
@example(arrivals=FRAMES[::-1], jitters=[0] * 12)
def test_each_trigger_gives_one_set_of_its_own_frames_in_any_order(arrivals, jitters):
    grouper, sets = Grouper(VIEWS, 100, 0.02), []
    for now, (number, view) in enumerate(arrivals):
        grouper.add(frame(view, number + jitters[FRAMES.index((number, view))], now, (number, view)))
        sets += grouper.close(now)
    sets += grouper.close(now=200)
    assert sorted(one.pixels for group in sets for one in group.frames.values()) == sorted(set(arrivals))
    assert sorted(group.stamp_ns // SECOND for group in sets) == sorted({number for number, _ in arrivals})
    assert all(one.pixels[0] == group.stamp_ns // SECOND for group in sets for one in group.frames.values())


@given(st.lists(st.sampled_from("abcdefgh"), min_size=2, unique=True))
def test_a_set_waits_for_every_camera_of_the_rig(cameras):
    grouper = Grouper(sorted(cameras), 1, 0.02)
    assert trigger(grouper, 1, views=cameras[:-1]) == []
    assert [(list(group.frames), group.refusal) for group in trigger(grouper, 1, views=cameras[-1:])] == [
        (cameras, None)
    ]


def test_a_silent_camera_is_named_and_its_late_frame_is_dropped():
    assert trigger(grouper := Grouper(VIEWS, 1, 0.02), 1, views=("top", "rear")) == grouper.close(now=0.9) == []
    assert [group.refusal.reason for group in grouper.close(now=1.1)] == ["no frame came from the front camera"]
    assert trigger(grouper, 1, now=2, views=["front"]) == grouper.close(now=9) == []


@pytest.mark.parametrize("front_stamps", [(0, 0), (7, 12)])
def test_frames_without_stamps_are_paired_by_their_arrival(front_stamps):
    grouper = Grouper(VIEWS, 1, 0.02)
    for now, front_stamp in zip((0, 5), front_stamps, strict=True):
        grouper.add(frame("front", front_stamp, now))
        assert [group.refusal for group in trigger(grouper, 0, now + 0.1, views=("top", "rear"))] == [None]
    grouper.add(frame("front", 0, 10))
    assert trigger(grouper, 0, 10.5, views=("top", "rear")) == []
    assert [group.refusal.reason for group in grouper.close(12)] == [
        "no frame came from the top or the rear camera",
        "no frame came from the front camera",
    ]


def test_a_skewed_stamp_is_one_refusal_and_a_repeated_frame_without_a_stamp_is_none():
    trigger(grouper := Grouper(VIEWS, 1, 0.02), 1, views=("top", "front"))
    trigger(grouper, 1.03, views=["rear"])
    assert ["rear camera's stamp" in group.refusal.reason for group in grouper.close(2)] == [True]
    assert len(trigger(grouper, 0, now=5)) == 1
    assert trigger(grouper, 0, now=5.1, views=["top"]) == grouper.close(9) == []


def test_a_clock_that_jumps_back_loses_no_capture_but_an_old_frame_makes_none():
    grouper = Grouper(VIEWS, 1, 0.02)
    assert [
        len(trigger(grouper, stamp, pixels=pixels)) for stamp, pixels in zip((5, 6, 5, 6), "abcb", strict=True)
    ] == [1, 1, 1, 0]


def test_triggers_beyond_the_limit_are_refused_until_they_slow_down():
    grouper = Grouper(VIEWS, 1, 0.02)
    sets = [group for number in range(1, 21) for group in trigger(grouper, number, now=number / 100)]
    assert [not group.refusal for group in sets] == [True] * MOST_PER_SECOND + [False] * (20 - MOST_PER_SECOND)
    assert trigger(grouper, 30, now=2)[0].refusal is None


@given(st.lists(st.tuples(st.floats(0, 0.1), st.floats(0, 0.8)), min_size=3, max_size=3), st.floats(1, 2))
@example(phases_and_lags=[(0, 0.3), (0.04, 0.3), (0.09, 0.3)], asked=1.5).via("equal lags must give a capture")
def test_free_running_cameras_give_frames_of_one_moment_after_the_request(phases_and_lags, asked):
    shots = [
        (taken + lag, view, taken)
        for view, (phase, lag) in zip(VIEWS, phases_and_lags, strict=True)
        for taken in (phase + number / 10 for number in range(1, 50))
    ]
    requests, sets = Requests(VIEWS, 2, 0.12), []
    for now, view, taken in sorted([*shots, (asked, "", 0)]):
        if view:
            requests.add(frame(view, taken, now, taken))
        else:
            requests.ask("item", now, round(now * SECOND))
        sets += requests.close(now)
    (group,) = sets
    lags, moments = [lag for _, lag in phases_and_lags], [one.pixels for one in group.frames.values()]
    assert group.id == "item"
    assert min(moments) > asked - 1e-6
    assert max(moments) - min(moments) < 0.1201
    assert not group.refusal or max(lags) - min(lags) > 0.01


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
