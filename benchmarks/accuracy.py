"""Builds test sets from public repositories, and scores the `pickcell` command on test sets.

docs/accuracy.md describes the sets and their layouts. Run `./run python -m benchmarks.accuracy --help`.
"""

import csv
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from pickcell.core.record import Json
from tests.support.scoring import score_barcodes, score_cartons, score_triplets

app = typer.Typer(add_completion=False, no_args_is_help=True)
Clone = Annotated[Path, typer.Argument(exists=True, file_okay=False, help="A clone of the repository.")]

CARTON_TEST_PHOTOS = Path(__file__).with_name("carton_test_photos.txt")
_QUAGGA_FOLDERS = {
    "EAN": "ean",
    "EAN-8": "ean_8",
    "UPC": "upc",
    "UPC-E": "upc_e",
    "Code128": "code_128",
    "Code39": "code_39",
    "code_93": "code_93",
    "Codabar": "codabar",
    "I2of5 with localization": "i2of5",
}
"""The folder of photos that belongs to each of QuaggaJS's test suites."""
_QUAGGA_SAMPLE = re.compile(r'"name": "([^"]+)", "result": "([^"]+)"')
"""It also matches the samples that are commented out, so the set is not limited to those that QuaggaJS reads."""


@app.command()
def score(folders: Annotated[list[Path], typer.Argument(exists=True, file_okay=False)]) -> None:
    """Score each folder, which holds a site, photos with YOLO labels, or barcode photos."""
    scorers = [_scorer_for(folder) for folder in folders]
    for folder, scorer in zip(folders, scorers, strict=True):
        print(folder.name, scorer(folder))


@app.command()
def make_cartons(clone: Clone, out: Path) -> None:
    """Copy the 91 test photos and their labels from qadeersan/ML-Pallet-Box-Counter."""
    # Roboflow appends `.rf.` and a hash to the name of each photo.
    photos = {path.name.partition(".rf.")[0]: path for path in clone.glob("Boxes.v1i.yolov8/*/images/*.jpg")}
    names = CARTON_TEST_PHOTOS.read_text().split()
    if missing := [name for name in names if name not in photos]:
        raise typer.BadParameter(f"{clone}/Boxes.v1i.yolov8 lacks {len(missing)} test photos, such as {missing[0]}")
    for folder in ("images", "labels"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    for name in names:
        photo = photos[name]
        shutil.copyfile(photo, out / "images" / f"{name}.jpg")
        shutil.copyfile(photo.parents[1] / "labels" / f"{photo.stem}.txt", out / "labels" / f"{name}.txt")
    print(f"Copied {len(names)} photos to {out}")


@app.command()
def make_symbologies(clone: Clone, out: Path) -> None:
    """Copy the 84 barcode photos and their texts from serratus/quaggaJS."""
    tests = clone / "test/integration/integration.spec.js"
    if not tests.is_file():
        raise typer.BadParameter(f"{tests} is missing")
    suites = {suite.partition('"')[0]: suite for suite in tests.read_text().split('describe("')}
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    for title, folder in _QUAGGA_FOLDERS.items():
        for name, text in _QUAGGA_SAMPLE.findall(suites[title]):
            image = f"{folder}_{name}"
            shutil.copyfile(clone / "test/fixtures" / folder / name, out / image)
            rows.append((image, text))
    with (out / "truth.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("image", "text"), *rows])
    print(f"Copied {len(rows)} photos to {out}")


def _scorer_for(folder: Path) -> Callable[[Path], Json]:
    if (folder / "truth.csv").is_file():
        return score_triplets if (folder / "rig").is_dir() else score_barcodes
    if (folder / "labels").is_dir():
        return score_cartons
    raise typer.BadParameter(f"{folder} has neither truth.csv nor labels/")


if __name__ == "__main__":
    app()
