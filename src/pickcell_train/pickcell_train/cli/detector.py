"""The commands that retrain the detector. They import the training libraries only when they run."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from pickcell.cli.options import AsJson, Data, DetectorFile
from pickcell.cli.output import fields, report
from pickcell.config.yaml_files import read_yaml
from pickcell.core.errors import BadInputError, ConfigError
from pickcell.core.images import image_paths, read_image
from pickcell.core.record import Json
from pickcell.core.text import printable
from pickcell.perception.detection.detector import MIN_SCORE, Detector
from pickcell_train.datasets.annotations import TEST, TRAIN, VAL
from pickcell_train.datasets.dataset import Dataset, Parts, find_copies, open_dataset, part
from pickcell_train.datasets.photos import Photo
from pickcell_train.training import scenarios
from pickcell_train.training.composer import Composer
from pickcell_train.training.recipe import Recipe

app = typer.Typer()
Out = Annotated[Path, typer.Option(file_okay=False, help="The folder for the results.")]
RecipeFile = Annotated[Path | None, typer.Option("--recipe", help="A YAML file of training settings.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32)]
_SCORES = fields("photos", "objects", "precision", "recall", "f1", "ap50", "ap50_95")
_NAMED_COPIES = 10


class Split(StrEnum):
    HELD_OUT = "held-out"
    TRAIN = auto()
    VAL = auto()
    TEST = auto()
    ALL = auto()


@app.command()
def train(
    data: Data,
    out: Out = Path("training"),
    source: Annotated[str, typer.Option("--from", help="shipped, imagenet, scratch, or earlier weights.")] = "shipped",
    recipe_file: RecipeFile = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Instead of the recipe's, which is 1000 by default.")] = None,
    extra: Annotated[Path | None, typer.Option(exists=True, help="More data, used only for training.")] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train the detector on labelled photos. The same command resumes an interrupted training."""
    recipe = _recipe(recipe_file)
    recipe = recipe.model_copy(update={"steps": steps or recipe.steps})
    with _training_into(out):
        from pickcell_train.training.jobs import train_detector

        datasets = [_open(path) for path in (data, extra) if path]
        parts, more = _part(datasets[0]), [photo for dataset in datasets[1:] for photo in dataset.photos]
        leaked = _name_copies(find_copies(more, parts.val), "left out of training")
        scores = train_detector(parts, [photo for photo in more if photo not in leaked], source, recipe, seed, out)
    if scores:
        report(scores, fields("model") | _SCORES, as_json=as_json)
    _say(f"Next: pickcell export {out}")
    raise typer.Exit(any(dataset.problems for dataset in datasets))


@app.command()
def evaluate(
    data: Data,
    detector: DetectorFile = None,
    split: Annotated[
        Split, typer.Option(help="held-out is test if there is one, else val, else all.")
    ] = Split.HELD_OUT,
    min_score: Annotated[float, typer.Option(min=0, max=1, help="For precision, recall and errors.")] = MIN_SCORE,
    out: Out = Path("evaluation"),
    as_json: AsJson = False,
) -> None:
    """Score a detector on labelled photos, and draw its precision-recall curve and worst mistakes."""
    with _training_into(out):
        from pickcell_train.training import evaluation, pictures

        model, dataset = Detector(detector), _open(data)
        if not set(model.labels) & set(dataset.classes):
            known, shown = ", ".join(model.labels), ", ".join(dataset.classes)
            raise ConfigError(f"{data}: its classes are {shown}, but the detector knows {known}")
        if split == Split.HELD_OUT:
            split = next((Split(name) for name in (TEST, VAL) if dataset.split(name)), Split.ALL)
        if not (photos := dataset.photos if split == Split.ALL else dataset.split(split)):
            raise ConfigError(f"{data}: there is no {split} split")
        leaks = find_copies(photos, dataset.split(TRAIN)) if split in (Split.VAL, Split.TEST) else []
        _name_copies(leaks, "scored all the same")
        pictures.save_evaluation(out, result := evaluation.evaluate(model, photos, min_score))
    row: Json = {"split": split, **result.figures, "bad_files": len(dataset.problems), "leaks": len(leaks)}
    errors = {"errors": lambda row: ", ".join(f"{count} {kind}" for kind, count in row["errors"].items() if count)}
    report([row], fields("split") | _SCORES | errors, as_json=as_json)
    _say(f"The curve and the worst mistakes are in {out}")
    raise typer.Exit(bool(dataset.problems))


