"""Reads one located matrix code. Error correction makes one reading enough."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.core.barcode import MATRIX, Barcode
from pickcell.perception.barcodes.decode import damaged_qr_codes, zbar, zxing
from pickcell.perception.barcodes.maxicode import read_maxicodes
from pickcell.perception.barcodes.rectify import ink_contrast


class _Attempt(NamedTuple):
    side_px: int
    """The code is scaled to this size."""
    sharpening: float


_ATTEMPTS = (
    _Attempt(side_px=300, sharpening=0),
    _Attempt(side_px=450, sharpening=1.5),
    _Attempt(side_px=160, sharpening=0.7),
)
_MIN_SIDE_PX = 24
_MARGIN_SHARE = 0.25
"""Around the detector's box, of its longer side."""
_MAXICODE_MARGIN_SHARE = 0.5
"""The detector has not learnt MaxiCodes, and boxes them loosely."""
_UNSHARP_RADIUS_DIVISOR = 60
"""The radius of the unsharp mask is the code's side over this."""
_SATURATION_LEVELS = 20
"""The contrast is stretched this far beyond black and white."""


def read_matrix(image: Image, box: tuple[float, ...], readers: Collection[str]) -> list[Barcode]:
    """A QR Code or MaxiCode that is known by its finder pattern and not decoded has no text."""
    corners = np.reshape(box, (2, 2))
    if np.ptp(corners, axis=0).max() <= _MIN_SIDE_PX:
        return []
    for codes in _attempts(image, corners, _MARGIN_SHARE, lambda pixels: _decode(pixels, readers)):
        if codes:
            return codes
    if "zxing" not in readers:
        return []
    unread = next(_attempts(image, corners, _MARGIN_SHARE, damaged_qr_codes))
    for maxicodes in _attempts(image, corners, _MAXICODE_MARGIN_SHARE, read_maxicodes):
        if not maxicodes:
            break
        if any(code.text for code in maxicodes):
            return maxicodes
        unread = maxicodes
    return unread


def _attempts(
    image: Image, corners: Array, margin_share: float, decode: Callable[[Array], list[Barcode]]
) -> Iterator[list[Barcode]]:
    """Decodes the box at several sizes and sharpnesses."""
    side = np.ptp(corners, axis=0).max()
    margin = side * margin_share
    x0, y0 = (corners[0] - margin).clip(0).astype(int)
    x1, y1 = (corners[1] + margin).clip(0).astype(int)
    grey = ink_contrast(image[y0 : y1 + 1, x0 : x1 + 1].astype(np.float32))
    for attempt in _ATTEMPTS:
        zoom = attempt.side_px / side
        scaled = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA)
        kernel_px = attempt.side_px // _UNSHARP_RADIUS_DIVISOR * 2 + 1
        scaled += attempt.sharpening * (scaled - cv2.blur(scaled, (kernel_px, kernel_px)))
        stretched = cv2.normalize(scaled, scaled, -_SATURATION_LEVELS, 255 + _SATURATION_LEVELS, cv2.NORM_MINMAX)
        pixels = stretched.clip(0, 255).astype(np.uint8)
        yield [replace(code, polygon=code.polygon / zoom + np.array([x0, y0])) for code in decode(pixels)]


def _decode(pixels: Array, readers: Collection[str]) -> list[Barcode]:
    codes = zxing(pixels, MATRIX) if "zxing" in readers else []
    if not codes and "zbar" in readers:
        codes = [code for code in zbar(pixels) if code.format in MATRIX]
    return codes
