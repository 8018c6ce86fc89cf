"""The item master: what a site knows about a product by its barcode, from a CSV file."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import charset_normalizer

from pickcell.barcodes.decode import Barcode
from pickcell.barcodes.gs1 import gs1_fields
from pickcell.errors import ConfigError
from pickcell.yaml_files import one_of

MAX_BYTES = 64_000_000
_HEADER_WITHIN = 30
_COLUMNS = {
    "barcode": "barcode",
    "ean": "barcode",
    "gtin": "barcode",
    "upc": "barcode",
    "class": "goods",
    "goods": "goods",
}
_COLUMNS |= {"tool": "tool", "bin": "bin", "mass": "mass", "weight": "mass"}
_GRAMS = {"g": 1, "kg": 1000, "lb": 453.59237, "lbs": 453.59237, "oz": 28.349523125}
_NOTHING = ("", "-", "n/a", "na", "#n/a", "null", "none")
_HEAVIEST_G = 200_000


@dataclass(frozen=True)
class Entry:
    goods: str | None = None
    mass_g: float | None = None
    tool: str | None = None
    bin: str | None = None
    row: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Master:
    entries: dict[str, Entry] = field(default_factory=dict)

    def matches(self, codes: Iterable[Barcode]) -> set[Entry]:
        """A GTIN matches however many zeros it starts with, and any other code only as it is spelt."""
        found = set()
        for code in (code for code in codes if code.text is not None and self.entries):
            keys = [str(code.text)]
            if gtin := str((gs1_fields(code) or {}).get("gtin", "")):
                keys += [gtin[start:] for start in range(len(gtin) - len(gtin.lstrip("0")) + 1)]
            found |= {self.entries[key] for key in keys if key in self.entries}
        return found


def read_master(path: Path, goods: Collection[str], tools: Collection[str]) -> Master:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{path}: larger than {MAX_BYTES // 10**6} MB")
    master, number = Master(), 0
    try:
        for number, cells, unit in _rows(str(charset_normalizer.from_bytes(data).best() or "")):
            entry = Entry(
                _choice("class", cells.get("goods"), goods),
                _grams(cells["mass"], unit) if "mass" in cells else None,
                _choice("tool", cells.get("tool"), tools),
                cells["bin"].lower() if "bin" in cells else None,
                number,
            )
            if (first := master.entries.setdefault(_barcode(cells.get("barcode", "")), entry)) != entry:
                raise ValueError(f"its barcode is also in row {first.row}, with other values")
    except ValueError as error:
        raise ConfigError(f"{path}: row {number}: {error}") from None
    except (csv.Error, ConfigError) as error:
        raise ConfigError(f"{path}: {error}") from None
    return master


def _rows(text: str) -> Iterator[tuple[int, dict[str, str], str]]:
    """Each row's number and filled cells by column, and the unit in the header of the mass."""
    for separator in ",;\t|":
        rows = enumerate(
            csv.reader(io.StringIO(text.replace("\0", ""), newline=None), delimiter=separator, skipinitialspace=True), 1
        )
        for number, header in rows:
            columns = [_column(name) for name in header]
            names = [name for name, _ in columns if name]
            if "barcode" in names and len(set(names)) > 1:
                if twice := [name for name in names if names.count(name) > 1]:
                    raise ConfigError(f"row {number}: more than one column holds the {twice[0]}")
                yield from _body(rows, header, columns)
                return
            if number == _HEADER_WITHIN:
                break
    raise ConfigError("expected a CSV file whose header has barcode, and class, mass_g, tool or bin")


def _body(
    rows: Iterator[tuple[int, list[str]]], header: list[str], columns: list[tuple[str | None, str]]
) -> Iterator[tuple[int, dict[str, str], str]]:
    for number, row in rows:
        if any(cell.strip() for cell in row[len(header) :]):
            raise ConfigError(f"row {number}: more cells than the header has: is a decimal comma not in quotes?")
        cells = {
            name: cell.strip()
            for (name, _), cell in zip(columns, row, strict=False)
            if name and cell.strip().lower() not in _NOTHING
        }
        says_something = cells.keys() - {"barcode"} and cells.get("barcode", "").lower() not in ("total", "sum")
        if says_something and row != header and not row[0].startswith("#"):
            yield number, cells, dict(columns).get("mass", "")


def _column(header: str) -> tuple[str | None, str]:
    """What a column holds, and its unit."""
    words = re.findall(r"[^\W_]+", header.lower())
    unit = words.pop() if len(words) > 1 and words[-1] in _GRAMS else ""
    return _COLUMNS.get("".join(word for word in words if word != "in")), unit


def _barcode(cell: str) -> str:
    if not cell:
        raise ValueError("there is no barcode")
    if re.fullmatch(r"\d([.,]\d+)?E[+-]\d+|\d[.,]\d+E\d+", cell, re.IGNORECASE):
        raise ValueError(f"a spreadsheet has turned the barcode into {cell} and lost digits: format the column as text")
    if re.fullmatch(r"\d{1,3}([.,\s]\d{3}){2,}|\d+[.,]0+", cell):
        raise ValueError(f"a spreadsheet has written the barcode {cell} as a number: format the column as text")
    # Exports protect leading zeros in these two ways.
    return re.sub(r'^="(.*)"$|^\'(.*)$', r"\1\2", cell)


def _choice(kind: str, cell: str | None, choices: Collection[str]) -> str | None:
    return cell and one_of(kind, re.sub(r"[\s-]+", "_", cell.lower()), choices)


def _grams(cell: str, unit: str) -> float:
    if not (match := re.fullmatch(r"(\d*[.,]?\d+(?:e[+-]\d\d?)?)\s*([a-z]*)", cell.lower())):
        raise ValueError(f"the mass '{cell}' is no plain number")
    number, unit = match[1], match[2] or unit
    if unit not in _GRAMS:
        raise ValueError(f"the mass '{cell}' has no unit: name the column mass_g or mass_kg")
    if unit in ("g", "oz") and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", number):
        raise ValueError(f"the mass '{cell}' may have a decimal mark or a thousands separator: write it without")
    if not 0 < (grams := float(number.replace(",", ".")) * _GRAMS[unit]) <= _HEAVIEST_G:
        raise ValueError(f"the mass '{cell}' is not between 0 and {_HEAVIEST_G // 1000} kg")
    return round(grams, 3)
