"""The rules of EAN, UPC and Code 128: which symbols may stand where, and the check digits."""

from functools import cache

import numpy as np

from pickcell.core.arrays import Array
from pickcell.perception.barcodes.alphabet import (
    CLASSES,
    CODE128,
    EAN8_SYMBOLS,
    EAN13_PARITIES,
    EAN13_SYMBOLS,
    FIRST_START,
    LEFT,
    RIGHT,
    STOP,
    UPCE_PARITIES,
    UPCE_SYMBOLS,
)

# Ranges of classes, without their upper ends.
_LEFT_ODD = (LEFT, LEFT + 10)
_LEFT_EVEN = (LEFT + 10, RIGHT)
_LEFT_ANY = (LEFT, RIGHT)
_RIGHT_ODD = (RIGHT, RIGHT + 10)
_CODE128_DATA = (CODE128, CODE128 + FIRST_START)
_CODE128_START = (CODE128 + FIRST_START, CODE128 + STOP)
_CODE128_STOP = (CODE128 + STOP, CODE128 + STOP + 1)

_CODE128_MODULUS = 103
_PARITY_BITS = 2 ** np.arange(5, -1, -1)
"""Packs the parities of the first six digits into one number, as in the tables of parities."""
_EAN_WEIGHTS = (3, 1)
_UPCE_WEIGHTS = np.array(
    [
        *[[1, 3, 3, 1, 3, 1]] * 3,  # The last digit is 0 to 2.
        [1, 3, 1, 1, 3, 0],  # 3
        [1, 3, 1, 3, 3, 0],  # 4
        *[[1, 3, 1, 3, 1, 3]] * 5,  # 5 to 9
    ]
)
"""The last digit of a UPC-E says where its zeros were left out, and so which weight each digit has."""


@cache
def layouts(symbol_count: int) -> list[tuple[int, Array]]:
    """For each symbology with codes of that length: its first class, and a mask of the classes for each position."""
    symbologies = [[_CODE128_START] + [_CODE128_DATA] * (symbol_count - 2) + [_CODE128_STOP]]
    if symbol_count == EAN13_SYMBOLS:
        symbologies.append([_LEFT_ODD] + [_LEFT_ANY] * 5 + [_RIGHT_ODD] * 6)
    elif symbol_count == EAN8_SYMBOLS:
        symbologies.append([_LEFT_ODD] * 4 + [_RIGHT_ODD] * 4)
    elif symbol_count == UPCE_SYMBOLS:
        symbologies.append([_LEFT_EVEN] + [_LEFT_ANY] * 5)
    classes = np.arange(CLASSES)
    found = []
    for ranges in symbologies:
        low, high = np.transpose(ranges)
        allowed = (classes >= low[:, None]) & (classes < high[:, None])
        found.append((low[0], allowed))
    return found


def passes_check(rows: Array) -> Array:
    """For each row of classes, whether its check digit is right. All rows are of one symbology."""
    if not len(rows):
        return np.zeros(0, bool)
    if rows[0, 0] >= CODE128:
        return _passes_code128_check(rows)
    symbol_count = rows.shape[1]
    digits = (rows - LEFT) % 10
    if symbol_count == EAN8_SYMBOLS:
        return np.asarray(digits @ np.resize(_EAN_WEIGHTS, EAN8_SYMBOLS) % 10 == 0)

    if symbol_count == EAN13_SYMBOLS:
        parity_table = EAN13_PARITIES
        weighted_sum = digits @ np.resize(_EAN_WEIGHTS, EAN13_SYMBOLS)
    else:
        parity_table = UPCE_PARITIES
        weighted_sum = (digits * _UPCE_WEIGHTS[digits[:, -1]]).sum(axis=1)
    even_parity = (rows[:, : len(_PARITY_BITS)] - LEFT) // 10 % 2
    patterns = even_parity @ _PARITY_BITS
    known_pattern = np.isin(patterns, parity_table)
    digit_in_parities = (patterns[:, None] == parity_table).argmax(axis=1)
    return np.asarray(known_pattern & ((digit_in_parities + weighted_sum) % 10 == 0))


def _passes_code128_check(rows: Array) -> Array:
    """A row is a start symbol, the data, the check symbol and the stop symbol."""
    values = rows - CODE128
    start_and_data = values[:, :-2]
    check = values[:, -2]
    weights = np.arange(start_and_data.shape[1]).clip(1)
    return np.asarray(start_and_data @ weights % _CODE128_MODULUS == check)
