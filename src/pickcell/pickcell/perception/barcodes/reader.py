"""Locates and reads every code in an image."""

import hashlib
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from pickcell.config.barcodes import BarcodeSettings
from pickcell.core.arrays import Array, Image
from pickcell.core.barcode import LINEAR, MATRIX, Barcode
from pickcell.perception.barcodes.bars import measure_bars
from pickcell.perception.barcodes.decode import zbar_library, zxing
from pickcell.perception.barcodes.linear import LinearReader
from pickcell.perception.barcodes.locate import Locator, Region
from pickcell.perception.barcodes.matrix import read_matrix
from pickcell.perception.barcodes.matrix_texture import has_two_tones, looks_like_modules
from pickcell.perception.barcodes.polygons import (
    CENTRE_SLACK_PX,
    bounding_quad,
    centre_and_size,
    contains,
    diameter,
    hull,
    iou,
    length_of,
    quad_of,
    sides_of,
)
from pickcell.perception.barcodes.quiet_zones import between_quiet_zones
from pickcell.perception.barcodes.stripes import striped_patches
from pickcell.perception.detection.detections import Detection

# From these scores of the detector and logits of the region network, an unread code is reported if it looks like one.
_LIKELY_LINEAR_SCORE = 0.25
_LIKELY_MATRIX_SCORE = 0.55
_LIKELY_BARS_LOGIT = 5.0
# From these, it need not show its single bars or modules, as when it is blurred or smudged.
_SURE_LINEAR_SCORE = 0.6
_SURE_MATRIX_SCORE = 0.77
_SURE_BARS_LOGIT = 8.0
_DOUBTFUL_MATRIX_SCORE = 0.35
"""Below this, a box is decoded only if it shows modules."""

_MIN_COARSE_DIAGONAL_PX = {"linear": 110, "matrix": 60}
"""In a coarse image, a smaller box is left to zxing-cpp's search of the whole image."""
_SURE_COARSE_SCORE = 0.4
"""Above this, such a box is reported as an unread code."""

# When two finds are the same code
_SAME_BOX_IOU = 0.6
_SAME_REGION_IOU = 0.8
_SAME_MATRIX_IOU = 0.1
_SAME_LINEAR_GROWTH = 1.2
"""Two finds of one text are enlarged by this, since the rows of a stacked code or of a shadowed one only come close."""
_FRAGMENT_SHARE = 0.55
"""Stripes that take up a smaller share of a failed region's diameter are a piece of that code."""

_MIN_VOTE_HEIGHT_PX = 6
_MIN_VOTE_LENGTH_SHARE = 0.8
"""A region stands for a code that zxing-cpp found only if it has this share of the code's length."""
_NEVER_A_PART = ("EAN13", "UPCA", "UPCE", "Code128")
"""No piece of a longer code is a valid code of these formats."""


@dataclass
class _Search:
    """What has been found in one image so far."""

    image: Image
    votes: list[Barcode]
    """The linear codes that zxing-cpp reads in the whole image, which are yet to be confirmed."""
    read: list[Barcode]
    unread: list[Barcode] = field(default_factory=list)
    failed: list[Array] = field(default_factory=list)
    """The outlines of bars that gave no text."""

    def add(self, codes: list[Barcode]) -> None:
        self.read += [code for code in codes if code.text is not None and not self.has_read(code)]
        self.unread += [code for code in codes if code.text is None]

    def add_unread(self, polygon: Array) -> None:
        self.unread.append(Barcode(None, None, polygon))

    def has_read(self, code: Barcode) -> bool:
        return any(_is_duplicate(code, other) for other in self.read)

    def has_read_at(self, point: Array) -> bool:
        return any(contains(code.polygon, point, CENTRE_SLACK_PX) for code in self.read)

    def codes(self) -> list[Barcode]:
        codes = list(self.read)
        for code in self.unread:
            if not any(_is_part_of(code, other) for other in codes):
                codes.append(code)
        return codes


