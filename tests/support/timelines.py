"""Plays cameras' frames into a grouper on a made-up clock. A frame's pixels are the moment at which it was taken."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

from pickcell.perception.sync.camera_clock import CameraClock
from pickcell.perception.sync.frame_sets import Frame

LATENCY_S = 0.3
_EPOCH_S = 1_800_000_000
_TICK_S = 0.1


class Shot(NamedTuple):
    view: str
    taken: float
    arrived: float
    stamp: float | None
    host_offset_s: float = 0
    """How far the clock of the driver's host is ahead."""


def offset_by(offset_s):
    return lambda taken: taken + offset_s


def _stamped_before_the_wait(phase_s):
    return lambda taken: taken - (taken + phase_s) % 0.5


CLOCKS = st.one_of(
    st.just(offset_by(0)),
    st.just(lambda _: None),
    st.floats(-1, 0).map(offset_by),
    st.floats(0, 0.5).map(_stamped_before_the_wait),
    st.sampled_from([5, 37, 3600, -3600, -1.7e9]).map(offset_by),
)
"""Each gives the stamp of a frame that was taken at some time: true, none, usb_cam's, pylon's, or another clock's."""


def play(grouper, shots, asked=(), *, streams=False, linger_s=15):
    """Returns the closed sets. Each request's id is its time."""
    clocks = defaultdict(lambda: CameraClock(LATENCY_S, streams=streams))
    events = [(shot.arrived, shot) for shot in shots] + [(now, "ask") for now in asked]
    ticks = np.arange(0, max(now for now, _ in events) + linger_s, _TICK_S)
    sets = []
    for now, event in sorted(events + [(now, None) for now in ticks], key=lambda event: event[0]):
        if event == "ask":
            grouper.ask(now, now)
        elif event:
            stamp_ns = 0 if event.stamp is None else _nanoseconds(event.stamp)
            age = clocks[event.view].age(stamp_ns, _nanoseconds(now), _nanoseconds(now + event.host_offset_s))
            grouper.add(Frame(event.view, stamp_ns, now, event.taken, event.taken, age))
        sets += grouper.close(now)
    return sets


def _nanoseconds(seconds):
    return _EPOCH_S * 10**9 + round(seconds * 1e9)
