"""Locates and reads every code in an image."""

import hashlib
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from pickcell.config.barcodes import BarcodeSettings
from pickcell.core.arrays import Array, Image
from pickcell.core.barcode import LINEAR, MATRIX, Barcode
from pickcell.perception.barcodes.decode import zbar_library, zxing
from pickcell.perception.barcodes.linear import LinearReader
from pickcell.perception.barcodes.locate import Locator, Region
from pickcell.perception.barcodes.looks import between_quiet_zones, has_two_tones, looks_like_modules, measure_bars
from pickcell.perception.barcodes.matrix import read_matrix
from pickcell.perception.barcodes.stripes import striped_patches
from pickcell.perception.barcodes.windows import contains, hull, overlap, quad_of, sides_of
from pickcell.perception.detection.detections import Detection

_LIKELY_LINEAR, _LIKELY_MATRIX = 0.25, 0.55
"""The detector's scores from which an unread code is reported, if it also looks like one."""
_DOUBTFUL_MATRIX = 0.35
"""The score below which a box is decoded only if it shows modules."""
_SURE_LINEAR, _SURE_MATRIX = 0.6, 0.77
"""The scores from which a code need not show its single bars or modules, as when it is blurred or smudged."""
_LIKELY_BARS, _SURE_BARS = 5.0, 8.0
"""The same two steps in the region network's logits."""
_NEVER_A_PART = ("EAN13", "UPCA", "UPCE", "Code128")
"""No piece of a longer code is a valid code of these formats."""
_FRAGMENT = 0.55
"""Stripes that take up a smaller share of bars that were tried are a piece of that code."""
_LEAST_COARSE_PX, _SURE_COARSE = {"linear": 110, "matrix": 60}, 0.4
"""In a coarse image, a box with a shorter diagonal is worth no more than the one look by zxing-cpp."""


@dataclass
class _Search:
    """What has been found in one image so far."""

    image: Image
    votes: list[Barcode]
    """The linear codes that zxing-cpp reads in the whole image, which are yet to be confirmed."""
    read: list[Barcode]
    unread: list[Barcode] = field(default_factory=list)
    tried: list[Array] = field(default_factory=list)
    """The outlines of bars that gave no text."""

    def add(self, codes: list[Barcode]) -> None:
        self.read += [
            code for code in codes if code.text is not None and not any(_same(code, other) for other in self.read)
        ]
        self.unread += [code for code in codes if code.text is None]

    def has_read(self, point: Array) -> bool:
        return any(contains(code.polygon, point, 3) for code in self.read)

    def codes(self) -> list[Barcode]:
        codes = list(self.read)
        for code in self.unread:
            if not any(_part_of(code, other) for other in codes):
                codes.append(code)
        return codes