class BarcodeReader:
    def __init__(self, settings: BarcodeSettings | None = None) -> None:
        self._settings = settings or BarcodeSettings()
        self._readers = self._settings.readers
        if "zbar" in self._readers:
            zbar_library()  # Fails now if the library is missing.
        self._locator = Locator()
        self._linear = LinearReader(self._readers)
        self.digest = hashlib.sha256((self._locator.digest + self._linear.digest).encode()).hexdigest()[:16]

    def __call__(self, image: Image, *, coarse: bool = False, unwarped: bool = False) -> list[Barcode]:
        """Codes that were read come first.

        `coarse` says that a pixel is wider than the bars of any usual code. `unwarped` says that the image shows a flat
        face from straight ahead, where the detector needs no help.
        """
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        in_whole_image = zxing(grey, LINEAR + MATRIX) if "zxing" in self._readers else []
        search = _Search(
            image,
            votes=[code for code in in_whole_image if code.format in LINEAR],
            read=[code for code in in_whole_image if code.format in MATRIX],
        )
        for detection in self._locator.propose(image, coarse=coarse):
            self._try_detection(search, detection, coarse=coarse)
        for code in search.votes:
            self._try_vote(search, code)
        detector_may_have_missed = not search.read and not unwarped
        if not coarse and (search.failed or detector_may_have_missed):
            for quad in striped_patches(grey):
                self._try_stripes(search, quad)
        codes = [self._settings.interpreted(code) for code in search.codes()]
        return sorted(codes, key=lambda code: code.text is None)

    def _try_detection(self, search: _Search, detection: Detection, *, coarse: bool) -> None:
        centre, size = centre_and_size(detection.box)
        box = quad_of(centre, 0, size)
        if any(iou(box, bounding_quad(code.polygon)) > _SAME_BOX_IOU for code in search.read):
            return
        if coarse and np.linalg.norm(size) < _MIN_COARSE_DIAGONAL_PX[detection.label]:
            if _looks_like_coarse_code(search.image, detection):
                search.add_unread(box)
        elif detection.label == "matrix":
            self._try_matrix(search, detection, box)
        else:
            self._try_linear(search, detection)

    def _try_matrix(self, search: _Search, detection: Detection, box: Array) -> None:
        if detection.score < _DOUBTFUL_MATRIX_SCORE and not looks_like_modules(search.image, detection.box):
            return
        if codes := read_matrix(search.image, detection.box, self._readers):
            search.add(codes)
        elif _looks_like_matrix_code(search.image, detection):
            search.add_unread(box)

    def _try_linear(self, search: _Search, detection: Detection) -> None:
        region = self._locator.outline(search.image, detection.box)
        if not region:
            return
        if any(iou(region.polygon, code.polygon) > _SAME_REGION_IOU for code in search.read + search.unread):
            return
        failed_before = any(iou(region.polygon, polygon) > _SAME_REGION_IOU for polygon in search.failed)
        if not failed_before and self._try_region(search, region):
            return
        if _looks_like_linear_code(search.image, detection, region):
            search.add_unread(region.polygon)

    def _try_vote(self, search: _Search, code: Barcode) -> None:
        """For a code that zxing-cpp found and the detector did not. Its polygon may be a single scan line."""
        if search.has_read_at(code.centre) or search.has_read(code):
            return
        dx, dy = code.polygon[1] - code.polygon[0]
        angle = np.arctan2(dy, dx)
        length, height = sides_of(code.polygon)
        quad = quad_of(code.centre, angle, np.array([length, max(height, _MIN_VOTE_HEIGHT_PX)]))
        around = quad_of(code.centre, angle, np.array([length, max(height, length / 2)]))
        region = self._locator.outline(search.image, (*around.min(axis=0), *around.max(axis=0)))
        if (
            region
            and contains(region.quad, code.centre, CENTRE_SLACK_PX)
            and length_of(region.quad) > _MIN_VOTE_LENGTH_SHARE * length
        ):
            self._try_region(search, region)
        else:
            self._try_region(search, Region(quad, quad, median_logit=0))
        # Of a stacked code, zxing-cpp has matched rows that no one strip crosses, and has seen each on several lines.
        if code.format == "DataBar" and not search.has_read_at(code.centre):
            search.add([replace(code, polygon=hull(code.polygon, quad))])

    def _try_stripes(self, search: _Search, quad: Array) -> None:
        centre = quad.mean(axis=0)
        if search.has_read_at(centre) or any(contains(quad, code.centre) for code in search.read):
            return
        failed_here = [polygon for polygon in search.failed if contains(polygon, centre)]
        if any(diameter(quad) < _FRAGMENT_SHARE * diameter(polygon) for polygon in failed_here):
            return
        if measure_bars(search.image, quad).like_a_code:
            polygon = hull(quad, failed_here[0]) if failed_here else hull(quad)
            self._try_region(search, Region(polygon, quad, median_logit=0))

    def _try_region(self, search: _Search, region: Region) -> bool:
        """Reads the bars in the region, and says whether a code was found there, read or not."""
        votes = [code for code in search.votes if contains(region.quad, code.centre, CENTRE_SLACK_PX)]
        codes = self._linear(search.image, region.quad, votes)
        if not any(code.text for code in codes):
            if refitted := self._read_between_quiet_zones(search.image, region.quad, votes):
                search.add(refitted)
                return True
            search.failed.append(region.polygon)
        if len(codes) == 1:
            code = codes[0]
            # The other rows of a stacked code may lie outside the region.
            polygon = hull(region.polygon, code.polygon) if code.format == "DataBar" else region.polygon
            codes = [replace(code, polygon=polygon)]
        search.add(codes)
        return bool(codes)

    def _read_between_quiet_zones(self, image: Image, quad: Array, votes: list[Barcode]) -> list[Barcode]:
        """For a quad that misses faint bars or takes in an add-on."""
        fitted = between_quiet_zones(image, quad)
        if fitted is None:
            return []
        codes = self._linear(image, fitted, votes)
        return [replace(code, polygon=fitted) for code in codes if code.format in _NEVER_A_PART]


