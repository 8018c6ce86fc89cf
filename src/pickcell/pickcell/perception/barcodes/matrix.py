"""Reads one located matrix code. Error correction makes one reading enough."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.core.barcode import MATRIX, Barcode
from pickcell.perception.barcodes.decode import damaged_qr_codes, zbar, zxing
from pickcell.perception.barcodes.maxicode import read_maxicodes
from pickcell.perception.barcodes.windows import ink_contrast

_SMALLEST_PX = 24
# The pixels along the code, and the sharpening.
_ATTEMPTS = ((300, 0), (450, 1.5), (160, 0.7))
_MARGIN, _MAXICODE_MARGIN = 0.25, 0.5
"""Around the detector's box, as shares of its side. The detector has not learnt MaxiCodes, and boxes them loosely."""


def read_matrix(image: Image, box: tuple[float, ...], readers: Collection[str]) -> list[Barcode]:
    """A QR Code or MaxiCode that is known by its finder pattern and not decoded has no text."""
    corners = np.reshape(box, (2, 2))
    if np.ptp(corners, axis=0).max() <= _SMALLEST_PX:
        return []
    for codes in _attempts(image, corners, _MARGIN, lambda pixels: _decode(pixels, readers)):
        if codes:
            return codes
    if "zxing" not in readers:
        return []
    located = next(_attempts(image, corners, _MARGIN, damaged_qr_codes))
    for codes in _attempts(image, corners, _MAXICODE_MARGIN, read_maxicodes):
        if not codes or any(code.text for code in codes):
            return codes or located
        located = codes
    return located


def _attempts(
    image: Image, corners: Array, margin: float, decode: Callable[[Array], list[Barcode]]
) -> Iterator[list[Barcode]]:
    side = np.ptp(corners, axis=0).max()
    (x0, y0), (x1, y1) = (corners + side * np.array([[-margin], [margin]])).clip(0).astype(int)
    grey = ink_contrast(image[y0 : y1 + 1, x0 : x1 + 1].astype(np.float32))
    for wanted, sharpening in _ATTEMPTS:
        zoom = wanted / side
        scaled = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA)
        scaled += sharpening * (scaled - cv2.blur(scaled, (wanted // 60 * 2 + 1,) * 2))
        pixels = cv2.normalize(scaled, scaled, -20, 275, cv2.NORM_MINMAX).clip(0, 255).astype(np.uint8)
        yield [replace(code, polygon=code.polygon / zoom + np.array([x0, y0])) for code in decode(pixels)]


def _decode(pixels: Array, readers: Collection[str]) -> list[Barcode]:
    codes = zxing(pixels, MATRIX) if "zxing" in readers else []
    if not codes and "zbar" in readers:
        codes = [code for code in zbar(pixels) if code.format in MATRIX]
    return codes
