"""The options that several commands share."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from pickcell.config.sorting import Sorting, load_sorting
from pickcell.core.errors import ConfigError
from pickcell.core.text import printable

Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Images, or folders of images.", readable=False)]
Captures = Annotated[Path, typer.Argument(metavar="DIR", exists=True, file_okay=False)]
Data = Annotated[Path, typer.Argument(exists=True, help="A folder of labelled photos, or the file that describes it.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object a line instead of a table.")]
DetectorFile = Annotated[Path | None, typer.Option(help="An ONNX file from export, instead of the shipped detector.")]
RigFile = Annotated[Path, typer.Option(help="The rig file, which describes the cameras.")]
SortingFile = Annotated[
    Path | None, typer.Option(help="A sorting file, for enrolled goods, an item master, tools, readers or billing.")
]


def site_sorting(path: Path | None) -> Sorting:
    """Loads it, and says what was taken from its item master."""
    sorting = load_sorting(path)
    if sorting.master.summary:
        print(printable(sorting.master.summary), file=sys.stderr)
    return sorting


def numbers(option: str, text: str, count: int) -> list[float]:
    """Such as `300x200x150` or `9 X 6`. A comma may be a decimal point, but not where it could part thousands."""
    parts = re.split(r"[x*\N{MULTIPLICATION SIGN}]", text.lower())
    if len(parts) != count or not all(re.fullmatch(r"\s*\d{1,5}([.,]\d\d?)?\s*", part) for part in parts):
        raise ConfigError(f"{option}: expected {count} numbers with an x between them, not '{text}'")
    return [float(part.replace(",", ".")) for part in parts]
