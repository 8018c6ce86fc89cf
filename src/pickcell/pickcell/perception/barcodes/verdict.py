"""Keeps a linear code's text only if separate attempts agree on it."""

from collections import Counter
from dataclasses import dataclass, field

from pickcell.core.barcode import Barcode
from pickcell.perception.barcodes.lines import Reading

LEAST_VOTES = 2
_LEAD_OVER_RIVALS = 3
_WELL_CHECKED = ("Code128", "Code93", "DataBar")
_VOTE, _PLAUSIBLE, _SURE = 2, 1, 4
"""The points of one attempt at repaired bars."""
_LEAST_POINTS = 6
"""More than any one attempt gives."""


@dataclass
class Tally:
    votes: list[Barcode]
    """From zxing-cpp and ZBar."""
    readings: list[Reading] = field(default_factory=list)
    """From the network."""

    def unanimous(self, least: int) -> bool:
        return len(self.votes) >= least and len({code.text for code in self.votes}) == 1

    def bears_out(self, reading: Reading) -> bool:
        """Whether the network is sure of the text, or a vote backs it, and it has found no other one plausible."""
        backed = reading.plausible and reading.code.text in [code.text for code in self.votes]
        return (reading.sure or backed) and self._plausible() <= {reading.code.text}

    def elected(self) -> list[Barcode]:
        """By the votes, unless the network finds another text plausible."""
        counts = Counter(code.text for code in self.votes)
        codes = {code.text: code for code in sorted(self.votes, key=lambda code: code.gs1)}.values()
        elected = []
        for code in codes:
            rival = max((counts[other.text] for other in codes if _rivals(code, other)), default=0)
            if counts[code.text] >= max(LEAST_VOTES, _LEAD_OVER_RIVALS * rival) and self._plausible() <= {code.text}:
                elected.append(code)
        return elected

    def weighed(self) -> list[Barcode]:
        """By votes and readings together. Among many attempts one may go astray, so a rival has no veto."""
        points = Counter[str | None]()
        for code in self.votes:
            points[code.text] += _VOTE
        readings = [reading for reading in self.readings if reading.plausible]
        for reading in readings:
            points[reading.code.text] += _SURE if reading.sure else _PLAUSIBLE
        # A guess that is repeated stays a guess.
        firm = {code.text for code in self.votes} | {reading.code.text for reading in readings if reading.sure}
        if not firm:
            return []
        text, best = points.most_common(1)[0]
        rival = max((count for other, count in points.items() if other != text), default=0)
        if text not in firm or best < max(_LEAST_POINTS, _LEAD_OVER_RIVALS * rival):
            return []
        codes = [code for code in (*self.votes, *(reading.code for reading in readings)) if code.text == text]
        return [max(codes, key=lambda code: code.gs1)]

    @property
    def suggests_a_code(self) -> bool:
        """Whether several attempts found some text, which nothing but a code gives."""
        return len(self.votes) + sum(reading.plausible for reading in self.readings) >= LEAST_VOTES

    def _plausible(self) -> set[str | None]:
        return {reading.code.text for reading in self.readings if reading.plausible}


def _rivals(code: Barcode, other: Barcode) -> bool:
    """Whether `code` may be a misreading of `other`. Well-checked codes may lie one above the other in a region."""
    if code.text == other.text:
        return False
    return code.format not in _WELL_CHECKED or str(code.text) in str(other.text)
