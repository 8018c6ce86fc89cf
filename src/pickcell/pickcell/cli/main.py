"""The commands. Exit status: 0 if every input was examined, 1 if some was unreadable, 2 for a wrong call."""

import sys
from collections.abc import Callable, Iterator
from importlib.metadata import entry_points, version
from pathlib import Path
from typing import Annotated

import typer

from pickcell.cli import calibration, goods, shift
from pickcell.cli.options import AsJson, Captures, DetectorFile, Paths, RigFile, SortingFile, numbers, site_sorting
from pickcell.cli.output import Columns, fields, report
from pickcell.cli.pictures import Pictures
from pickcell.cli.running import run
from pickcell.config.rig_file import load_rig
from pickcell.config.sorting import Sorting
from pickcell.core.arrays import Image
from pickcell.core.codes import Status
from pickcell.core.errors import BadInputError, ConfigError
from pickcell.core.images import image_paths, read_image
from pickcell.core.record import Json, barcode_fields, goods_fields
from pickcell.core.text import barcodes_cell, printable, size_cell
from pickcell.inspector import Inspector, inspect_folder
from pickcell.perception.barcodes.reader import BarcodeReader
from pickcell.perception.detection.detector import MIN_SCORE, Detector
from pickcell.perception.goods.classifier import Classifier

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.add_typer(goods.app)
app.add_typer(shift.app)
app.add_typer(calibration.app, name="calibrate")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(version("pickcell"))
        raise typer.Exit


@app.callback()
def _root(_: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True)] = False) -> None:
    """Measure, read and classify parcels from ordinary photos."""


