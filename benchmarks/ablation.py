"""What each part of EODNet and each augmentation is worth in short trainings: `python -m benchmarks.ablation`.

Every training starts from the ImageNet backbone and is scored on the validation photos. Scores are kept in LOG, so a
run resumes, and several processes with different seeds can share the work.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, get_args

import cv2
import numpy as np
import typer

from pickcell.core.arrays import Array, Image
from pickcell.core.images import shrunk
from pickcell.perception.detection.detector import Detector
from pickcell_train.datasets.dataset import open_dataset, part
from pickcell_train.datasets.photos import Photo
from pickcell_train.training import search
from pickcell_train.training.detector import fingerprint, fit, start_from
from pickcell_train.training.evaluation import evaluate
from pickcell_train.training.recipe import Part, Recipe

PAPER = Recipe(
    steps=220,
    side=160,
    rate=0.0025,
    fine_width=64,
    without=["masks"],
    boundary_share=0.15,
    scenario_share=0.4,
    disturbed_share=0,
)
"""The papers have neither the mask head nor the disturbances."""
PROXY = PAPER.model_copy(update={"steps": 50, "side": 96})
CHANGES: dict[str, dict[str, object]] = {
    "the papers' model and augmentation": {},
    **{f"without `{name}`": {"without": [name, "masks"]} for name in get_args(Part) if name != "masks"},
    "the shipped shape": {"fine_width": Recipe().fine_width, "without": [*Recipe().without, "masks"]},
    "no scenarios, shifts, turns or shear": {"scenario_share": 0, "translate": 0, "rotate_deg": 0, "shear_deg": 0},
    "no boundary synthesis": {"boundary_share": 0},
}
_KEPT_SIDE_PX = 256
_POPULATION = 6
_GENERATIONS = 3


def darken(image: Image) -> Array:
    """A third of the exposure, with sensor noise. Neither this nor `fog` is how training converts photos."""
    return 0.33 * image + np.random.default_rng(0).normal(0, 4, image.shape)


def fog(image: Image) -> Array:
    """Haze that thickens towards the top of the photo."""
    clear = np.linspace(0.25, 0.55, len(image))[:, None, None]
    return clear * cv2.GaussianBlur(image, (0, 0), 0.8) + (1 - clear) * 200


def _small(photos: list[Photo], change: Callable[[Image], Array] = np.asarray) -> list[Photo]:
    """Uncompressed, since decoding would cost as much as these small trainings.

    They lose their outlines, which would bring close-ups and turns that no recipe switches off.
    """
    small = []
    for photo in photos:
        image = change(shrunk(photo.pixels(), _KEPT_SIDE_PX)).clip(0, 255).astype(np.uint8)
        _, encoded = cv2.imencode(".bmp", image)
        small.append(replace(photo, encoded=encoded, outlines={}))
    return small


class Trials:
    def __init__(self, data: Path, log: Path) -> None:
        parts = part(open_dataset(data))
        one_copy_each = list({photo.original: photo for photo in parts.val}.values())
        self._train = _small(parts.train)
        self._val = [_small(one_copy_each, change) for change in (np.asarray, darken, fog)]
        self._log = log
        log.touch()

    def scores(self, recipe: Recipe, seed: int, conditions: int = 3) -> list[list[float]]:
        """AP50 and AP50-95 on clean, darkened and fogged photos."""
        known = dict(map(json.loads, self._log.read_text().splitlines()))
        run = fingerprint(recipe, seed, self._train)
        if run not in known:
            model = start_from("imagenet", ["carton"], recipe, seed)
            fit(model, self._train, [], recipe, seed)
            figures = [evaluate(Detector(model), photos).figures for photos in self._val[:conditions]]
            known[run] = [[row["ap50"], row["ap50_95"]] for row in figures]
            with self._log.open("a") as file:
                file.write(json.dumps([run, known[run]]) + "\n")
        return known[run]

    def search(self, seed: int, *, guided: bool) -> list[tuple[Array, float]]:
        def fitness(genome: Array) -> float:
            clean = self.scores(search.express(genome, PROXY), seed, conditions=1)[0]
            return float(np.dot(clean, (0.1, 0.9)))

        return list(search.evolve(fitness, population=_POPULATION, generations=_GENERATIONS, guided=guided, seed=seed))


def _print_row(name: str, by_seed: list[list[float]]) -> None:
    cells = (f"{np.mean(column):.3f} ± {np.std(column, ddof=1):.3f}" for column in np.transpose(by_seed))
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main(
    data: Annotated[Path, typer.Argument(exists=True)],
    log: Path,
    seeds: Annotated[str, typer.Option(help="With commas between them.")] = "0,1,2",
) -> None:
    """Prints rows of a table: the mean and the standard deviation over the seeds."""
    trials = Trials(data, log)
    numbers = list(map(int, seeds.split(",")))

    def ap50(recipe: Recipe, seed: int) -> list[float]:
        return [scores[0] for scores in trials.scores(recipe, seed)]

    print("AP50 on clean, darkened and fogged photos")
    for name, change in CHANGES.items():
        _print_row(name, [ap50(PAPER.model_copy(update=change), seed) for seed in numbers])
    guided = [trials.search(seed, guided=True) for seed in numbers]
    plain = [trials.search(seed, guided=False) for seed in numbers]
    winners = [search.express(max(run, key=lambda trial: trial[1])[0], PAPER) for run in guided]
    _print_row("settings from the guided search", list(map(ap50, winners, numbers)))

    print("The best fitness, and the mean of the last generation")
    for name, runs in (("guided", guided), ("plain", plain)):
        fitness = [[score for _, score in run] for run in runs]
        _print_row(name, [[max(run), float(np.mean(run[-_POPULATION:]))] for run in fitness])


if __name__ == "__main__":
    typer.run(main)
