"""zxing-cpp and ZBar, with their formats and texts named as pickcell names them."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import zxingcpp

from pickcell.arrays import Array
from pickcell.errors import ConfigError

RETAIL = ("EAN13", "EAN8", "UPCA", "UPCE")
LINEAR = (*RETAIL, "Code128", "ITF", "Code39", "Code93", "Codabar")
MATRIX = ("QRCode", "DataMatrix", "PDF417")
_ZBAR_FORMATS = {"I25": "ITF"} | {name.upper(): name for name in (*LINEAR, "QRCode") if name not in ("ITF", "UPCA")}


@dataclass(frozen=True, eq=False)
class Barcode:
    text: str | None
    """None, like the format, for a code that was located and not read."""
    format: str | None
    polygon: Array
    view: str | None = None
    gs1: bool = False
    """The code says that its text is made of GS1 fields, which are parted by U+001D."""

    @property
    def centre(self) -> Array:
        return np.asarray(self.polygon.mean(axis=0))


def zxing(
    grey: Array, formats: tuple[str, ...] = LINEAR, *, upright: bool = False, local_threshold: bool = True
) -> list[Barcode]:
    """`upright` promises dark vertical bars, which saves the search in other directions and sizes."""
    results = zxingcpp.read_barcodes(
        np.ascontiguousarray(grey),
        zxingcpp.barcode_formats_from_str(",".join(formats)),
        try_rotate=not upright,
        try_downscale=not upright,
        try_invert=not upright,
        text_mode=zxingcpp.TextMode.Plain,
        binarizer=zxingcpp.Binarizer.LocalAverage if local_threshold else zxingcpp.Binarizer.GlobalHistogram,
    )
    codes = []
    for result in results:
        name, at = result.format.name, result.position
        text = result.extra["UPCE"] if name == "UPCE" else result.text
        corners = [(corner.x, corner.y) for corner in (at.top_left, at.top_right, at.bottom_right, at.bottom_left)]
        gs1 = result.content_type == zxingcpp.ContentType.GS1
        codes.append(_code(text, name if name in RETAIL else result.symbology.name, corners, gs1=gs1))
    return codes


def zbar(grey: Array) -> list[Barcode]:
    """ZBar does not tell GS1 codes from others. It guesses at letters beyond ASCII, so those codes are left out."""
    library, codes = zbar_library(), []
    for result in library.decode(grey, [library.ZBarSymbol[name] for name in _ZBAR_FORMATS]):
        x, y, width, height = result.rect
        corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
        if result.data.isascii():
            codes.append(_code(result.data.decode(), _ZBAR_FORMATS[result.type], corners))
    return codes


@cache
def zbar_library() -> Any:
    try:
        from pyzbar import pyzbar
    except ImportError:
        raise ConfigError("the reader zbar needs the ZBar library: install libzbar0, or choose other readers") from None
    return pyzbar


def _code(text: str, name: str, corners: list[tuple[int, int]], *, gs1: bool = False) -> Barcode:
    if name in ("EAN13", "UPCA", "EANUPC"):
        text, name = (text[-12:], "UPCA") if int(text) < 10**12 else (text, "EAN13")
    return Barcode(text, name, np.array(corners, float), gs1=gs1)
