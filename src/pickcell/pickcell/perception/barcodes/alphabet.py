"""The symbols that the scan-line network tells apart: EAN/UPC digits and Code 128 values, read in either direction."""

import numpy as np

from pickcell.core.arrays import Array

STRIDE = 4
"""The number of a scan line's samples for each output of the network."""

NO_SYMBOL = 0
LEFT = 1
"""The first class of the digits in an EAN's left half: ten of odd parity, and then ten of even parity."""
RIGHT = 21
"""The first class of the digits in the right half, in the same order."""
CODE128 = 41
"""The class of the Code 128 value 0. The other values follow it."""
MIRRORED_128 = 148
"""The first class of the Code 128 values as they look when read backwards."""
CLASSES = 255

FIRST_START = 103
"""The Code 128 value of Start A. Start B and Start C follow it."""
STOP = 106

EAN13_SYMBOLS = 12
"""The first of the 13 digits has no symbol: it is encoded in the parities of the left half."""
EAN8_SYMBOLS = 8
UPCE_SYMBOLS = 6
EAN13_PARITIES = np.array(
    [0b000000, 0b001011, 0b001101, 0b001110, 0b010011, 0b011001, 0b011100, 0b010101, 0b010110, 0b011010]
)
"""For each first digit, a bit for each digit of the left half. A set bit means even parity."""
UPCE_PARITIES = np.array(
    [0b111000, 0b110100, 0b110010, 0b110001, 0b101100, 0b100110, 0b100011, 0b101010, 0b101001, 0b100101]
)
"""The same for each check digit of a UPC-E."""

# The widths of bars and spaces, in modules.
_END_GUARD = "111"
_CENTRE_GUARD = "11111"
_UPCE_END_GUARD = "111111"
_DIGIT_WIDTHS = ["3211", "2221", "2122", "1411", "1132", "1231", "1114", "1312", "1213", "3112"]
_CODE128_WIDTHS = """
212222 222122 222221 121223 121322 131222 122213 122312 132212 221213 221312 231212 112232 122132 122231 113222
123122 123221 223211 221132 221231 213212 223112 312131 311222 321122 321221 312212 322112 322211 212123 212321
232121 111323 131123 131321 112313 132113 132311 211313 231113 231311 112133 112331 132131 113123 113321 133121
313121 211331 231131 213113 213311 213131 311123 311321 331121 312113 312311 332111 314111 221411 431111 111224
111422 121124 121421 141122 141221 112214 112412 122114 122411 142112 142211 241211 221114 413111 241112 134111
111242 121142 121241 114212 124112 124211 411212 421112 421211 212141 214121 412121 111143 111341 131141 114113
114311 411113 411311 113141 114131 311141 411131 211412 211214 211232 2331112
"""
_HALF_WIDTHS = _DIGIT_WIDTHS + [widths[::-1] for widths in _DIGIT_WIDTHS]
_WIDTHS_BY_CLASS = ["", *_HALF_WIDTHS, *_HALF_WIDTHS, *_CODE128_WIDTHS.split()]

_OTHER_PARITY = np.roll(np.arange(20), 10)
MIRROR = np.concatenate(
    [
        [NO_SYMBOL],
        RIGHT + _OTHER_PARITY,
        LEFT + _OTHER_PARITY,
        np.arange(MIRRORED_128, CLASSES),
        np.arange(CODE128, MIRRORED_128),
    ]
)
"""The class that each one becomes when the line is read backwards."""


def spell(classes: Array) -> tuple[Array, Array]:
    """A whole code's bar and space widths from the first bar on, and each symbol's start and end, all in modules."""
    symbols = [_WIDTHS_BY_CLASS[number] for number in classes]
    if classes[0] >= CODE128:
        guards_before = {}
    elif len(symbols) == UPCE_SYMBOLS:
        guards_before = {0: _END_GUARD, len(symbols): _UPCE_END_GUARD}
    else:
        guards_before = {0: _END_GUARD, len(symbols) // 2: _CENTRE_GUARD, len(symbols): _END_GUARD}

    widths: list[int] = []
    bounds = []
    for position, symbol in enumerate(symbols):
        widths += map(int, guards_before.get(position, ""))
        start = sum(widths)
        widths += map(int, symbol)
        bounds.append((start, sum(widths)))
    widths += map(int, guards_before.get(len(symbols), ""))
    return np.array(widths), np.array(bounds)
