"""A barcode, and the names of its formats."""

import re
from dataclasses import dataclass
from string import ascii_lowercase, ascii_uppercase

import cv2
import numpy as np

from pickcell.core.arrays import Array

RETAIL = ("EAN13", "EAN8", "UPCA", "UPCE")
LINEAR = (*RETAIL, "Code128", "ITF", "Code39", "Code93", "Codabar", "DataBar")
MATRIX = ("QRCode", "DataMatrix", "PDF417", "Aztec", "MaxiCode")
_FULL_ASCII = {
    shift + letter: character
    for shift, letters, characters in (
        ("$", ascii_uppercase, map(chr, range(1, 27))),
        ("+", ascii_uppercase, ascii_lowercase),
        ("/", "ABCDEFGHIJKLMNOZ", "!\"#$%&'()*+,-./:"),
        ("%", ascii_uppercase, "\x1b\x1c\x1d\x1e\x1f;<=>?[\\]^_{|}~\x7f\0@`\x7f\x7f\x7f"),
    )
    for letter, character in zip(letters, characters, strict=True)
}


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
        return np.array(cv2.minAreaRect(self.polygon.astype(np.float32))[0])


def full_ascii(text: str) -> str:
    """A Code 39 text with each pair such as `+A` replaced. A text with a pair that means nothing stays as it is."""
    pairs = re.findall(r"[$%/+].?|.", text)
    if any(pair[0] in "$%/+" and pair not in _FULL_ASCII for pair in pairs):
        return text
    return "".join(_FULL_ASCII.get(pair, pair) for pair in pairs)
