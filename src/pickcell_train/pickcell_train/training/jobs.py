"""What the `train` and `augment --search` commands do."""

import json
import logging
from pathlib import Path

import numpy as np
import yaml

from pickcell.core.errors import ConfigError
from pickcell.core.record import Json
from pickcell.perception.detection.detector import Detector
from pickcell_train.datasets.dataset import Parts
from pickcell_train.datasets.photos import Photo
from pickcell_train.training import pictures, search
from pickcell_train.training.detector import WEIGHTS, fingerprint, fit, start_from
from pickcell_train.training.evaluation import evaluate
from pickcell_train.training.loop import is_leader
from pickcell_train.training.recipe import Recipe
from pickcell_train.training.self_labels import with_outlines

_log = logging.getLogger(__name__)


def labels_of(photos: list[Photo]) -> list[str]:
    """The classes that the photos show. Raises a ConfigError if there is none."""
    labels = sorted({name for photo in photos for name in photo.classes})
    if not labels:
        raise ConfigError("no labelled photo is left for training")
    return labels


def train_detector(parts: Parts, extra: list[Photo], source: str, recipe: Recipe, seed: int, out: Path) -> list[Json]:
    """Trains into `out`, and returns the scores on the validation photos before and after."""
    labels_of(parts.train)  # Refuses to train on the extra photos alone.
    model = start_from(source, labels_of(parts.train + extra), recipe, seed)
    recipe = recipe.model_copy(update=model.shape)
    scores = []
    if is_leader() and parts.val:
        scores.append({"model": "before", **evaluate(Detector(model), parts.val).figures})
    photos = parts.train
    if recipe.outline_boxes and model.network.masks:
        photos = with_outlines(photos, Detector())
    losses = fit(model, photos, extra, recipe, seed, out / "checkpoint.safetensors")
    if not is_leader():
        return []
    model.save(out / WEIGHTS)
    write_recipe(recipe, out / "recipe.yaml")
    pictures.plot(out / "loss.png", np.arange(len(losses)) + 1, np.array(losses), "step", "loss")
    if parts.val:
        evaluation = evaluate(Detector(model), parts.val)
        pictures.save_evaluation(out, evaluation)
        scores.append({"model": "after", **evaluation.figures})
    return scores


def search_recipe(
    parts: Parts, base: Recipe, out: Path, *, steps: int, population: int, generations: int, guided: bool, seed: int
) -> Json:
    """Fine-tunes the shipped weights briefly with each candidate. Finished trials are kept, so a search resumes."""
    if not parts.val:
        raise ConfigError("the search needs validation photos, and the data set is too small to spare any")
    labels = labels_of(parts.train)
    log = out / "trials.jsonl"
    known = {row["run"]: row for row in map(json.loads, log.read_text().splitlines())} if log.exists() else {}

    def fitness(genome: np.ndarray) -> float:
        recipe = search.express(genome, base).model_copy(update={"steps": steps})
        run = fingerprint(recipe, seed, parts.train + parts.val)
        if run not in known:
            model = start_from("shipped", labels, recipe, seed)
            fit(model, parts.train, [], recipe, seed)
            figures = evaluate(Detector(model), parts.val).figures
            score = round(search.fitness_of(figures["ap50"], figures["ap50_95"]), 4)
            known[run] = {"run": run, "fitness": score, **recipe.model_dump(include=set(search.GENES))}
            with log.open("a") as file:
                file.write(json.dumps(known[run]) + "\n")
        return known[run]["fitness"]

    trials = []
    evolution = search.evolve(fitness, population=population, generations=generations, guided=guided, seed=seed)
    for genome, score in evolution:
        trials.append((genome, score))
        _log.info("trial %d of %d: fitness %.3f", len(trials), population * generations, score)
    genome, best = max(trials, key=lambda trial: trial[1])
    recipe = search.express(genome, base)
    write_recipe(recipe, out / "recipe.yaml")
    so_far = np.maximum.accumulate([score for _, score in trials])
    pictures.plot(out / "search.png", np.arange(len(trials)) + 1, so_far, "trial", "best fitness")
    return {"fitness": best, **recipe.model_dump(include=set(search.GENES))}


def write_recipe(recipe: Recipe, path: Path) -> None:
    path.write_text(yaml.safe_dump(recipe.model_dump(), sort_keys=False))
