"""Finds a product by its barcode, in 20 bytes for each code."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b

import numpy as np

from pickcell.core.barcode import Barcode
from pickcell.core.gs1 import gs1_fields

Names = tuple[str | None, str | None, str | None]
"""A class, a tool and a bin."""
_DIGEST_BYTES = 8
"""Among a million codes, a scanned one matches another's digest once in 10^13 times."""
# Big-endian, so that sorting the bytes sorts by digest and then by row.
_LISTING = struct.Struct(f">{_DIGEST_BYTES}sIII")
_FIELDS = np.dtype([("digest", ">u8"), ("row", ">u4"), ("mass_mg", ">u4"), ("names", ">u4")])
_MAX_FIELD = 2**32 - 1


@dataclass(frozen=True)
class Entry:
    goods: str | None = None
    mass_g: float | None = None
    tool: str | None = None
    bin: str | None = None
    row: int = field(default=0, compare=False)


def listing(text: str, row: int, mass_mg: int, names: int) -> bytes:
    """One code of one row. `names` is a position in the master's list of names."""
    return _LISTING.pack(blake2b(text.encode(), digest_size=_DIGEST_BYTES).digest(), row, mass_mg, names)


class Master:
    def __init__(self, listings: bytearray | None = None, names: Sequence[Names] = (), summary: str = "") -> None:
        """Sorts `listings` in place, and keeps them."""
        self._listings = np.frombuffer(listings or bytearray(), f"S{_LISTING.size}")
        self._listings.sort()
        self._names = names
        self.summary = summary
        """Which rows and columns were taken."""

    def matches(self, codes: Iterable[Barcode]) -> set[Entry]:
        """One entry for each matching row. If both a case and the item in it match, the heavier one is taken."""
        if not self._listings.size:
            return set()
        entries = [entry for code in codes for text in _spellings(code) for entry in self._listed(text)]
        by_row = {entry.row: entry for entry in sorted(entries, key=lambda entry: entry.mass_g or 0)}
        return {by_row[row] for row in sorted(by_row)}

    def conflicts(self) -> Iterator[tuple[int, int]]:
        """Pairs of a row and an earlier one that list the same code with different values."""
        listed = self._listings.view(_FIELDS)
        before, after = listed[:-1], listed[1:]
        differs = (before["mass_mg"] != after["mass_mg"]) | (before["names"] != after["names"])
        same_code = before["digest"] == after["digest"]
        found = np.flatnonzero(differs & same_code & (before["row"] != after["row"]))
        in_row_order = found[after["row"][found].argsort()]
        return ((int(after["row"][at]), int(before["row"][at])) for at in in_row_order)

    def _listed(self, text: str) -> Iterator[Entry]:
        lowest = listing(text, 0, 0, 0)
        highest = listing(text, _MAX_FIELD, _MAX_FIELD, _MAX_FIELD)
        start, end = self._listings.searchsorted([lowest, highest])
        for _, row, mass_mg, names in self._listings[start:end].view(_FIELDS).tolist():
            goods, tool, bin = self._names[names]
            mass_g = mass_mg / 1000 if mass_mg else None
            yield Entry(goods, mass_g, tool, bin, row)


def _spellings(code: Barcode) -> set[str]:
    """A GTIN or an SSCC matches however many zeros it starts with, and any other code only as it is spelt."""
    if code.text is None:
        return set()
    fields = gs1_fields(code) or {}
    numbers = [str(fields[name]) for name in ("gtin", "sscc") if name in fields]
    if code.format == "UPCE":
        numbers.append(code.text)
    spellings = {code.text}
    for number in numbers:
        leading_zeros = len(number) - len(number.lstrip("0"))
        spellings.update(number[start:] for start in range(leading_zeros + 1))
    return spellings
