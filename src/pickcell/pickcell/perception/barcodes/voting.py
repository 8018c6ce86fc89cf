"""Accepts a linear code's text only if separate attempts agree on it."""

from collections import Counter
from dataclasses import dataclass, field

from pickcell.core.barcode import Barcode
from pickcell.perception.barcodes.scan_lines import Reading

MIN_VOTES = 2
_MIN_LEAD_RATIO = 3
"""A text needs this many times the votes or points of any rival."""
_STRONG_CHECK_FORMATS = ("Code128", "Code93", "DataBar")

# What one attempt at repaired bars adds to a text's points.
_VOTE_POINTS = 2
_PLAUSIBLE_READING_POINTS = 1
_SURE_READING_POINTS = 4
_MIN_POINTS = 6
"""More than any one vote or reading gives."""


@dataclass
class Tally:
    votes: list[Barcode]
    """From zxing-cpp and ZBar."""
    readings: list[Reading] = field(default_factory=list)
    """From the scan-line network."""

    def unanimous(self, min_votes: int) -> bool:
        return len(self.votes) >= min_votes and len({code.text for code in self.votes}) == 1

    def confirms(self, reading: Reading) -> bool:
        """Whether the reading is sure or a vote backs it, and the network has found no other text plausible."""
        backed = reading.plausible and reading.code.text in [code.text for code in self.votes]
        return (reading.sure or backed) and not self._network_disputes(reading.code.text)

    def winners_by_votes(self) -> list[Barcode]:
        """The codes that clearly lead their rivals, unless the network finds another text plausible."""
        counts = Counter(code.text for code in self.votes)
        # The last vote for a text stands for it, so those that report GS1 data are sorted last.
        codes = {code.text: code for code in sorted(self.votes, key=lambda code: code.gs1)}.values()
        winners = []
        for code in codes:
            rival_votes = max((counts[other.text] for other in codes if _are_rivals(code, other)), default=0)
            needed_votes = max(MIN_VOTES, _MIN_LEAD_RATIO * rival_votes)
            if counts[code.text] >= needed_votes and not self._network_disputes(code.text):
                winners.append(code)
        return winners

    def winner_by_points(self) -> list[Barcode]:
        """At most one code, by votes and readings together. Of many attempts one may err, so a rival has no veto."""
        points = Counter[str | None]()
        for code in self.votes:
            points[code.text] += _VOTE_POINTS
        readings = self._plausible_readings()
        for reading in readings:
            points[reading.code.text] += _SURE_READING_POINTS if reading.sure else _PLAUSIBLE_READING_POINTS
        # Readings that are only plausible cannot win alone, however many there are.
        eligible = {code.text for code in self.votes} | {reading.code.text for reading in readings if reading.sure}
        if not eligible:
            return []
        text, best_points = points.most_common(1)[0]
        rival_points = max((count for other, count in points.items() if other != text), default=0)
        if text not in eligible or best_points < max(_MIN_POINTS, _MIN_LEAD_RATIO * rival_points):
            return []
        codes = self.votes + [reading.code for reading in readings]
        return [max((code for code in codes if code.text == text), key=lambda code: code.gs1)]

    @property
    def suggests_a_code(self) -> bool:
        """Whether several attempts found a text, even if they disagree. Only a real code gives that."""
        return len(self.votes) + len(self._plausible_readings()) >= MIN_VOTES

    def _plausible_readings(self) -> list[Reading]:
        return [reading for reading in self.readings if reading.plausible]

    def _network_disputes(self, text: str | None) -> bool:
        return any(reading.code.text != text for reading in self._plausible_readings())


def _are_rivals(code: Barcode, other: Barcode) -> bool:
    """Whether `code` may be a misreading of `other`. Well-checked codes may lie one above the other in a region."""
    if code.text == other.text:
        return False
    return code.format not in _STRONG_CHECK_FORMATS or str(code.text) in str(other.text)
