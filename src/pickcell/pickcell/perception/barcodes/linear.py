"""Reads one located linear code: first as it is, and then with its bars repaired."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.core.barcode import RETAIL, Barcode
from pickcell.perception.barcodes.decode import zbar, zxing
from pickcell.perception.barcodes.lines import LineDecoder
from pickcell.perception.barcodes.looks import lies_on_dark, measure_bars
from pickcell.perception.barcodes.strips import repaired
from pickcell.perception.barcodes.verdict import LEAST_VOTES, Tally
from pickcell.perception.barcodes.windows import contains, moved, overlap, quad_of, sides_of, window

_LEAST_SPAN = 0.85
"""Of the bars. A part of a code can be a valid code itself."""
_LEAST_SPAN_BESIDE_ADD_ON = 0.55
"""The marked bars of a UPC-E may include the two digits of an add-on."""
_UNCHECKED = ("ITF", "Codabar", "Code39")
_SHORTEST_PX = 56
_MARGIN = 0.3
# The samples across the bars, and the sharpening.
_STRIPS = ((700, 0), (500, 1), (1000, 0), (700, 2), (1000, 1.5), (380, 0), (500, 3), (1500, 1))
# The samples of a line, the number of lines, and the margin.
_SCANS = ((384, 5, 0.13), (384, 11, 0.19), (640, 5, 0.08), (448, 5, 0.35))
_SAMPLES_PER_BAR, _REPAIRED_SAMPLES = 12, (448, 1280)
_REPAIRED_ROWS, _REPAIRED_MARGIN = 32, 0.17
_STACK_SIDES, _STACK_PIXELS = (1.6, 2.4), (560, 160)
"""The window in which the other rows of a stacked code are sought, in lengths of the bars and in pixels."""


class LinearReader:
    def __init__(self, readers: Collection[str]) -> None:
        self._readers, self._decoder = readers, LineDecoder()
        self.digest = self._decoder.digest

    def __call__(self, image: Image, quad: Array, votes: list[Barcode]) -> list[Barcode]:
        """`votes` are what a search of the whole image has read within the quad.

        Bars that give conflicting or doubtful texts are one code without a text.
        """
        if sides_of(quad)[0] < _SHORTEST_PX and not votes:
            return []
        light_bars = not votes and lies_on_dark(image, quad)
        doubtful = False
        for picture in (255 - image, image) if light_bars else (image,):
            tally = Tally([code for code in votes if _whole(image, code, quad)])
            if codes := self._as_it_is(picture, quad, tally) or self._repaired(picture, quad, tally):
                return codes
            doubtful |= tally.suggests_a_code
        if "zxing" in self._readers and (codes := _stacked(image, quad)):
            return codes
        return [Barcode(None, None, quad)] if doubtful else []

    def _as_it_is(self, image: Image, quad: Array, tally: Tally) -> list[Barcode]:
        attempts = self._attempts(image, quad)
        tally.votes += next(attempts)
        if tally.unanimous(LEAST_VOTES) and tally.votes[0].format not in RETAIL:
            return tally.elected()

        for samples, count, margin in _SCANS if "network" in self._readers else ():
            if samples >= max(2.5 * sides_of(quad)[0], 500):
                continue
            if reading := self._decoder(window(image, quad, (samples, count), margin)[0]):
                tally.readings.append(reading)
                if tally.bears_out(reading):
                    return [reading.code]

        for attempt in attempts:
            tally.votes += attempt
            if tally.unanimous(LEAST_VOTES + 1):
                break
        return tally.elected()

    def _attempts(self, image: Image, quad: Array) -> Iterator[list[Barcode]]:
        """Decodes the straightened region at several sizes and sharpnesses."""
        longest = max(width for width, _ in _STRIPS)
        native = int(np.clip(2 * sides_of(quad)[0], 380, longest) * (1 + 2 * _MARGIN))
        strip, to_image = window(image, quad, (native, 24), _MARGIN)
        for width, sharpening in _STRIPS:
            size = round(width * (1 + 2 * _MARGIN))
            smooth = cv2.resize(
                strip, (size, len(strip)), interpolation=cv2.INTER_CUBIC if size > native else cv2.INTER_AREA
            )
            sharp = smooth + sharpening * (smooth - cv2.GaussianBlur(smooth, (0, 1), width / 170))
            found = self._decode(sharp, local_threshold=sharpening < 2)
            yield _placed(found, to_image @ np.diag([native / size, 1, 1]), image, quad)

    def _repaired(self, image: Image, quad: Array, tally: Tally) -> list[Barcode]:
        """The slower second look, at bars that are bent, faint, thin or broken."""
        bars = measure_bars(image, quad)
        if not (bars.worth_repair or tally.votes):
            return []
        samples = 16 * int(np.clip(_SAMPLES_PER_BAR * bars.count, *_REPAIRED_SAMPLES) / 16)
        strip, to_image = window(image, quad, (samples, _REPAIRED_ROWS), _REPAIRED_MARGIN)
        for lines in repaired(strip):
            if "network" in self._readers and (reading := self._decoder(lines)):
                tally.readings.append(reading)
            # zxing-cpp wants two rows that agree, so each line is doubled.
            enlarged = cv2.resize(lines, None, fx=2, fy=1, interpolation=cv2.INTER_CUBIC).repeat(2, axis=0)
            found = self._decode(enlarged)
            tally.votes += _placed(found, to_image @ np.diag([0.5, len(strip) / len(enlarged), 1]), image, quad)
        return tally.weighed()

    def _decode(self, strip: Array, *, local_threshold: bool = True) -> list[Barcode]:
        bars = strip[::4, strip.shape[1] // 4 : -strip.shape[1] // 4]
        grey = (128 + (strip - bars.mean()) * 60 / (bars.std() + 1e-3)).clip(0, 255).astype(np.uint8)
        found = zxing(grey, upright=True, local_threshold=local_threshold) if "zxing" in self._readers else []
        return found + (zbar(grey) if "zbar" in self._readers else [])


def _stacked(image: Image, quad: Array) -> list[Barcode]:
    """A DataBar in several rows, of which the quad may hold only one."""
    (x, y), length = quad[1] - quad[0] + quad[2] - quad[3], sides_of(quad)[0]
    around = quad_of(quad.mean(axis=0), np.arctan2(y, x), length * np.array(_STACK_SIDES))
    grey, to_image = window(image, around, _STACK_PIXELS)
    found = zxing(cv2.normalize(grey, grey, 0, 255, cv2.NORM_MINMAX).astype(np.uint8), ("DataBar",), upright=True)
    codes = [replace(code, polygon=moved(code.polygon, to_image)) for code in found]
    return [code for code in codes if overlap(code.polygon, quad) > 0]


def _placed(found: list[Barcode], to_image: Array, image: Image, quad: Array) -> list[Barcode]:
    """Those of a strip's codes that are the quad's own, in the image's pixels."""
    codes = [replace(code, polygon=moved(code.polygon, to_image)) for code in found]
    return [code for code in codes if contains(quad, code.centre, 3) and _whole(image, code, quad)]


def _whole(image: Image, code: Barcode, quad: Array) -> bool:
    """Whether a code without a strong check takes up all the bars, and an ITF ends before the image does."""
    if code.format not in (*_UNCHECKED, "EAN8", "UPCE"):
        return True
    start, end = (quad[0] + quad[3]) / 2, (quad[1] + quad[2]) / 2
    along = (code.polygon - start) @ (end - start) / np.square(end - start).sum()
    if code.format == "UPCE" and min(along.min(), 1 - along.max()) < 1 - _LEAST_SPAN:
        return bool(np.ptp(along) > _LEAST_SPAN_BESIDE_ADD_ON)
    ends: Array = start + np.outer((along.min() - 0.02, along.max() + 0.02), end - start)
    in_sight = ((ends >= 0) & (ends <= np.subtract(image.shape[1::-1], 1))).all()
    return bool(np.ptp(along) > _LEAST_SPAN and (in_sight or code.format != "ITF"))
