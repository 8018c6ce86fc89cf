"""`pickcell enrol`."""

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from pickcell.arrays import Image
from pickcell.cli.options import AsJson, Paths
from pickcell.cli.output import fields, printable, report
from pickcell.detection.detector import Detector
from pickcell.detection.views import ItemFinder
from pickcell.errors import ConfigError, RefusalError
from pickcell.goods.classifier import Classifier
from pickcell.goods.enrolled import MOST_PHOTOS, add_photos, goods_of, plain_name, products_in
from pickcell.images import image_paths, images_in, read_image
from pickcell.rig.captures import find_captures, read_capture
from pickcell.rig.files import load_rig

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


def _photos(paths: list[Path], rig_file: Path | None, problems: list[str]) -> Iterator[Image]:
    if rig_file is None:
        for path in image_paths(paths):
            try:
                yield read_image(path)
            except RefusalError as refusal:
                problems.append(refusal.reason)
        return
    find = ItemFinder(rig := load_rig(rig_file), Detector())
    for name, files in (capture for path in paths for capture in find_captures(path, rig.cameras).items()):
        try:
            yield from (view.close_up() for view in find(read_capture(rig, files)))
        except RefusalError as refusal:
            problems.append(f"{name}: {refusal.reason}")
