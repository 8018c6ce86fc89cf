"""The units of mass, and how people spell them."""

from pickcell.core.text import cleaned, quoted

MILLIGRAMS = {"mg": 1, "g": 1000, "kg": 1_000_000, "oz": 28_349.523125, "lb": 453_592.37}
_SPELLINGS = {
    "mg": "mg mgm milligram milligrams",
    "g": "g gr grs gm gms grm gram grams gramm gramme grammes gramos grammi г гр 克",  # noqa: RUF001
    "kg": "kg kgs kgm kilo kilos kilogram kilograms kilogramm kilogramme kilogrammes kilogramos кг 千克 公斤",
    "oz": "oz ozs onz ounce ounces",
    "lb": "lb lbs lbr pound pounds",
}
UNITS = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings.split()}
"""By their spellings, which include the UN/CEFACT codes that ERPs write."""


def unit_named(text: str) -> str:
    if not (unit := UNITS.get(cleaned(text).lower().rstrip("."))):
        raise ValueError(f"no such unit of mass: {quoted(text)}; choose from {', '.join(MILLIGRAMS)}")
    return unit
