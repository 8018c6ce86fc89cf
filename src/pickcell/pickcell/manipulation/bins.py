"""What the cell has put into each bin since it was last emptied."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pickcell.config.cell import Bin
from pickcell.core.arrays import Array
from pickcell.core.block import Block
from pickcell.core.codes import OutcomeCode
from pickcell.core.errors import NoPlanError
from pickcell.core.record import Json
from pickcell.manipulation.grasps import Grasp
from pickcell.manipulation.packing import find_place

UNKNOWN = "unknown"
"""Stored in place of one bin's contents, or of all bins'."""
_USUAL_ROOM_M = np.array([0.32, 0.27, 0.2])
"""A bin is reported full when an item of this size, with its tool, no longer fits."""
_USUAL_SHARE = 0.8
"""In a small bin, the usual item is this share of its sides."""
_ABOVE_RIM_M = 0.1
"""Stored contents that stick out further are of a bin that has since been moved."""


@dataclass(frozen=True)
class Contents:
    """Of one bin. It never changes, so the arm's thread can plan with it while an operator empties the bin."""

    name: str
    inside: Block
    items: tuple[Block, ...] = ()
    uneven: frozenset[Block] = frozenset()
    """The items on which nothing may be set."""
    full: bool = False
    known: bool = True

    def place_for(self, grasp: Grasp) -> Block:
        if not self.known:
            raise NoPlanError(f"the {self.name} bin has not been confirmed empty", OutcomeCode.BIN_FULL)
        place = self._find_place(grasp.room)
        if not place:
            raise NoPlanError(f"the {self.name} bin has no room for the item", OutcomeCode.BIN_FULL)
        return Block(place.centre, grasp.item.size, place.yaw)

    def with_item(self, place: Block, *, irregular: bool) -> "Contents":
        uneven = self.uneven | {place} if irregular else self.uneven
        more = replace(self, items=(*self.items, place), uneven=uneven)
        usual_room = np.minimum(_USUAL_ROOM_M, _USUAL_SHARE * self.inside.size)
        return replace(more, full=self.full or not more._find_place(usual_room))

    def _find_place(self, size: Array) -> Block | None:
        return find_place(self.inside, list(self.items), size, self.uneven)


class Bins:
    def __init__(self, bins: Mapping[str, Bin], stored: Json | str | None = None) -> None:
        self.contents = {name: Contents(name, bin.block) for name, bin in bins.items()}
        for name in bins:
            self._restore(name, stored if isinstance(stored, str) else (stored or {}).get(name, []))

    def counts(self) -> dict[str, int]:
        return {name: len(contents.items) for name, contents in self.contents.items()}

    def full(self) -> list[str]:
        return sorted(name for name, contents in self.contents.items() if contents.full)

    def add(self, name: str, place: Block, *, irregular: bool) -> None:
        self.contents[name] = self.contents[name].with_item(place, irregular=irregular)

    def mark_full(self, name: str) -> None:
        """For a bin that has refused an item. An empty one is merely too small for it."""
        if self.contents[name].items:
            self.contents[name] = replace(self.contents[name], full=True)

    def empty(self, name: str) -> None:
        self.contents[name] = Contents(name, self.contents[name].inside)

    def stored(self) -> Json:
        return {name: _stored(contents) for name, contents in self.contents.items()}

    def _restore(self, name: str, stored: list[Json] | str) -> None:
        if isinstance(stored, str):
            self.contents[name] = replace(self.contents[name], full=True, known=False)
            return
        inside = self.contents[name].inside
        for entry in stored:
            place = _place(entry)
            reach = np.abs(place.centre - inside.centre) + place.extent / 2
            if (reach < inside.size / 2 + (0, 0, _ABOVE_RIM_M)).all():
                self.add(name, place, irregular=entry["irregular"])


def as_obstacles(bins: Mapping[str, Contents]) -> dict[str, Block]:
    return {
        f"{name} item {number}": block for name, contents in bins.items() for number, block in enumerate(contents.items)
    }


def stored_places(stored: Json | str | None) -> dict[str, list[Block]]:
    """Where the items lie in each bin whose contents are known, from what `Bins.stored` gave."""
    bins = stored if isinstance(stored, dict) else {}
    return {name: [_place(entry) for entry in entries] for name, entries in bins.items() if entries != UNKNOWN}


def _place(entry: Json) -> Block:
    x, y, z, length, width, height, yaw = entry["block"]
    return Block(np.array([x, y, z]), np.array([length, width, height]), yaw)


def _stored(contents: Contents) -> list[Json] | str:
    if not contents.known:
        return UNKNOWN
    return [{"block": block.numbers, "irregular": block in contents.uneven} for block in contents.items]