@app.command()
def augment(
    data: Data,
    out: Out = Path("augmentation"),
    recipe_file: RecipeFile = None,
    scenario: Annotated[
        list[Path] | None, typer.Option(exists=True, help="A folder of photos in one kind of light; may be repeated.")
    ] = None,
    search: Annotated[bool, typer.Option("--search", help="Search for the best settings by short trainings.")] = False,
    population: Annotated[int, typer.Option(min=2, help="Trials in each generation of the search.")] = 8,
    generations: Annotated[int, typer.Option(min=1)] = 4,
    steps: Annotated[int, typer.Option(min=1, help="Steps of each trial.")] = 100,
    guided: Annotated[bool, typer.Option("--guided/--plain", help="The search's kind of crossover.")] = True,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Draw a sheet of augmented photos, and write a recipe for train."""
    recipe = _recipe(recipe_file)
    if scenario:
        recipe = recipe.model_copy(update={"scenarios": dict(map(_measure, scenario))})
    with _training_into(out):
        from pickcell_train.training import jobs, pictures

        parts = _part(dataset := _open(data))
        compose, rng = Composer(parts.train, [], jobs.labels_of(parts.train), recipe), np.random.default_rng(seed)
        pictures.save_examples(out / "sheet.jpg", (compose(rng) for _ in range(20)))
        if search:
            best = jobs.search_recipe(
                parts,
                recipe,
                out,
                steps=steps,
                population=population,
                generations=generations,
                guided=guided,
                seed=seed,
            )
            report([best], fields(*best), as_json=as_json)
        else:
            jobs.write_recipe(recipe, out / "recipe.yaml")
            rows = [{"scenario": name, **look.model_dump()} for name, look in recipe.scenarios.items()]
            report(rows, fields(*rows[0]), as_json=as_json)
    _say(f"sheet.jpg and recipe.yaml are in {out}")
    raise typer.Exit(bool(dataset.problems))


@app.command()
def export(
    weights: Annotated[Path, typer.Argument(exists=True, help="The folder of a training, or a weights file.")],
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="By default detector.onnx beside the weights.")
    ] = None,
    side: Annotated[int | None, typer.Option(min=64, max=2048, help="Another input size, in pixels.")] = None,
) -> None:
    """Write a trained detector as an ONNX file, after checking it against PyTorch."""
    out = out or (weights if weights.is_dir() else weights.parent) / "detector.onnx"
    with _training_into(out.parent):
        from pickcell_train.training.detector import Trainable
        from pickcell_train.training.eodnet import Decoded
        from pickcell_train.training.export import export

        model = Trainable.load(weights)
        export(Decoded(model.network), out, "detect", (side or model.side, side or model.side, 3), model.labels)
    print(out)


@contextmanager
def _training_into(folder: Path) -> Iterator[None]:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("pickcell_train").setLevel(logging.INFO)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except ModuleNotFoundError as error:
        raise ConfigError(f'{error.name} is missing: install pickcell with its training extra, ".[train]"') from None
    except OSError as error:
        raise ConfigError(str(error)) from None


def _recipe(path: Path | None) -> Recipe:
    return read_yaml(path, Recipe) if path else Recipe()


def _measure(folder: Path) -> tuple[str, scenarios.Scenario]:
    try:
        return folder.resolve().name, scenarios.measure(map(read_image, image_paths([folder])))
    except BadInputError as error:
        raise ConfigError(error.reason) from None


def _open(path: Path) -> Dataset:
    dataset = open_dataset(path)
    for problem in dataset.problems:
        _say(problem)
    blank, classes = sum(not photo.classes for photo in dataset.photos), ", ".join(dataset.classes)
    _say(f"{path}: {len(dataset.photos)} photos of {classes}, of which {blank} show nothing")
    if dataset.problems:
        _say(f"Bad files left out: {len(dataset.problems)}")
    return dataset


def _part(dataset: Dataset) -> Parts:
    parts = part(dataset)
    _name_copies(parts.leaks, "left out of training")
    _say(f"{len(parts.train)} photos for training, {len(parts.val)} for validation")
    return parts


def _name_copies(leaks: list[tuple[Photo, Photo]], fate: str) -> set[Photo]:
    for photo, other in leaks[:_NAMED_COPIES]:
        _say(f"{photo.path} is a copy of {other.path}")
    if leaks:
        _say(f"{len(leaks)} photos are on both sides of the split, and are {fate}")
    return {photo for photo, _ in leaks}


def _say(news: str) -> None:
    if os.environ.get("RANK", "0") == "0":
        print(printable(news), file=sys.stderr)
