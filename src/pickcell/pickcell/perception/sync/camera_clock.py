"""Finds out what a camera's stamps say about the age of its frames.

A stamp that is early cannot be told from a frame that is late. So a stamp on the cell's clock is taken as the earliest
moment at which its frame may have been exposed, and is never corrected.
"""

import math
from dataclasses import dataclass

_SAME_CLOCK_S = 600
"""Stamps that are further off are of another clock, such as the camera's own."""
_MAX_STREAM_LAG_S = 10
"""No driver holds every frame of a stream for longer: usb_cam's four buffers hold 4 s at one frame a second."""
_OTHER_HOST_S = 0.5
"""If every message seems to take longer from its sender, or to come from the future, the sender has another clock."""
_MAX_SLIP_S = 0.6
"""The lag of a camera that keeps up varies by less, although pylon's stamps alone vary by 0.5 s."""
_ROUNDING_S = 0.001
_MAX_DRIFT = 0.001
"""In seconds a second. Quartz clocks drift apart by a tenth of this."""
_STEADY_S = 0.5
_CONFIRMED_AFTER_S = 1
"""A lag is a clock's, and not that of one old frame or of a queue that drains, if it is as steady after so long."""


@dataclass(frozen=True)
class Age:
    """How long before its arrival a frame was taken."""

    at_most_s: float | None = None
    """None if its stamp does not tell."""
    usual_s: float = 0
    """Of a stream: the age of its freshest frames, which a capture has to wait out."""
    has_slipped: bool = False
    """Of a frame on another clock: it took much longer to arrive than the camera's earlier ones."""


class _LeastLag:
    """The least lag of a series of times behind the cell's clock. Delays only add to it, so it is an offset."""

    def __init__(self, longest_delay_s: float = math.inf) -> None:
        """A lag that grows by more than `longest_delay_s` shows that a clock has been set."""
        self._longest_delay_s = longest_delay_s
        self.seconds = math.inf
        self.is_confirmed = False
        self._last_ns = 0
        self._since_ns = 0

    def add(self, time_ns: int, received_ns: int) -> None:
        lag_s = (received_ns - time_ns) / 1e9
        elapsed_s = (time_ns - self._last_ns) / 1e9
        self._last_ns = time_ns
        excess_s = lag_s - self.seconds
        if elapsed_s < 0 or not -_STEADY_S < excess_s < self._longest_delay_s:
            self.seconds = lag_s
            self.is_confirmed = False
            self._since_ns = received_ns
            return
        self.seconds = min(lag_s, self.seconds + _MAX_DRIFT * elapsed_s)
        if excess_s < _STEADY_S and (received_ns - self._since_ns) / 1e9 >= _CONFIRMED_AFTER_S:
            self.is_confirmed = True


class CameraClock:
    def __init__(self, latency_s: float, *, streams: bool) -> None:
        self._latency_s = latency_s
        self._streams = streams
        self._stamps = _LeastLag(_SAME_CLOCK_S if streams else math.inf)
        self._sender = _LeastLag()
        self._has_our_clock = False

    def age(self, stamp_ns: int, received_ns: int, sent_ns: int = 0) -> Age:
        """`sent_ns` is the middleware's own stamp, on the clock of the driver's host. A stamp of 0 is none."""
        if not stamp_ns:
            return Age(self._latency_s, self._latency_s) if self._streams else Age()
        host_offset_s = self._host_offset_s(sent_ns, received_ns)
        lag_s = (received_ns - stamp_ns) / 1e9 - host_offset_s
        self._stamps.add(stamp_ns, received_ns)
        least_lag_s = self._stamps.seconds - host_offset_s
        if self._streams:
            return self._age_in_stream(lag_s, least_lag_s)
        if -_ROUNDING_S <= lag_s < _SAME_CLOCK_S:
            return Age(max(lag_s, 0))
        return Age(has_slipped=lag_s - least_lag_s > _MAX_SLIP_S)

    def _age_in_stream(self, lag_s: float, least_lag_s: float) -> Age:
        is_behind = least_lag_s > _MAX_STREAM_LAG_S and self._stamps.is_confirmed
        if is_behind or least_lag_s < 0:
            return Age(self._latency_s + lag_s - least_lag_s, self._latency_s)
        # Some drivers stamp a frame only as they publish it, so no frame is taken to be fresher than the latency.
        usual_s = min(max(least_lag_s, self._latency_s), _MAX_STREAM_LAG_S)
        return Age(max(lag_s, self._latency_s), usual_s)

    def _host_offset_s(self, sent_ns: int, received_ns: int) -> float:
        """How far the clock of the driver's host is behind this one's."""
        if not sent_ns or self._has_our_clock:
            return 0
        self._sender.add(sent_ns, received_ns)
        offset_s = self._sender.seconds
        self._has_our_clock = abs(offset_s) < _OTHER_HOST_S
        if self._has_our_clock:
            return 0
        return offset_s if offset_s < 0 or self._sender.is_confirmed else 0
