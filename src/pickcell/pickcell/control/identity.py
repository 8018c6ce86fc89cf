"""Tells a repeated trigger from a new item with the same id, and a missed item from the next one."""

import math
from dataclasses import dataclass

from pickcell.core.clock import Clock
from pickcell.core.codes import Outcome, Status
from pickcell.core.record import Record

_REPEAT_WINDOW_S = 2
"""A site repeats its trigger every second until it sees the outcome, so one more may be on its way."""
_SAME_SIDE_MM = 5
_SAME_SIDE_SIGMAS = 3
_SAME_PLACE_MM = 30
"""A tool that misses may push the item so far."""


@dataclass
class _Published:
    at_s: float
    until_s: float


class RecentOutcomes:
    """The ids for which a trigger is surely a repeat."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._published: dict[str, _Published] = {}

    def add(self, item_id: str, opened_s: float) -> None:
        """A site that has asked for this item had seen the outcomes that were published before it asked."""
        now = self._clock()
        self._published = {
            name: published
            for name, published in self._published.items()
            if published.at_s >= opened_s and published.until_s > now
        }
        self._published[item_id] = _Published(now, now + _REPEAT_WINDOW_S)

    def add_recovered(self, item_id: str) -> None:
        """For an outcome that was published at a start, when nobody may have been listening."""
        self._published[item_id] = _Published(self._clock(), math.inf)

    def is_repeat(self, item_id: str) -> bool:
        now = self._clock()
        published = self._published.get(item_id)
        if not published or now > published.until_s:
            return False
        published.until_s = min(published.until_s, now + _REPEAT_WINDOW_S)
        return True


def shows_nothing_new(earlier: Record, seen: Record) -> bool:
    """Whether the table is as the earlier item's outcome has left it."""
    if seen.status == Status.EMPTY:
        return True
    if earlier.outcome not in (Outcome.LEFT, Outcome.FAULT):
        return False
    return seen.reason_code == earlier.reason_code if seen.reason_code else is_same_item(earlier, seen)


def is_same_item(first: Record, second: Record) -> bool:
    """Whether both have the same size, place, goods and codes."""
    if not (first.size_mm and first.sigma_mm and first.pose and second.size_mm and second.sigma_mm and second.pose):
        return False
    sigma_mm = max(*first.sigma_mm.as_tuple(), *second.sigma_mm.as_tuple())
    tolerance_mm = max(_SAME_SIDE_MM, _SAME_SIDE_SIGMAS * sigma_mm)
    sides = zip(first.size_mm.as_tuple(), second.size_mm.as_tuple(), strict=True)
    moved_mm = math.hypot(first.pose.x_mm - second.pose.x_mm, first.pose.y_mm - second.pose.y_mm)
    return (
        all(abs(one - other) <= tolerance_mm for one, other in sides)
        and moved_mm <= _SAME_PLACE_MM
        and first.goods == second.goods
        and set(first.texts) == set(second.texts)
    )
