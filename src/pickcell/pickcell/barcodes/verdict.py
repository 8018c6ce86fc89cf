"""Reads one located linear code, and keeps a text only if separate attempts agree on it."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

import cv2
import numpy as np

from pickcell.arrays import Array, Image
from pickcell.barcodes.decode import RETAIL, Barcode, zbar, zxing
from pickcell.barcodes.lines import LineDecoder, Reading
from pickcell.barcodes.locate import Region
from pickcell.barcodes.windows import contains, moved, sides_of, window

_LEAST_VOTES, _LEAD_OVER_RIVALS = 2, 3
_LEAST_SPAN = 0.85
"""Of the bars. A part of a code can be a valid code itself."""
_UNCHECKED = ("ITF", "Codabar", "Code39")
_SHORTEST_PX = 56
_MARGIN = 0.3
# The samples across the bars, and the sharpening.
_STRIPS = ((700, 0), (500, 1), (1000, 0), (700, 2), (1000, 1.5), (380, 0), (500, 3), (1500, 1))
# The samples of a line, the number of lines, and the margin.
_SCANS = ((384, 5, 0.13), (384, 11, 0.19), (640, 5, 0.08), (448, 5, 0.35))


def read_region(
    image: Image, region: Region, votes: list[Barcode], readers: Collection[str], decoder: LineDecoder
) -> list[Barcode]:
    """`votes` are what a search of the whole image has read there."""
    length = sides_of(region.quad)[0]
    if length < _SHORTEST_PX and not votes:
        return []
    attempts = _attempts(image, region, readers)
    votes = [code for code in votes if _whole(image, code, region)] + next(attempts)
    if _unanimous(votes, _LEAST_VOTES) and votes[0].format not in RETAIL:
        return _elect(votes)

    readings: list[Reading] = []
    for samples, count, margin in _SCANS if "network" in readers else ():
        if samples < max(2.5 * length, 500):
            if not (reading := decoder(window(image, region.quad, (samples, count), margin)[0])):
                continue
            readings.append(reading)
            rivals = [other for other in readings if other.code.text != reading.code.text and other.plausible]
            if not rivals and (
                reading.sure or (reading.plausible and reading.code.text in [code.text for code in votes])
            ):
                return [reading.code]

    for attempt in attempts:
        votes += attempt
        if _unanimous(votes, _LEAST_VOTES + 1):
            break
    doubts = {reading.code.text for reading in readings if reading.plausible}
    return [code for code in _elect(votes) if doubts <= {code.text}]


def _attempts(image: Image, region: Region, readers: Collection[str]) -> Iterator[list[Barcode]]:
    """Decodes the straightened region at several sizes and sharpnesses."""
    longest = max(width for width, _ in _STRIPS)
    native = int(np.clip(2 * sides_of(region.quad)[0], 380, longest) * (1 + 2 * _MARGIN))
    strip, to_image = window(image, region.quad, (native, 24), _MARGIN)
    for width, sharpening in _STRIPS:
        size = round(width * (1 + 2 * _MARGIN))
        smooth = cv2.resize(
            strip, (size, len(strip)), interpolation=cv2.INTER_CUBIC if size > native else cv2.INTER_AREA
        )
        sharp = smooth + sharpening * (smooth - cv2.GaussianBlur(smooth, (0, 1), width / 170))
        bars = sharp[::4, size // 4 : -size // 4]
        grey = (128 + (sharp - bars.mean()) * 60 / max(bars.std(), 1)).clip(0, 255).astype(np.uint8)
        found = zxing(grey, upright=True, local_threshold=sharpening < 2) if "zxing" in readers else []
        found += zbar(grey) if "zbar" in readers else []
        found = [replace(code, polygon=moved(code.polygon * (native / size, 1), to_image)) for code in found]
        yield [code for code in found if contains(region.quad, code.centre, 3) and _whole(image, code, region)]


def _whole(image: Image, code: Barcode, region: Region) -> bool:
    """Whether a code without a check digit takes up all the bars, and they end before the image does."""
    if code.format not in (*_UNCHECKED, "EAN8", "UPCE"):
        return True
    start, end = (region.quad[0] + region.quad[3]) / 2, (region.quad[1] + region.quad[2]) / 2
    along = (code.polygon - start) @ (end - start) / np.square(end - start).sum()
    ends: Array = start + np.outer((along.min() - 0.02, along.max() + 0.02), end - start)
    in_sight = ((ends >= 0) & (ends <= np.subtract(image.shape[1::-1], 1))).all()
    return bool(np.ptp(along) > _LEAST_SPAN and (in_sight or code.format != "ITF"))


def _unanimous(votes: list[Barcode], least: int) -> bool:
    return len(votes) >= least and len({code.text for code in votes}) == 1


def _elect(votes: list[Barcode]) -> list[Barcode]:
    counts = Counter(code.text for code in votes)
    codes = {code.text: code for code in sorted(votes, key=lambda code: code.gs1)}.values()
    return [
        code
        for code in codes
        if counts[code.text] >= _LEAST_VOTES
        and all(counts[code.text] >= _LEAD_OVER_RIVALS * counts[other.text] for other in codes if _rivals(code, other))
    ]


def _rivals(code: Barcode, other: Barcode) -> bool:
    """Whether `code` may be a misreading of `other`. Well-checked codes may lie one above the other in a region."""
    return code.text != other.text and (code.format not in ("Code128", "Code93") or str(code.text) in str(other.text))
