"""Locates and reads every code in an image."""

import hashlib
from dataclasses import replace

import cv2
import numpy as np

from pickcell.arrays import Array, Image
from pickcell.barcodes.decode import LINEAR, MATRIX, Barcode, zbar, zbar_library, zxing
from pickcell.barcodes.lines import LineDecoder
from pickcell.barcodes.locate import Locator, Region
from pickcell.barcodes.settings import BarcodeSettings
from pickcell.barcodes.verdict import read_region
from pickcell.barcodes.windows import contains, ink_contrast, quad_of, sides_of
from pickcell.detection.detector import Detection

_SURE_LINEAR, _SURE_MATRIX = 0.25, 0.65
"""The detector's scores from which a code is reported although it was not read."""
_SURE_BARS = 1.5
_LEAST_COARSE_PX, _SURE_COARSE = {"linear": 110, "matrix": 60}, 0.4
"""In a coarse image, a box with a shorter diagonal is worth no more than the one look by zxing-cpp."""


class BarcodeReader:
    def __init__(self, settings: BarcodeSettings | None = None) -> None:
        self._settings = settings or BarcodeSettings()
        self._readers = self._settings.readers
        if "zbar" in self._readers:
            zbar_library()
        self._locator, self._decoder = Locator(), LineDecoder()
        self.digest = hashlib.sha256((self._locator.digest + self._decoder.digest).encode()).hexdigest()[:16]

    def __call__(self, image: Image, *, coarse: bool = False) -> list[Barcode]:
        """Codes that were read come first. `coarse` says that a pixel is wider than the bars of any usual code."""
        plain = zxing(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), LINEAR + MATRIX) if "zxing" in self._readers else []
        codes, unread = [code for code in plain if code.format in MATRIX], list[Barcode]()
        linear = [code for code in plain if code.format not in MATRIX]
        for found in self._locator.propose(image, coarse=coarse):
            corners = np.reshape(found.box, (2, 2))
            box = quad_of(corners.mean(axis=0) - 0.5, 0, corners[1] - corners[0])
            if any(_overlap(box, _bounds(code.polygon)) > 0.6 for code in codes):
                continue
            if coarse and np.linalg.norm(corners[1] - corners[0]) < _LEAST_COARSE_PX[found.label]:
                unread += [Barcode(None, None, box)] * (found.score > _SURE_COARSE)
            elif found.label == "matrix":
                codes += _others(read := self._matrix(image, found), codes)
                unread += [Barcode(None, None, box)] * (not read and found.score > _SURE_MATRIX)
            elif region := self._locator.outline(image, found.box):
                if any(_overlap(region.polygon, code.polygon) > 0.8 for code in codes + unread):
                    continue
                codes += _others(read := self._linear(image, region, linear), codes)
                if not read and found.score > _SURE_LINEAR and region.sureness > _SURE_BARS:
                    unread.append(Barcode(None, None, region.polygon))
        for code in linear:
            if not any(contains(other.polygon, code.centre, 3) or _same(code, other) for other in codes):
                codes += _others(self._linear(image, self._region_of(image, code), linear), codes)
        for code in unread:
            if not any(contains(other.polygon, code.centre) or contains(code.polygon, other.centre) for other in codes):
                codes.append(code)
        return sorted(map(self._settings.interpreted, codes), key=lambda code: code.text is None)

    def _linear(self, image: Image, region: Region, plain: list[Barcode]) -> list[Barcode]:
        votes = [code for code in plain if contains(region.quad, code.centre, 3)]
        codes = read_region(image, region, votes, self._readers, self._decoder)
        return [replace(codes[0], polygon=region.polygon)] if len(codes) == 1 else codes

    def _region_of(self, image: Image, code: Barcode) -> Region:
        """For a code that zxing-cpp found and the detector did not. Its polygon may be a single scan line."""
        (x, y), (length, height) = code.polygon[1] - code.polygon[0], sides_of(code.polygon)
        quad = quad_of(code.centre, np.arctan2(y, x), np.array([length, max(height, 6)]))
        around = quad_of(code.centre, np.arctan2(y, x), np.array([length, max(height, length / 2)]))
        region = self._locator.outline(image, (*around.min(axis=0), *around.max(axis=0)))
        fits = region and contains(region.quad, code.centre, 3) and sides_of(region.quad)[0] > 0.8 * length
        return region if region and fits else Region(quad, quad, 0)

    def _matrix(self, image: Image, found: Detection) -> list[Barcode]:
        """Error correction makes one reading enough."""
        corners = np.reshape(found.box, (2, 2))
        side = np.ptp(corners, axis=0).max()
        (x0, y0), (x1, y1) = (corners + side * np.array([[-0.25], [0.25]])).clip(0).astype(int)
        grey = ink_contrast(image[y0 : y1 + 1, x0 : x1 + 1].astype(np.float32))
        for wanted, sharpening in ((300, 0), (450, 1.5), (160, 0.7)) if side > 24 else ():
            zoom = wanted / side
            scaled = cv2.resize(
                grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA
            )
            scaled += sharpening * (scaled - cv2.blur(scaled, (wanted // 60 * 2 + 1,) * 2))
            pixels = cv2.normalize(scaled, scaled, -20, 275, cv2.NORM_MINMAX).clip(0, 255).astype(np.uint8)
            codes = zxing(pixels, MATRIX) if "zxing" in self._readers else []
            if not codes and "zbar" in self._readers:
                codes = [code for code in zbar(pixels) if code.format in MATRIX]
            if codes:
                return [replace(code, polygon=code.polygon / zoom + np.array([x0, y0])) for code in codes]
        return []


def _others(found: list[Barcode], known: list[Barcode]) -> list[Barcode]:
    return [code for code in found if not any(_same(code, other) for other in known)]


def _same(a: Barcode, b: Barcode) -> bool:
    """One code that was found twice, as opposed to two labels with one text."""
    return a.text == b.text and (
        contains(a.polygon, b.centre, 3) or contains(b.polygon, a.centre, 3) or _overlap(a.polygon, b.polygon) > 0.1
    )


def _bounds(polygon: Array) -> Array:
    return quad_of((polygon.min(axis=0) + polygon.max(axis=0)) / 2, 0, np.ptp(polygon, axis=0))


def _overlap(a: Array, b: Array) -> float:
    """Jaccard's index of two convex polygons."""
    first, second = (cv2.convexHull(polygon.astype(np.float32)) for polygon in (a, b))
    common = cv2.intersectConvexConvex(first, second)[0]
    return common / (cv2.contourArea(first) + cv2.contourArea(second) - common + 1e-9)
