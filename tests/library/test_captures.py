from hypothesis import given
from hypothesis import strategies as st

from pickcell.errors import RefusalError, Status
from pickcell.picking.join import STAGES, Join
from pickcell.rig.files import VIEWS
from pickcell.rig.triplets import Grouper

SECOND = 10**9
FRAMES = [(trigger, view) for trigger in range(1, 5) for view in VIEWS]


@given(st.lists(st.tuples(st.sampled_from(FRAMES), st.integers(0, 5_000_000)), max_size=30))
def test_each_trigger_gives_one_set_of_its_own_frames_in_any_order(arrivals):
    grouper, sets = Grouper(timeout_s=1), []
    for (trigger, view), jitter in arrivals:
        grouper.add(view, trigger * SECOND + jitter, (trigger, view), now=0)
        sets += grouper.close(now=0)
    sets += grouper.close(now=2)
    assert sorted(frame for group in sets for frame in group.frames.values()) == sorted(
        {frame for frame, _ in arrivals}
    )
    assert sorted(group.stamp_ns // SECOND for group in sets) == sorted({trigger for (trigger, _), _ in arrivals})
    assert all(trigger == group.stamp_ns // SECOND for group in sets for trigger, _ in group.frames.values())


def test_a_silent_camera_is_named_and_its_late_frame_is_dropped():
    grouper = Grouper(timeout_s=1)
    for view in ("top", "rear"):
        grouper.add(view, SECOND, None, now=0)
    assert grouper.close(now=0.9) == []
    assert [group.refusal.reason for group in grouper.close(now=1.1)] == ["no frame came from the front camera"]
    grouper.add("front", SECOND, None, now=2)
    assert grouper.close(now=9) == []


def test_frames_without_stamps_are_refused_every_time():
    grouper = Grouper(timeout_s=1)
    for _ in range(2):
        for view in VIEWS:
            grouper.add(view, 0, None, now=0)
        (group,) = grouper.close(now=0)
        assert "no stamp" in group.refusal.reason


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(STAGES), st.floats(0, 4)), max_size=25))
def test_every_capture_is_closed_exactly_once_and_a_missing_answer_is_no_success(answers):
    join, now, closed = Join(deadline_s=10), 0, []
    for name, stage, delay in answers:
        now += delay
        if capture := join.hear(name, 0, now, arm_busy=False):
            capture.answers[stage] = None
        closed += join.close(now)
    closed += join.close(now + 11)
    assert sorted(capture.inspection.id for capture in closed) == sorted({name for name, _, _ in answers})
    for capture in closed:
        silent = set(STAGES) - set(capture.answers)
        assert bool(capture.inspection.refusal) == bool(silent)
        assert all(stage in capture.inspection.refusal.reason for stage in silent)


def test_a_refusal_reaches_the_record():
    join = Join(deadline_s=10)
    capture = join.hear("a", 0, 0, arm_busy=False)
    capture.answers = {"classify": None, "barcode": None, "size": RefusalError(Status.SEVERAL, "two")}
    assert [closed.inspection.record()["status"] for closed in join.close(1)] == ["several"]


def test_only_the_newest_capture_of_a_resting_arm_is_fresh():
    join = Join(deadline_s=10)
    first, second = (join.hear(name, 0, 0, arm_busy=False) for name in "ab")
    assert (first.stale, second.stale) == (True, False)
    assert join.hear("c", 0, 0, arm_busy=True).stale
