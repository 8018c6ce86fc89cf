"""Captures on request, of cameras that stream or are asked, with the stamps that drivers give."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pickcell.perception.sync.requests import Requests
from tests.support.timelines import CLOCKS, LATENCY_S, Shot, offset_by, play

VIEWS = ("top", "front", "rear")
TRUE = offset_by(0)


def each_camera(strategy):
    return st.lists(strategy, min_size=3, max_size=3)


def stream(view, rate_hz, phase=0, latency_s=0.05, clock=TRUE, until_s=20):
    return [Shot(view, taken, taken + latency_s, clock(taken)) for taken in np.arange(phase, until_s, 1 / rate_hz)]


def from_streams(shots, asked, within_s=0.12):
    return play(Requests(VIEWS, 2, within_s, LATENCY_S, free_running=True), shots, asked, streams=True)


def on_request(shots, asked):
    return play(Requests(VIEWS, 2, 0.02, LATENCY_S, free_running=False), shots, asked)


def answers(view, asked, clock=TRUE, delay_s=0.1):
    return [Shot(view, now + 0.01, now + delay_s, clock(now + 0.01)) for now in asked]


def taken(group):
    return [frame.pixels for frame in group.frames.values()]


ANY_CLOCK = CLOCKS | st.floats(-700, 700).map(offset_by)


@given(each_camera(st.tuples(st.floats(2, 30), st.floats(0, 0.5), st.floats(0, LATENCY_S), ANY_CLOCK)), st.floats(0, 3))
def test_streams_give_frames_from_after_the_request_whatever_their_stamps(cameras, asked):
    shots = [shot for view, camera in zip(VIEWS, cameras, strict=True) for shot in stream(view, *camera)]
    (group,) = from_streams(shots, [asked + 1])
    assert group.refusal is None
    assert min(taken(group)) > asked + 1 - 0.002
    slowest_hz = min(rate_hz for rate_hz, *_ in cameras)
    assert np.ptp(taken(group)) <= 1 / slowest_hz + LATENCY_S


@given(each_camera(st.tuples(st.floats(0, 0.1), st.floats(0, 6))), st.floats(7, 8))
@example([(0, 0.8), (0.04, 0.8), (0.09, 0.8)], 7.5)
def test_a_stream_that_truly_lags_is_waited_for(phases_and_lags, asked):
    shots = [shot for view, camera in zip(VIEWS, phases_and_lags, strict=True) for shot in stream(view, 10, *camera)]
    (group,) = from_streams(shots, [asked])
    assert group.refusal is None
    assert min(taken(group)) > asked - 1e-5
    if np.ptp([lag_s for _, lag_s in phases_and_lags]) < 0.01:
        assert np.ptp(taken(group)) < 0.1201
        assert not group.by_arrival


def test_synchronised_streams_are_paired_by_stamps_although_their_latencies_differ():
    latencies = zip(VIEWS, (0.01, 0.04, 0.08), strict=True)
    shots = [shot for view, latency_s in latencies for shot in stream(view, 10, latency_s=latency_s)]
    sets = from_streams(shots, np.arange(2, 12, 1.01).tolist(), within_s=0.001)
    assert [(np.ptp(taken(group)), group.by_arrival) for group in sets] == [(0, False)] * 10


def test_three_webcams_pair_in_every_start():
    rng = np.random.default_rng(0)
    for _ in range(100):
        cameras = [stream(view, 5, rng.uniform(0, 0.2), 0.2, offset_by(-rng.random()), 5) for view in VIEWS]
        (group,) = from_streams([shot for camera in cameras for shot in camera], [2])
        assert group.refusal is None
        assert 2 <= min(taken(group)) <= max(taken(group)) < 3.4


@pytest.mark.parametrize("offset_s", [0, 30, -30, -3600])
def test_a_backlog_is_not_taken_for_another_clock(offset_s):
    shots = [shot for view in VIEWS for shot in stream(view, 5, clock=offset_by(offset_s), until_s=60)]
    shots = [shot._replace(arrived=shot.arrived + 15 * (shot.view == "rear" and shot.taken > 5)) for shot in shots]
    fresh, late = from_streams(shots, [3, 50])
    assert fresh.refusal is None
    assert "the rear camera's frame may have been taken before the trigger: it is 15." in late.refusal.reason


@given(each_camera(CLOCKS), st.lists(st.floats(1.5, 30), min_size=1, max_size=5))
def test_cameras_that_are_asked_give_each_request_its_frames_whatever_their_stamps(clocks, gaps):
    asked = np.cumsum(gaps).tolist()
    shots = [shot for view, clock in zip(VIEWS, clocks, strict=True) for shot in answers(view, asked, clock)]
    sets = on_request(shots, asked)
    assert [(group.refusal, taken(group)) for group in sets] == [(None, [now + 0.01] * 3) for now in asked]


@given(CLOCKS, st.floats(0.2, 3.5), st.floats(0.01, 0.4))
def test_the_late_answer_to_one_request_does_not_serve_the_next(clock, gap_s, overrun_s):
    asked = [1, 1 + gap_s]
    shots = answers("top", asked) + answers("front", asked) + answers("rear", asked[:1], clock, gap_s + overrun_s)
    assert [bool(group.refusal) for group in on_request(shots, asked)] == [True, True]


@pytest.mark.parametrize("offset_s", [0, -0.5, 3600])
@pytest.mark.parametrize("gap_s", [0.5, 3, 10, 700])
def test_a_camera_that_falls_one_frame_behind_is_refused(offset_s, gap_s):
    asked = [1, *(3 + number * gap_s for number in range(4))]
    clock = offset_by(offset_s)
    behind = answers("rear", asked[:1], clock) + answers("rear", asked[1:-1], clock, gap_s + 0.1)
    sets = on_request(answers("top", asked) + answers("front", asked) + behind, asked)
    assert [bool(group.refusal) for group in sets] == [False] + [True] * 4


def test_stamps_that_agree_may_be_of_a_clock_that_runs_slow():
    asked = [1, 5, 9]
    shots = [shot for view in VIEWS for shot in answers(view, asked, lambda taken: taken / 10 - 1e6)]
    assert [group.refusal for group in on_request(shots, asked)] == [None] * 3


@given(each_camera(CLOCKS), st.floats(0, LATENCY_S), st.floats(2, 3))
def test_a_stream_is_not_taken_for_an_answer(clocks, latency_s, asked):
    shots = [shot for view, clock in zip(VIEWS, clocks, strict=True) for shot in stream(view, 10, 0, latency_s, clock)]
    (group,) = on_request(shots, [asked])
    assert group.refusal is None
    assert min(taken(group)) > asked - 0.002


def test_a_camera_that_did_not_fire_owes_no_frame():
    requests = Requests(VIEWS, 2, 0.02, LATENCY_S, free_running=False)
    requests.ask("first", 0)
    requests.not_fired("first", "it is unplugged", VIEWS)
    assert [group.refusal.reason for group in requests.close(0)] == ["it is unplugged"]
    shots = [shot for view in VIEWS for shot in answers(view, [1], lambda _: None)]
    assert [group.refusal for group in play(requests, shots, [1])] == [None]
