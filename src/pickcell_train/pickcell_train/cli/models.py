"""Renders training data, and makes the models other than the detectors."""

from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import typer

from pickcell.core.images import read_image
from pickcell.perception.goods.classifier import Classifier
from pickcell.perception.goods.likeness import save_usual
from pickcell_train.datasets.dataset import open_dataset
from pickcell_train.rendering.materials import Assets
from pickcell_train.training import goods_photos
from pickcell_train.training.classifier import train_classifier
from pickcell_train.training.export import export
from pickcell_train.training.line_reader import LENGTH, train_line_reader
from pickcell_train.training.pasted import write_close_ups, write_pasted
from pickcell_train.training.printed import write_codes
from pickcell_train.training.region import HEIGHT, WIDTH, train_region
from pickcell_train.training.rendered import write_scenes

app = typer.Typer()
Folder = Annotated[Path, typer.Argument(exists=True, file_okay=False)]
Out = Annotated[Path, typer.Option(help="The ONNX file. Training resumes from a checkpoint beside it.")]


@app.command()
def render(out: Path, count: int = 900, seed: int = 1) -> None:
    """Ray-cast table scenes with their outlines."""
    write_scenes(out, count, seed)


@app.command()
def trace(photos: Folder, lights: Folder, scans: Folder, out: Path, count: int = 4000, seed: int = 1) -> None:
    """Path-trace scenes with their outlines, from JPEG photos, HDR panoramas and textured OBJ files."""
    from pickcell_train.training.traced import write_traced

    write_traced(out, Assets.found_in(photos, lights, scans), count, seed)


@app.command()
def outline(data: Folder, out: Path, label: str = "carton") -> None:
    """Have SAM 2.1 turn the boxes of a data set into the outlines of whole items."""
    from pickcell_train.training.teacher import write_outlined

    write_outlined(open_dataset(data).photos, label, out)


@app.command()
def paste(products: Folder, cartons: Folder, out: Path, count: int = 1400, seed: int = 1) -> None:
    """Crop the outlined PRODUCTS, and paste them and the outlined CARTONS on other ground."""
    photos = open_dataset(products).photos
    write_close_ups(out, photos)
    assets = Assets([photo.path for photo in photos], [], [])
    write_pasted(out, photos + open_dataset(cartons).photos, assets, count, seed)


@app.command()
def goods(freiburg: Folder, office: Folder, pantry: Folder, cartons: Folder, out: Path, products: int = 130) -> None:
    """Gather and split the classifier's photos, and render products of every class."""
    sources = (
        goods_photos.freiburg(freiburg),
        goods_photos.office(office),
        goods_photos.pantry(pantry),
        goods_photos.cartons(cartons),
    )
    goods_photos.write_photos(out, chain(*sources, goods_photos.rendered(products)))


@app.command()
def classifier(
    folder: Folder, out: Out, design: Literal["shipped", "colour", "grey"] = "shipped", steps: int = 3500, seed: int = 0
) -> None:
    """Train the goods classifier, or the paper's baseline in colour or grey."""
    model, side = train_classifier(folder, design, out.with_suffix(".safetensors"), steps, seed)
    export(model, out, "classify", (side, side, 3), model.labels, halved=True)


@app.command()
def looks(folder: Folder, model: Path) -> None:
    """Write usual_looks.npz beside the classifier MODEL, from the validation photos. Enrolled goods need it."""
    look = Classifier(path=model).look
    found = [look(read_image(path)) for path in sorted(folder.glob("val/*/*/*.jpg"))]
    save_usual(np.array(found), model.with_name("usual_looks.npz"))


@app.command()
def codes(backgrounds: Folder, out: Path, count: int = 4500, seed: int = 1) -> None:
    """Render barcodes over the JPEG photos in BACKGROUNDS, for the locator and the region network."""
    write_codes(out, sorted(backgrounds.rglob("*.jpg")), count, seed)


@app.command()
def region(folder: Folder, out: Out, steps: int = 6000, seed: int = 0) -> None:
    """Train the region network on rendered barcodes."""
    network = train_region(folder, out.with_suffix(".safetensors"), steps, seed)
    export(network, out, "mark bars", (HEIGHT, WIDTH, 1))


@app.command()
def lines(out: Out, steps: int = 11000, seed: int = 0) -> None:
    """Train the scan-line network on lines that are synthesised as it goes."""
    export(train_line_reader(out.with_suffix(".safetensors"), steps, seed), out, "read lines", (1, LENGTH, 1))
