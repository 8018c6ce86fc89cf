"""What the cell has put into each bin since it was last emptied."""

from collections.abc import Mapping

import numpy as np

from pickcell.config.cell import Bin
from pickcell.core.block import Block
from pickcell.core.errors import NoPlanError
from pickcell.core.record import Json
from pickcell.manipulation.grasps import Grasp
from pickcell.manipulation.packing import find_place

_USUAL_ROOM_M = np.array([0.32, 0.27, 0.2])
"""A bin is reported full when an item of this size, with its tool, no longer fits."""


class Bins:
    def __init__(self, bins: Mapping[str, Bin]) -> None:
        self._inside = {name: bin.block for name, bin in bins.items()}
        self._contents: dict[str, list[Block]] = {name: [] for name in bins}
        self._uneven: set[Block] = set()
        self.full: set[str] = set()

    def blocks(self) -> dict[str, Block]:
        return {
            f"{name} item {number}": block
            for name, blocks in self._contents.items()
            for number, block in enumerate(blocks)
        }

    def place_for(self, name: str, grasp: Grasp) -> Block:
        if not (place := find_place(self._inside[name], self._contents[name], grasp.room, self._uneven)):
            self.full |= {name} if self._contents[name] else set()
            raise NoPlanError(f"the {name} bin has no room for the item")
        return Block(place.centre, grasp.item.size, place.yaw)

    def add(self, name: str, place: Block, *, irregular: bool) -> None:
        self.full |= {name} if self.is_full_with(name, place, irregular=irregular) else set()
        self._contents[name].append(place)
        self._uneven |= {place} if irregular else set()

    def is_full_with(self, name: str, place: Block, *, irregular: bool) -> bool:
        inside, uneven = self._inside[name], self._uneven | ({place} if irregular else set())
        room = np.minimum(_USUAL_ROOM_M, 0.8 * inside.size)
        return not find_place(inside, [*self._contents[name], place], room, uneven)

    def counts(self) -> dict[str, int]:
        return {name: len(blocks) for name, blocks in self._contents.items()}

    def stored(self) -> Json:
        return {
            name: [{"block": block.numbers, "irregular": block in self._uneven} for block in blocks]
            for name, blocks in self._contents.items()
        }

    def restore(self, stored: Json) -> None:
        """Contents that are no longer within their bin are forgotten: it has been moved."""
        for name, inside in self._inside.items():
            for entry in stored.get(name, []):
                place = Block(np.array(entry["block"][:3]), np.array(entry["block"][3:6]), entry["block"][6])
                if (np.abs(place.centre - inside.centre) + place.extent / 2 < inside.size / 2 + (0, 0, 0.1)).all():
                    self.add(name, place, irregular=entry["irregular"])

    def empty(self, name: str, count: int | None = None) -> None:
        """Takes out everything, or the first so many."""
        gone = self._contents[name][:count]
        self._uneven -= set(gone)
        self._contents[name] = self._contents[name][len(gone) :]
        self.full.discard(name)
