"""`pickcell enrol` and `pickcell master`."""

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from pickcell.cli.options import AsJson, Paths, tell_of_master
from pickcell.cli.output import fields, report
from pickcell.config.enrolled import goods_of, products_in
from pickcell.config.rig_file import load_rig
from pickcell.config.sorting import load_sorting
from pickcell.core.arrays import Image
from pickcell.core.barcode import Barcode
from pickcell.core.errors import ConfigError, RefusalError
from pickcell.core.images import image_paths, images_in, read_image
from pickcell.core.record import Json
from pickcell.core.text import printable
from pickcell.perception.capture_files import find_captures, read_capture
from pickcell.perception.detection.detector import Detector
from pickcell.perception.detection.finder import ItemFinder
from pickcell.perception.detection.views import outlined
from pickcell.perception.goods.classifier import Classifier
from pickcell.perception.goods.enrolled import MOST_PHOTOS, add_photos, plain_name
from pickcell.routing.item_master.index import Entry
from pickcell.routing.resolver import Resolver

app = typer.Typer()


@app.command()
def enrol(
    paths: Paths,
    goods: Annotated[str, typer.Option(help="The product's class: a shipped one, or a new one.")],
    product: Annotated[str | None, typer.Option(help="Its name, if the class has several products.")] = None,
    into: Annotated[Path, typer.Option(file_okay=False, help="The folder of enrolled goods.")] = Path("enrolled"),
    rig: Annotated[Path | None, typer.Option(help="With a rig, PATH is a folder of its captures.")] = None,
    as_json: AsJson = False,
) -> None:
    """Teach the classifier a product, or a new class, from about five photos that it fills."""
    folder = into / plain_name("--goods", goods) / plain_name("--product", product or goods)
    for other in products_in(into):
        if other.name == folder.name and other != folder:
            raise ConfigError(f"{folder.name} is enrolled as {goods_of(other)}: move or delete {other} first")
    problems: list[str] = []
    photos = list(islice(_photos(paths, rig, problems), MOST_PHOTOS + 1))
    for problem in problems:
        print(printable(problem), file=sys.stderr)
    if photos:
        add_photos(folder, photos)
        Classifier(into)  # Stores the looks, so that a cell starts quickly.
        row = {
            "goods": goods_of(folder),
            "product": folder.name,
            "photos": len(images_in(folder)),
            "folder": str(folder),
        }
        report([row], fields(*row), as_json=as_json)
        print(f"A sorting file uses it with the line: enrolled: {into.resolve()}", file=sys.stderr)
    raise typer.Exit(bool(problems))


@app.command()
def master(
    sorting: Annotated[Path, typer.Option(help="The sorting file that names the item master.")],
    barcodes: Annotated[list[str] | None, typer.Argument(metavar="[BARCODE]...", help="Codes to look up.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check the item master: say which rows and columns are taken, and what it lists for some barcodes."""
    resolver = Resolver.load(load_sorting(sorting))
    tell_of_master(resolver)
    listed = resolver.master
    if not listed.summary:
        raise ConfigError(f"{sorting}: item_master is missing")
    rows: list[Json] = []
    for text in barcodes or []:
        for entry in sorted(listed.matches([_as_scanned(text)]), key=lambda entry: entry.row) or [Entry()]:
            values = {"goods": entry.goods, "mass_g": entry.mass_g, "tool": entry.tool, "bin": entry.bin}
            rows.append({"barcode": text, "row": entry.row or None, **values})
    if rows:
        report(rows, fields(*rows[0]), as_json=as_json)


def _as_scanned(text: str) -> Barcode:
    """Digits that are a GTIN are taken for one."""
    is_number = text.isascii() and text.isdigit()
    return Barcode(text, "EAN13" if is_number else "Code128", np.zeros((4, 2)))


def _photos(paths: list[Path], rig_file: Path | None, problems: list[str]) -> Iterator[Image]:
    if rig_file is None:
        for path in image_paths(paths):
            try:
                yield read_image(path)
            except RefusalError as refusal:
                problems.append(refusal.reason)
        return
    rig = load_rig(rig_file)
    find = ItemFinder(rig, Detector())
    for name, files in (capture for path in paths for capture in find_captures(path, rig.cameras).items()):
        try:
            yield from (view.close_up() for view in outlined(find(read_capture(rig, files))))
        except RefusalError as refusal:
            problems.append(f"{name}: {refusal.reason}")
