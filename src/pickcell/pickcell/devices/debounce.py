"""Takes the bouncing out of a switch's or a sensor's signal."""

from typing import Generic, TypeVar

from pickcell.core.clock import Clock

_Value = TypeVar("_Value")


class Debouncer(Generic[_Value]):
    def __init__(self, steady_s: float, clock: Clock) -> None:
        self._steady_s = steady_s
        self._clock = clock
        self._settled: _Value | None = None
        self._newest: _Value | None = None
        self._since_s = 0.0

    def settle(self, value: _Value) -> _Value | None:
        """Takes a reading. Returns the last value that has lasted for `steady_s`, or None if none has yet."""
        now = self._clock()
        if value != self._newest:
            self._newest = value
            self._since_s = now
        if now - self._since_s >= self._steady_s:
            self._settled = value
        return self._settled
