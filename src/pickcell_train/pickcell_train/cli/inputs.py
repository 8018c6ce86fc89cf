"""Loads the recipes, scenarios and data sets of the detector's commands, and reports what it finds."""

from pathlib import Path

from pickcell.config.yaml_files import read_yaml
from pickcell.core.errors import BadInputError, ConfigError
from pickcell.core.images import image_paths, read_image
from pickcell_train.cli.messages import say
from pickcell_train.datasets.dataset import Dataset, Parts, find_copies, open_dataset, part
from pickcell_train.datasets.photos import Photo
from pickcell_train.training import scenarios
from pickcell_train.training.recipe import Recipe

_MAX_LEAKS_LISTED = 10


def load_recipe(path: Path | None) -> Recipe:
    return read_yaml(path, Recipe) if path else Recipe()


def measure_scenario(folder: Path) -> scenarios.Scenario:
    try:
        return scenarios.measure(map(read_image, image_paths([folder])))
    except BadInputError as error:
        raise ConfigError(error.reason) from None


def load_dataset(path: Path) -> Dataset:
    dataset = open_dataset(path)
    for problem in dataset.problems:
        say(problem)
    classes = ", ".join(dataset.classes)
    blank = [photo for photo in dataset.photos if not photo.classes]
    say(f"{path}: {len(dataset.photos)} photos of {classes}, of which {len(blank)} show nothing")
    if dataset.problems:
        say(f"Bad files left out: {len(dataset.problems)}")
    return dataset


def split_for_training(dataset: Dataset) -> Parts:
    parts = part(dataset)
    report_leaks(parts.leaks, "left out of training")
    say(f"{len(parts.train)} photos for training, {len(parts.val)} for validation")
    return parts


def without_copies(photos: list[Photo], held_out: list[Photo]) -> list[Photo]:
    leaks = find_copies(photos, held_out)
    report_leaks(leaks, "left out of training")
    leaked = {photo for photo, _ in leaks}
    return [photo for photo in photos if photo not in leaked]


def report_leaks(leaks: list[tuple[Photo, Photo]], consequence: str) -> None:
    for photo, other in leaks[:_MAX_LEAKS_LISTED]:
        say(f"{photo.path} is a copy of {other.path}")
    if leaks:
        say(f"{len(leaks)} photos are on both sides of the split, and are {consequence}")
