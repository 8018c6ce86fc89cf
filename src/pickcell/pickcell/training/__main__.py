"""The steps that make the shipped models: `python -m pickcell.training --help`."""

import logging
from pathlib import Path
from typing import Annotated

import typer
from torch import nn

from pickcell.training import classifier as goods
from pickcell.training import detector as cartons
from pickcell.training.crops import write_crops
from pickcell.training.eodnet import Decoded
from pickcell.training.export import export
from pickcell.training.rendered import write_scenes

app = typer.Typer(add_completion=False, no_args_is_help=True)
Folder = Annotated[Path, typer.Argument(exists=True, file_okay=False)]
Out = Annotated[Path, typer.Option(help="The ONNX file. Training resumes from the .pt file of the same name.")]


@app.command()
def render(out: Path, count: int = 900, seed: int = 1) -> None:
    """Render table scenes with their labels."""
    write_scenes(out, count, seed)


@app.command()
def crop(source: Folder, out: Path, names: Annotated[list[str], typer.Argument(metavar="NUMBER=GOODS...")]) -> None:
    """Cut a YOLO folder's objects out for the classifier. Classes that are not named become unknown."""
    write_crops(source, out, {int(number): name for number, name in (pair.split("=") for pair in names)})


@app.command()
def detector(photos: Folder, rendered: Folder, out: Out, steps: int = 5200, seed: int = 0) -> None:
    """Train EODNet on two YOLO folders."""
    network = cartons.train_detector(photos, rendered, out.with_suffix(".pt"), steps, seed)
    export(Decoded(network), out, labels=["carton"], side=cartons.RUN_SIDE, any_shape=True)


@app.command()
def classifier(folders: list[Path], out: Out, steps: int = 2000, seed: int = 0) -> None:
    """Train the goods classifier on folders that hold one folder for each class."""
    network, labels = goods.train_classifier(folders, out.with_suffix(".pt"), steps, seed)
    export(nn.Sequential(network, nn.Softmax(1)), out, labels=labels, side=goods.SIDE)


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("pickcell").setLevel(logging.INFO)
    app()