def _looks_like_linear_code(image: Image, detection: Detection, region: Region) -> bool:
    if detection.score < _LIKELY_LINEAR_SCORE or region.median_logit < _LIKELY_BARS_LOGIT:
        return False
    bars = measure_bars(image, region.quad)
    sure = detection.score > _SURE_LINEAR_SCORE and region.median_logit > _SURE_BARS_LOGIT
    return bars.like_a_code or (sure and (bars.like_a_blurred_code or bars.worth_repair))


def _looks_like_matrix_code(image: Image, detection: Detection) -> bool:
    if detection.score < _LIKELY_MATRIX_SCORE or not has_two_tones(image, detection.box):
        return False
    return detection.score > _SURE_MATRIX_SCORE or looks_like_modules(image, detection.box)


def _looks_like_coarse_code(image: Image, detection: Detection) -> bool:
    """The bars of a linear code are too fine to be seen, so the detector's score alone decides for one."""
    if detection.score <= _SURE_COARSE_SCORE:
        return False
    return detection.label == "linear" or _looks_like_matrix_code(image, detection)


def _is_part_of(unread: Barcode, other: Barcode) -> bool:
    if other.format == "DataBar" and iou(unread.polygon, other.polygon) > 0:
        return True
    return contains(other.polygon, unread.centre) or contains(unread.polygon, other.centre)


def _is_duplicate(a: Barcode, b: Barcode) -> bool:
    """Whether they are one code that was found twice, as opposed to two labels with one text."""
    if a.text != b.text:
        return False
    if contains(a.polygon, b.centre, CENTRE_SLACK_PX) or contains(b.polygon, a.centre, CENTRE_SLACK_PX):
        return True
    if a.format in MATRIX:
        return iou(a.polygon, b.polygon) > _SAME_MATRIX_IOU
    return iou(_enlarged_polygon(a), _enlarged_polygon(b)) > 0


def _enlarged_polygon(code: Barcode) -> Array:
    return code.centre + _SAME_LINEAR_GROWTH * (code.polygon - code.centre)
