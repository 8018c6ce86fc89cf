"""The GS1 fields in a barcode's text. biip reads its tables as it is imported, so that waits until it is needed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import unquote

from pickcell.core.barcode import RETAIL, Barcode

if TYPE_CHECKING:
    from biip.gs1_element_strings import GS1ElementString

Fields = dict[str, str | float]
_KG_PER_LB = 0.45359237
_TEXTS = {"10": "batch", "21": "serial", "420": "postcode"}
_DATES = {"15": "best_before", "17": "expiry"}
_WEIGHTS = {
    "310": ("net_weight_kg", 1.0),
    "320": ("net_weight_kg", _KG_PER_LB),
    "330": ("gross_weight_kg", 1.0),
    "340": ("gross_weight_kg", _KG_PER_LB),
}
_GTIN_NAMES = {"01": "gtin", "02": "content_gtin"}
_GTIN_LENGTHS = (8, 12, 13, 14)
_FULL_GTIN_DIGITS = 14
_COUNTRY_DIGITS = 3
_GROUP_SEPARATOR = "\x1d"
_DIGITAL_LINK = re.compile(
    r"https?://[^/?#]+(?:/[^/?#]*)*?"
    # The path ends in a key, such as a GTIN or an SSCC, and up to three qualifiers.
    r"(?P<path>/(?:0[01]|25[35]|4[01][0-9]|80[01][0-9])/[0-9]{4}[^/?#]*(?:/[0-9]{2,4}/[^/?#]*){0,3})"
    r"/?(?:\?(?P<query>[^#]*))?(?:#.*)?",
    re.IGNORECASE,
)


def gs1_fields(code: Barcode) -> Fields | None:
    """None for a code that holds none. A field that breaks GS1's rules is left out, and the others are kept."""
    if code.text is None:
        return None
    if code.format in RETAIL or (code.format == "ITF" and len(code.text) == _FULL_GTIN_DIGITS):
        return _product_number(code.text, code.format)
    if code.gs1:
        elements = _parsed(_message_elements(code.text))
    elif link := _DIGITAL_LINK.fullmatch(code.text.strip()):
        elements = _parsed(_link_elements(link["path"], link["query"] or ""))
    else:
        return None
    if not elements:
        return None
    return {name: value for element in elements for name, value in _named(element).items()}


def _product_number(text: str, format_name: str | None) -> Fields | None:
    from biip import ParseError
    from biip.gtin import Gtin
    from biip.upc import Upc

    try:
        number = Upc.parse(text) if format_name == "UPCE" else Gtin.parse(text)
        return {"gtin": number.as_gtin_14()}
    except ParseError:
        return None


def _message_elements(text: str) -> Iterator[tuple[str, str]]:
    """Each application identifier and its value. A value ends at its fixed length, or else at the next separator."""
    from biip import ParseError
    from biip.gs1_application_identifiers import GS1ApplicationIdentifier

    for part in text.strip().split(_GROUP_SEPARATOR):
        rest = part
        # After an unknown identifier, only a separator tells where the next field starts.
        with suppress(ParseError):
            while rest:
                identifier = GS1ApplicationIdentifier.extract(rest)
                end = _fixed_length(identifier.format)
                if end is None:
                    end = len(rest)
                yield identifier.ai, rest[len(identifier.ai) : end]
                rest = rest[end:]


def _fixed_length(gs1_format: str) -> int | None:
    """Of an identifier and its value together, from a format such as `N2+N14`. None if the length varies."""
    if not re.fullmatch(r"N\d(\+[NX]\d+)+", gs1_format):
        return None
    return sum(map(int, re.findall(r"\d+", gs1_format)))


def _link_elements(path: str, query: str) -> Iterator[tuple[str, str]]:
    segments = path.removeprefix("/").split("/")
    pairs = list(zip(segments[::2], segments[1::2], strict=True))
    pairs += re.findall(r"(?:^|[&;])([0-9]{2,4})=([^&;]*)", query)
    for identifier, value in pairs:
        if identifier == "01" and len(value) in _GTIN_LENGTHS:
            yield identifier, value.zfill(_FULL_GTIN_DIGITS)
        else:
            yield identifier, unquote(value)


def _parsed(pairs: Iterator[tuple[str, str]]) -> list["GS1ElementString"]:
    from biip import ParseError
    from biip.gs1_element_strings import GS1ElementString

    elements = []
    for identifier, value in pairs:
        with suppress(ParseError):
            element = GS1ElementString.parse(identifier + value)
            if element.ai.ai == identifier and value.isascii():
                elements.append(element)
    return elements


def _named(element: "GS1ElementString") -> Fields:
    identifier = element.ai.ai
    if identifier == "00" and element.sscc:
        return {"sscc": element.value}
    if identifier in _GTIN_NAMES and element.gtin:
        return {_GTIN_NAMES[identifier]: element.value}
    if identifier in _TEXTS:
        return {_TEXTS[identifier]: element.value}
    if identifier == "421":
        return {"country": element.value[:_COUNTRY_DIGITS], "postcode": element.value[_COUNTRY_DIGITS:]}
    if identifier in _DATES and element.date:
        return {_DATES[identifier]: element.date.isoformat()}
    # The fourth digit of a weight's identifier counts its decimals.
    family = identifier[:3]
    if family in _WEIGHTS and element.decimal is not None:
        name, kg_per_unit = _WEIGHTS[family]
        return {name: round(float(element.decimal) * kg_per_unit, 6)}
    return {}
