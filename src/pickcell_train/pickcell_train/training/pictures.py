"""The plots and contact sheets of the training commands."""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image as PilImage
from PIL import ImageDraw, ImageFont, ImageOps

from pickcell.core.arrays import Array, Image
from pickcell_train.training.evaluation import RECALL_STEPS, Evaluation
from pickcell_train.training.targets import Target

_TILE_PX = 400
_COLUMNS = 4
_WORST_PHOTOS = 12
_GREEN = (0, 230, 90)
_RED = (255, 50, 50)
_YELLOW = (255, 210, 0)
Mark = tuple[Array | tuple[float, ...], tuple[int, int, int], str]
"""A box, its colour and its note."""


def plot(path: Path, x: Array, y: Array, x_name: str, y_name: str) -> None:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.add_subplot(xlabel=x_name, ylabel=y_name)
    axes.plot(x, y)
    axes.set_ylim(bottom=0)
    axes.grid(alpha=0.3)
    figure.savefig(path)


def save_examples(path: Path, examples: Iterable[tuple[Image, Target]]) -> None:
    tiles = [_tile(image, [(box[:4], _GREEN, "") for box in target.boxes], "") for image, target in examples]
    _save_sheet(path, tiles)


def save_evaluation(folder: Path, evaluation: Evaluation) -> None:
    """The precision-recall curve, and the photos with most mistakes: right in green, wrong in red, missed in yellow."""
    recalls = np.linspace(0, 1, RECALL_STEPS)
    plot(folder / "precision_recall.png", recalls, evaluation.precision_by_recall, "recall", "precision")
    tiles = []
    for verdict in sorted(evaluation.verdicts, key=lambda verdict: -len(verdict.mistakes))[:_WORST_PHOTOS]:
        marks: list[Mark] = [(box, _YELLOW, "missed") for box in verdict.missed]
        for found, fault in zip(verdict.detections, verdict.faults, strict=False):
            marks.append((found.box, _RED if fault else _GREEN, fault or ""))
        tiles.append(_tile(verdict.photo.pixels(), marks, verdict.photo.path.name))
    _save_sheet(folder / "mistakes.jpg", tiles)


def _tile(image: Image, marks: list[Mark], caption: str) -> PilImage.Image:
    tile = ImageOps.contain(PilImage.fromarray(image), (_TILE_PX - 4, _TILE_PX - 4))
    draw = ImageDraw.Draw(tile)
    font = ImageFont.load_default(12)
    for box, colour, note in marks:
        corners = (np.array(box) * tile.width / image.shape[1]).tolist()
        draw.rectangle(corners, outline=colour, width=2)
        draw.text((corners[0] + 3, corners[1] + 1), note, colour, font, stroke_width=1, stroke_fill="black")
    draw.text((3, tile.height - 16), ascii(caption)[1:-1], "white", font, stroke_width=1, stroke_fill="black")
    return tile


def _save_sheet(path: Path, tiles: list[PilImage.Image]) -> None:
    rows = math.ceil(len(tiles) / _COLUMNS)
    sheet = PilImage.new("RGB", (_COLUMNS * _TILE_PX, rows * _TILE_PX))
    for number, tile in enumerate(tiles):
        row, column = divmod(number, _COLUMNS)
        sheet.paste(tile, (column * _TILE_PX, row * _TILE_PX))
    sheet.save(path, quality=90)
