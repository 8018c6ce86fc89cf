"""The options that several commands share."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from pickcell.config.rig_file import load_rig
from pickcell.config.sorting import load_sorting
from pickcell.core.errors import ConfigError
from pickcell.core.text import printable
from pickcell.inspector import Inspector
from pickcell.routing.resolver import Resolver

Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Images, or folders of images.", readable=False)]
Captures = Annotated[Path, typer.Argument(metavar="DIR", exists=True, file_okay=False)]
Data = Annotated[Path, typer.Argument(exists=True, help="A folder of labelled photos, or the file that describes it.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object a line instead of a table.")]
DetectorFile = Annotated[Path | None, typer.Option(help="An ONNX file from export, instead of the shipped detector.")]
RigFile = Annotated[Path, typer.Option(help="The rig file, which describes the cameras.")]
SortingFile = Annotated[
    Path | None, typer.Option(help="A sorting file, for enrolled goods, an item master, tools, readers or billing.")
]


def site_inspector(rig: Path, sorting: Path | None, detector: Path | None) -> Inspector:
    inspector = Inspector(load_rig(rig), load_sorting(sorting), detector)
    tell_of_master(inspector.resolver)
    return inspector


def tell_of_master(resolver: Resolver) -> None:
    """Says what was taken from the item master."""
    if resolver.master.summary:
        print(printable(resolver.master.summary), file=sys.stderr)


def numbers(option: str, text: str, count: int) -> list[float]:
    """Such as `300x200x150` or `9 X 6`. A comma may be a decimal point, but not where it could part thousands."""
    parts = re.split(r"[x*\N{MULTIPLICATION SIGN}]", text.lower())
    if len(parts) != count or not all(re.fullmatch(r"\s*\d{1,5}([.,]\d\d?)?\s*", part) for part in parts):
        raise ConfigError(f"{option}: expected {count} numbers with an x between them, not '{text}'")
    return [float(part.replace(",", ".")) for part in parts]