class BarcodeReader:
    def __init__(self, settings: BarcodeSettings | None = None) -> None:
        self._settings = settings or BarcodeSettings()
        self._readers = self._settings.readers
        if "zbar" in self._readers:
            zbar_library()
        self._locator, self._linear = Locator(), LinearReader(self._readers)
        self.digest = hashlib.sha256((self._locator.digest + self._linear.digest).encode()).hexdigest()[:16]

    def __call__(self, image: Image, *, coarse: bool = False, unwarped: bool = False) -> list[Barcode]:
        """Codes that were read come first.

        `coarse` says that a pixel is wider than the bars of any usual code. `unwarped` says that the image shows a flat
        face from straight ahead, where the detector needs no help.
        """
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        plain = zxing(grey, LINEAR + MATRIX) if "zxing" in self._readers else []
        votes = [code for code in plain if code.format in LINEAR]
        search = _Search(image, votes, [code for code in plain if code.format in MATRIX])
        for found in self._locator.propose(image, coarse=coarse):
            self._try_box(search, found, coarse=coarse)
        for code in votes:
            self._try_vote(search, code)
        if not coarse and (search.tried or not (search.read or unwarped)):
            for quad in striped_patches(grey):
                self._try_stripes(search, quad)
        return sorted(map(self._settings.interpreted, search.codes()), key=lambda code: code.text is None)

    def _try_box(self, search: _Search, found: Detection, *, coarse: bool) -> None:
        corners = np.reshape(found.box, (2, 2))
        box = quad_of(corners.mean(axis=0) - 0.5, 0, corners[1] - corners[0])
        if any(overlap(box, _bounds(code.polygon)) > 0.6 for code in search.read):
            return
        if coarse and np.linalg.norm(corners[1] - corners[0]) < _LEAST_COARSE_PX[found.label]:
            if found.score > _SURE_COARSE and (found.label == "linear" or _believable_matrix(search.image, found)):
                search.add([Barcode(None, None, box)])
        elif found.label == "matrix":
            if found.score < _DOUBTFUL_MATRIX and not looks_like_modules(search.image, found.box):
                return
            codes = read_matrix(search.image, found.box, self._readers)
            search.add(codes)
            if not codes and _believable_matrix(search.image, found):
                search.add([Barcode(None, None, box)])
        elif region := self._locator.outline(search.image, found.box):
            if any(overlap(region.polygon, code.polygon) > 0.8 for code in search.read + search.unread):
                return
            tried = any(overlap(region.polygon, polygon) > 0.8 for polygon in search.tried)
            if not tried and self._try_bars(search, region):
                return
            if _believable_bars(search.image, found, region):
                search.add([Barcode(None, None, region.polygon)])

    def _try_vote(self, search: _Search, code: Barcode) -> None:
        """For a code that zxing-cpp found and the detector did not. Its polygon may be a single scan line."""
        if search.has_read(code.centre) or any(_same(code, other) for other in search.read):
            return
        (x, y), (length, height) = code.polygon[1] - code.polygon[0], sides_of(code.polygon)
        quad = quad_of(code.centre, np.arctan2(y, x), np.array([length, max(height, 6)]))
        around = quad_of(code.centre, np.arctan2(y, x), np.array([length, max(height, length / 2)]))
        region = self._locator.outline(search.image, (*around.min(axis=0), *around.max(axis=0)))
        fits = region and contains(region.quad, code.centre, 3) and sides_of(region.quad)[0] > 0.8 * length
        self._try_bars(search, region if region and fits else Region(quad, quad, 0))
        # Of a stacked code, zxing-cpp has matched rows that no one strip crosses, and has seen each on several lines.
        if code.format == "DataBar" and not search.has_read(code.centre):
            search.add([replace(code, polygon=hull(code.polygon, quad))])

    def _try_stripes(self, search: _Search, quad: Array) -> None:
        centre = quad.mean(axis=0)
        if search.has_read(centre) or any(contains(quad, code.centre) for code in search.read):
            return
        around = [polygon for polygon in search.tried if contains(polygon, centre)]
        if any(_diameter(quad) < _FRAGMENT * _diameter(polygon) for polygon in around):
            return
        if measure_bars(search.image, quad).believable:
            self._try_bars(search, Region(hull(quad, *around[:1]), quad, 0))

    def _try_bars(self, search: _Search, region: Region) -> bool:
        """Whether a code was found there, read or not."""
        votes = [code for code in search.votes if contains(region.quad, code.centre, 3)]
        codes = self._linear(search.image, region.quad, votes)
        if not any(code.text for code in codes) and (refitted := self._refitted(search.image, region.quad, votes)):
            search.add(refitted)
            return True
        if len(codes) == 1:
            rows = [codes[0].polygon] if codes[0].format == "DataBar" else []
            codes = [replace(codes[0], polygon=hull(region.polygon, *rows) if rows else region.polygon)]
        search.add(codes)
        if not any(code.text for code in codes):
            search.tried.append(region.polygon)
        return bool(codes)

    def _refitted(self, image: Image, quad: Array, votes: list[Barcode]) -> list[Barcode]:
        """For a mark that misses faint bars or takes in an add-on."""
        if (fitted := between_quiet_zones(image, quad)) is None:
            return []
        codes = self._linear(image, fitted, votes)
        return [replace(code, polygon=fitted) for code in codes if code.format in _NEVER_A_PART]


def _believable_bars(image: Image, found: Detection, region: Region) -> bool:
    if found.score < _LIKELY_LINEAR or region.sureness < _LIKELY_BARS:
        return False
    bars = measure_bars(image, region.quad)
    sure = found.score > _SURE_LINEAR and region.sureness > _SURE_BARS
    return bars.believable or (sure and (bars.believable_if_blurred or bars.worth_repair))


def _believable_matrix(image: Image, found: Detection) -> bool:
    if found.score < _LIKELY_MATRIX or not has_two_tones(image, found.box):
        return False
    return found.score > _SURE_MATRIX or looks_like_modules(image, found.box)


def _part_of(unread: Barcode, other: Barcode) -> bool:
    if other.format == "DataBar" and overlap(unread.polygon, other.polygon) > 0:
        return True
    return contains(other.polygon, unread.centre) or contains(unread.polygon, other.centre)


def _same(a: Barcode, b: Barcode) -> bool:
    """One code that was found twice, as opposed to two labels with one text."""
    if a.text != b.text:
        return False
    if contains(a.polygon, b.centre, 3) or contains(b.polygon, a.centre, 3):
        return True
    if a.format in MATRIX:
        return overlap(a.polygon, b.polygon) > 0.1
    # The rows of a stacked code, or the parts above and below a shadow's edge, only come close.
    return overlap(*(code.centre + 1.2 * (code.polygon - code.centre) for code in (a, b))) > 0


def _diameter(polygon: Array) -> float:
    return 2 * cv2.minEnclosingCircle(polygon.astype(np.float32))[1]


def _bounds(polygon: Array) -> Array:
    return quad_of((polygon.min(axis=0) + polygon.max(axis=0)) / 2, 0, np.ptp(polygon, axis=0))
