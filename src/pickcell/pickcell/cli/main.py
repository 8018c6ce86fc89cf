"""The commands. Exit status: 0 if every input was examined, 1 if some was unreadable, 2 for a wrong call."""

import sys
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from pickcell.arrays import Image
from pickcell.barcodes.reader import read_barcodes
from pickcell.cli import training
from pickcell.cli.options import AsJson, DetectorFile, SortingFile
from pickcell.cli.output import Columns, barcodes_cell, fields, printable, report, size_cell
from pickcell.detection.detector import MIN_SCORE, Detector
from pickcell.errors import BadInputError, ConfigError, Status
from pickcell.goods.classifier import Classifier
from pickcell.goods.sorting import load_sorting
from pickcell.images import image_paths, read_image
from pickcell.inspection import Inspector
from pickcell.records import Inspection, Json, barcode_fields, goods_fields
from pickcell.rig.captures import find_captures, read_capture
from pickcell.rig.files import load_rig

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.add_typer(training.app)
Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Images, or folders of images.", readable=False)]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(version("pickcell"))
        raise typer.Exit


@app.callback()
def _root(_: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True)] = False) -> None:
    """Measure, read and classify parcels from ordinary photos."""


@app.command()
def inspect(
    folder: Annotated[Path, typer.Argument(metavar="DIR", exists=True, file_okay=False)],
    rig: Annotated[Path, typer.Option(help="The rig file, which describes the three cameras.")],
    sorting: SortingFile = None,
    detector: DetectorFile = None,
    as_json: AsJson = False,
) -> None:
    """Measure, read and classify each capture: ID_top.*, ID_front.* and ID_rear.* in DIR."""
    cameras = load_rig(rig)
    inspector = Inspector(cameras, load_sorting(sorting), Detector(detector))
    if not (captures := find_captures(folder)):
        raise ConfigError(f"{folder}: no images named ID_top, ID_front or ID_rear")

    def records() -> Iterator[Json]:
        for name, files in captures.items():
            try:
                yield inspector(name, read_capture(cameras, files)).record()
            except BadInputError as error:
                yield Inspection(name, refusal=error, seconds={"total": 0}).record()

    columns = fields("id", "status") | {"size (mm)": lambda row: size_cell(row["size_mm"]), "barcodes": barcodes_cell}
    raise typer.Exit(report(records(), columns | fields("goods", "tool", "reason"), as_json=as_json))


@app.command()
def detect(
    paths: Paths,
    min_score: Annotated[float, typer.Option(min=0, max=1, help="Leave out less certain detections.")] = MIN_SCORE,
    detector: DetectorFile = None,
    as_json: AsJson = False,
) -> None:
    """Find the cartons in each image."""
    find = Detector(detector)

    def examine(image: Image) -> Json:
        rows = [
            {"label": found.label, "score": round(found.score, 4), "box": [round(side, 1) for side in found.box]}
            for found in find(image, min_score)
        ]
        return {"detections": rows}

    columns: Columns = {
        "cartons": lambda row: len(row["detections"]),
        "best score": lambda row: next((found["score"] for found in row["detections"]), None),
        "best box (px)": lambda row: next((found["box"] for found in row["detections"]), None),
    }
    _report_images(paths, examine, {"detections": []}, columns, as_json=as_json)


@app.command()
def barcode(paths: Paths, as_json: AsJson = False) -> None:
    """Locate and read the barcodes in each image."""

    def examine(image: Image) -> Json:
        return {"barcodes": [barcode_fields(code) for code in read_barcodes(image)]}

    columns: Columns = {
        "barcodes": barcodes_cell,
        "formats": lambda row: ", ".join(code["format"] or "?" for code in row["barcodes"]),
    }
    _report_images(paths, examine, {"barcodes": []}, columns, as_json=as_json)


@app.command()
def classify(paths: Paths, sorting: SortingFile = None, as_json: AsJson = False) -> None:
    """Name the goods in each image, and the tool that takes them."""
    rules, classifier = load_sorting(sorting), Classifier()

    def examine(image: Image) -> Json:
        return goods_fields(rules.goods(*classifier([image])))

    _report_images(paths, examine, goods_fields(None), fields("goods", "score", "grasp", "tool"), as_json=as_json)


def _report_images(
    paths: list[Path], examine: Callable[[Image], Json], nothing: Json, columns: Columns, *, as_json: bool
) -> None:
    def rows() -> Iterator[Json]:
        for path in image_paths(paths):
            try:
                yield {"image": str(path), "status": Status.OK, "reason": None, **examine(read_image(path))}
            except BadInputError as error:
                yield {"image": str(path), "status": error.status, "reason": error.reason, **nothing}

    raise typer.Exit(report(rows(), {**fields("image", "status"), **columns}, as_json=as_json))


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="pickcell")
    except ConfigError as error:
        print(printable(str(error)), file=sys.stderr)
        sys.exit(2)
