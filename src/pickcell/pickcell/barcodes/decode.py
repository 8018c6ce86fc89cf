"""zxing-cpp, with its formats and texts named as pickcell names them."""

from dataclasses import dataclass

import numpy as np
import zxingcpp

from pickcell.arrays import Array, Image

RETAIL = ("EAN13", "EAN8", "UPCA", "UPCE")
LINEAR = (*RETAIL, "Code128", "ITF", "Code39", "Code93", "Codabar")
MATRIX = ("QRCode", "DataMatrix", "PDF417")


@dataclass(frozen=True, eq=False)
class Barcode:
    text: str | None
    """None, like the format, for a code that was located and not read."""
    format: str | None
    polygon: Array
    view: str | None = None


def decode(grey: Image, *, upright: bool = False, local_threshold: bool = True) -> list[Barcode]:
    """`upright` promises vertical bars, which saves the search in other directions and sizes."""
    results = zxingcpp.read_barcodes(
        np.ascontiguousarray(grey),
        zxingcpp.barcode_formats_from_str(",".join(LINEAR + MATRIX)),
        try_rotate=not upright,
        try_downscale=not upright,
        try_invert=not upright,
        text_mode=zxingcpp.TextMode.Plain,
        binarizer=zxingcpp.Binarizer.LocalAverage if local_threshold else zxingcpp.Binarizer.GlobalHistogram,
    )
    return [_convert(result) for result in results]


def _convert(result: zxingcpp.Barcode) -> Barcode:
    text, name, at = result.text, result.format.name, result.position
    if name == "UPCE":
        text = result.extra["UPCE"]
    elif result.symbology.name == "EANUPC" and len(text) == 13:
        text, name = (text[1:], "UPCA") if text[0] == "0" else (text, "EAN13")
    elif name not in RETAIL:
        name = result.symbology.name
    corners = (at.top_left, at.top_right, at.bottom_right, at.bottom_left)
    return Barcode(text, name, np.array([(corner.x, corner.y) for corner in corners], float))
