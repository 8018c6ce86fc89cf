"""The symbols that the scan-line network tells apart: EAN/UPC digits and Code 128 values, read in either direction."""

import numpy as np

from pickcell.core.arrays import Array

STRIDE = 4
"""The network answers once for this many samples of a line."""
LEFT, RIGHT, CODE128, MIRRORED_128, CLASSES = 1, 21, 41, 148, 255
"""Where each group of classes starts. Class 0 is no symbol. A half's digits are ten of odd parity, then ten of even."""
FIRST_START, STOP = 103, 106
EAN13_PARITIES = np.array(
    [0b000000, 0b001011, 0b001101, 0b001110, 0b010011, 0b011001, 0b011100, 0b010101, 0b010110, 0b011010]
)
"""Which digits of the left half are even, for each first digit."""
UPCE_PARITIES = np.array(
    [0b111000, 0b110100, 0b110010, 0b110001, 0b101100, 0b100110, 0b100011, 0b101010, 0b101001, 0b100101]
)
"""The same for each check digit."""

_DIGITS = ["3211", "2221", "2122", "1411", "1132", "1231", "1114", "1312", "1213", "3112"]
_VALUES = """
212222 222122 222221 121223 121322 131222 122213 122312 132212 221213 221312 231212 112232 122132 122231 113222
123122 123221 223211 221132 221231 213212 223112 312131 311222 321122 321221 312212 322112 322211 212123 212321
232121 111323 131123 131321 112313 132113 132311 211313 231113 231311 112133 112331 132131 113123 113321 133121
313121 211331 231131 213113 213311 213131 311123 311321 331121 312113 312311 332111 314111 221411 431111 111224
111422 121124 121421 141122 141221 112214 112412 122114 122411 142112 142211 241211 221114 413111 241112 134111
111242 121142 121241 114212 124112 124211 411212 421112 421211 212141 214121 412121 111143 111341 131141 114113
114311 411113 411311 113141 114131 311141 411131 211412 211214 211232 2331112
"""
_HALF = _DIGITS + [widths[::-1] for widths in _DIGITS]
_WIDTHS = ["", *_HALF, *_HALF, *_VALUES.split()]

MIRROR = np.concatenate(
    [
        [0],
        RIGHT + np.roll(np.arange(20), 10),
        LEFT + np.roll(np.arange(20), 10),
        np.roll(np.arange(CODE128, CLASSES), 107),
    ]
)
"""The class that each one becomes when the line is read backwards."""


def spell(classes: Array) -> tuple[Array, Array]:
    """For a whole code, the modules of each bar and space from the first bar on, and each symbol's start and end."""
    parts = [(_WIDTHS[number], True) for number in classes]
    if classes[0] < CODE128:
        guard, half = ("111", False), len(parts) // 2
        if len(parts) == 6:
            parts = [guard, *parts, ("111111", False)]
        else:
            parts = [guard, *parts[:half], ("11111", False), *parts[half:], guard]
    runs = [[int(width) for width in widths] for widths, _ in parts]
    ends = np.cumsum([0, *map(sum, runs)])
    return np.concatenate(runs), np.column_stack([ends[:-1], ends[1:]])[[is_symbol for _, is_symbol in parts]]