@app.command()
def inspect(
    folder: Captures,
    rig: RigFile,
    sorting: SortingFile = None,
    detector: DetectorFile = None,
    pictures: Annotated[Path | None, typer.Option(file_okay=False, help="Draw each capture into this folder.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure, read and classify each capture: a photo ID_CAMERA.* in DIR for each camera."""
    cameras, find, draw = load_rig(rig), Detector(detector), None
    if pictures:
        if pictures.resolve() == folder.resolve():
            raise ConfigError("--pictures: choose another folder than that of the captures")
        draw = Pictures(pictures, cameras, find).save
    records = inspect_folder(folder, cameras, site_sorting(sorting), find, draw)
    columns = fields("id", "status") | {"size (mm)": lambda row: size_cell(row["size_mm"]), "barcodes": barcodes_cell}
    raise typer.Exit(report(records, columns | fields("goods", "tool", "reason"), as_json=as_json))


@app.command()
def bench(
    folder: Captures,
    rig: RigFile,
    repeat: Annotated[int, typer.Option(min=1, max=1000, help="How often each capture is inspected.")] = 3,
    sorting: SortingFile = None,
    detector: DetectorFile = None,
    as_json: AsJson = False,
) -> None:
    """Time each stage on the captures in DIR, on one thread: median, 99th percentile and peak memory."""
    from pickcell.cli.bench import bench as timed

    inspector = Inspector(cameras := load_rig(rig), site_sorting(sorting), Detector(detector))
    try:
        rows = timed(inspector, cameras, folder, repeat)
    except BadInputError as error:
        print(printable(error.reason), file=sys.stderr)
        raise typer.Exit(1) from None
    report(rows, fields(*rows[0]), as_json=as_json)


@app.command()
def check(
    folder: Captures,
    rig: RigFile,
    size_mm: Annotated[str, typer.Option(help="The reference box's true sides in any order, such as 300x200x150.")],
    tolerance_mm: Annotated[float, typer.Option(min=0, help="The largest error of a side that passes.")] = 2,
    detector: DetectorFile = None,
    as_json: AsJson = False,
) -> None:
    """Pass or fail the rig by captures of a reference box. The exit status is 2 if it fails."""
    true, rows = sorted(numbers("--size-mm", size_mm, 3)), []
    for record in inspect_folder(folder, load_rig(rig), Sorting(), Detector(detector)):
        error = None
        if record["status"] == Status.OK:
            error = round(max(abs(a - b) for a, b in zip(sorted(record["size_mm"].values()), true, strict=True)), 1)
        kept = {key: record[key] for key in ("id", "status", "reason", "reason_code", "size_mm", "drift_deg", "hashes")}
        rows.append(kept | {"error_mm": error, "passed": error is not None and error <= tolerance_mm})
    columns = fields("id", "status") | {"size (mm)": lambda row: size_cell(row["size_mm"])}
    unreadable = report(rows, columns | fields("error_mm", "passed", "reason"), as_json=as_json)
    if failed := [str(row["id"]) for row in rows if not row["passed"] and row["status"] != Status.BAD_INPUT]:
        raise ConfigError(f"The rig fails on {', '.join(failed)}: if the box is right, calibrate again.")
    print("The rig has not passed: a capture is unreadable." if unreadable else "The rig passes.", file=sys.stderr)
    raise typer.Exit(unreadable)


@app.command()
def detect(
    paths: Paths,
    min_score: Annotated[float, typer.Option(min=0, max=1, help="Leave out less certain detections.")] = MIN_SCORE,
    detector: DetectorFile = None,
    as_json: AsJson = False,
) -> None:
    """Find and outline the items in each image."""
    find = Detector(detector)

    def examine(image: Image) -> Json:
        rows = [
            {
                "label": found.label,
                "score": round(found.score, 4),
                "box": [round(side, 1) for side in found.box],
                "mask": polygon.round(1).tolist(),
            }
            for found, polygon in find.outlined(image, min_score)
        ]
        return {"detections": rows}

    columns: Columns = {
        "items": lambda row: len(row["detections"]),
        "best score": lambda row: next((found["score"] for found in row["detections"]), None),
        "best box (px)": lambda row: next((found["box"] for found in row["detections"]), None),
    }
    _report_images(paths, examine, {"detections": []}, columns, as_json=as_json)


@app.command()
def barcode(paths: Paths, sorting: SortingFile = None, as_json: AsJson = False) -> None:
    """Locate and read the barcodes in each image."""
    read = BarcodeReader(site_sorting(sorting).barcodes)

    def examine(image: Image) -> Json:
        return {"barcodes": [barcode_fields(code) for code in read(image)]}

    columns: Columns = {
        "barcodes": barcodes_cell,
        "formats": lambda row: ", ".join(code["format"] or "?" for code in row["barcodes"]),
    }
    _report_images(paths, examine, {"barcodes": []}, columns, as_json=as_json)


@app.command()
def classify(paths: Paths, sorting: SortingFile = None, as_json: AsJson = False) -> None:
    """Name the goods in each image, and the tool that takes them."""
    classifier = Classifier((rules := site_sorting(sorting)).enrolled)

    def examine(image: Image) -> Json:
        return goods_fields(rules.goods(*classifier([image])))

    _report_images(paths, examine, goods_fields(None), fields("goods", "score", "grasp", "tool"), as_json=as_json)


def _report_images(
    paths: list[Path], examine: Callable[[Image], Json], nothing: Json, columns: Columns, *, as_json: bool
) -> None:
    def rows() -> Iterator[Json]:
        for path in image_paths(paths):
            try:
                yield {
                    "image": str(path),
                    "status": Status.OK,
                    "reason": None,
                    "reason_code": None,
                    **examine(read_image(path)),
                }
            except BadInputError as error:
                yield {
                    "image": str(path),
                    "status": error.status,
                    "reason": error.reason,
                    "reason_code": error.code,
                    **nothing,
                }

    raise typer.Exit(report(rows(), {**fields("image", "status"), **columns}, as_json=as_json))


def main() -> None:
    for commands in entry_points(group="pickcell.commands"):
        app.add_typer(commands.load())
    run(app, "pickcell")
