"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object a line instead of a table.")]
DetectorFile = Annotated[Path | None, typer.Option(help="An ONNX file from export, instead of the shipped detector.")]
SortingFile = Annotated[Path | None, typer.Option(help="A sorting file, for other tools than the shipped choice.")]
