"""Reads the barcodes, masses and names in cells. A ValueError says what is wrong with one."""

import re
from collections.abc import Collection

from pickcell.config.yaml_files import one_of
from pickcell.core.mass_units import MILLIGRAMS, UNITS, unit_named
from pickcell.core.text import cleaned, quoted

HEAVIEST_KG = 200
"""More than any arm here lifts. A greater mass is in another unit than the file says."""

_BLANKS = {"", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", "n/a", "n.a.", "#n/a", "#nv", "null", "none", "nan", "\\n"}
_GS1_KEY_LENGTHS = (8, 11, 12, 13, 14, 18)
"""Of a GTIN, which may have lost a leading zero, and of an SSCC."""
_PART_NUMBER = re.compile(r"[A-Za-z][\w./-]*\d", re.ASCII)
_DASH = re.compile(r"[-\u2010-\u2015\u2212]")
_GS1_PUNCTUATION = re.compile(rf"^\(0[01]\)|\.|{_DASH.pattern}")
_LIST_MARK = re.compile(r" ?[,;|/] ?|\s+")
_NUMBER_FORMAT = re.compile(
    r"\d([.,]\d+)?[Ee][+-]\d+|\d[.,]\d+[Ee]\d+|(?P<whole>\d{1,3}([.,]\d{3}){2,}|\d+(?=[.,]))([.,]0+)?"
)
_GARBLED_NUMBER = re.compile(r"(?=.*[^ -~])([^ -~]{0,3}[0-9]){8,18}[^ -~]{0,3}")
_PLAIN_NUMBER = re.compile(r"(?:\d{1,20}[.,]?|\d{0,20}[.,]\d{1,20})(?:e[+-]?\d\d?)?")
_GROUPED_NUMBER = re.compile(r"([1-9]\d{0,2}(?:([ '\u2019.,])\d{3})+)(?:(?!\2)[.,](\d+))?")
_ONE_GROUP = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_NUMBER_AND_UNIT = re.compile(r"([\d.,][\d.,'\u2019 ]{0,40}?(?:e[+-]?\d\d?)?) *([^\W\d]*)\.?")
_POUNDS_AND_OUNCES = re.compile(r"(\d+) ?lbs?\.? ?([\d.]+ ?oz)\.?")


def is_blank(cell: str) -> bool:
    return cleaned(cell).lower() in _BLANKS


def barcodes_in(cell: str) -> list[str]:
    """The texts that a scanned code may have. A blank cell has none, and nor have the zeros that ERPs put in one."""
    if cell.isascii() and cell.isdigit():
        return [cell] if cell.strip("0") else []
    if _PART_NUMBER.fullmatch(cell):
        return [cell]
    text = cleaned(cell)
    if text.lower() in _BLANKS or text.upper() == "NA" or not text.strip("0.,"):
        return []
    if text.isascii() and text.isalnum():
        return [text]
    if _is_gs1_key(digits := text.replace(" ", "").replace("-", "")):
        return [text, digits]
    if number := _NUMBER_FORMAT.fullmatch(text):
        return [_digits_of(number)]
    if len(parts := _LIST_MARK.split(text.rstrip(",;|"))) > 1 and all(map(_is_gs1_key, parts)):
        return parts
    if "\N{REPLACEMENT CHARACTER}" in text or _GARBLED_NUMBER.fullmatch(_DASH.sub("", text)):
        raise ValueError(f"the barcode {quoted(text)} has letters of another encoding: save the file as UTF-8")
    compact = "".join(text.split())
    digits = _GS1_PUNCTUATION.sub("", compact)
    return list(dict.fromkeys([text, compact, digits if _is_gs1_key(digits) else text]))


def milligrams(cell: str, unit: str) -> int:
    """0 for an unknown mass. `unit` is a spelling, and holds for a cell that has none of its own."""
    if _PLAIN_NUMBER.fullmatch(cell):
        number, value = cell, float(cell.replace(",", "."))
    elif (text := cleaned(cell).lower()) in _BLANKS or text == "na":
        return 0
    elif match := _NUMBER_AND_UNIT.fullmatch(text):
        number, unit = match[1], match[2] or unit
        value = _value(number, cell)
    elif both := _POUNDS_AND_OUNCES.fullmatch(text):
        return milligrams(both[1], "lb") + milligrams(both[2], "oz")
    else:
        raise ValueError(f"the mass {quoted(cell)} is no plain number")
    if not value:
        return 0
    if not (known := UNITS.get(unit)) and is_blank(unit):
        raise ValueError("the mass has no unit: put it in the header, as in mass_kg, or give item_master.mass_unit")
    known = known or unit_named(unit)
    # Read as thousands, a number in a larger unit would be too heavy.
    if known in ("mg", "g", "oz") and _ONE_GROUP.fullmatch(number):
        raise ValueError(f"the mass {quoted(cell)} may have a decimal mark or a thousands separator: write it without")
    if (mass := value * MILLIGRAMS[known]) > HEAVIEST_KG * MILLIGRAMS["kg"]:
        raise ValueError(f"the mass {quoted(cell)} is over {HEAVIEST_KG} kg: is its unit {known}?")
    return round(mass) or 1


def name_in(cell: str, kind: str, choices: Collection[str] | None) -> str | None:
    """One of `choices`, or any name if there are none to check by. `NA` may well be a bin, for North America."""
    text = cleaned(cell).lower()
    if choices and text in choices:
        return text
    if text in _BLANKS or (text == "na" and kind != "bin"):
        return None
    if choices is None:
        return text
    joined = re.sub(r"[\s-]+", "_", text)
    return joined if joined in choices else one_of(kind, quoted(text)[1:-1], choices)


def _value(number: str, cell: str) -> float:
    if _PLAIN_NUMBER.fullmatch(number):
        return float(number.replace(",", "."))
    if grouped := _GROUPED_NUMBER.fullmatch(number):
        return float(re.sub(r"\D", "", grouped[1]) + "." + (grouped[3] or "0"))
    raise ValueError(f"the mass {quoted(cell)} is no plain number")


def _is_gs1_key(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) in _GS1_KEY_LENGTHS


def _digits_of(number: re.Match[str]) -> str:
    if not number["whole"]:
        raise ValueError(
            f"a spreadsheet has turned the barcode into {number[0]} and lost digits: format the column as text"
        )
    # A GTIN matches without its leading zeros. Any other number may have had some.
    if not _is_gs1_key(digits := number["whole"].replace(",", "").replace(".", "")):
        raise ValueError(f"a spreadsheet has written the barcode {number[0]} as a number: format the column as text")
    return digits
