"""The accuracy figures in docs/accuracy.md: `./run python -m benchmarks.accuracy --help`."""

from collections import Counter
from pathlib import Path

import numpy as np
import typer

from benchmarks.scoring import pickcell, score_barcodes, score_cartons, score_triplets
from pickcell.inspection import Inspector
from pickcell.rendering import scenes

app = typer.Typer(add_completion=False, no_args_is_help=True)


@app.command()
def sets(data: Path) -> None:
    """Score the folders `triplets/*`, `cartons` and `barcodes/*` under DATA."""
    for pattern, score in (
        ("triplets/*/", score_triplets),
        ("cartons/", score_cartons),
        ("barcodes/*/", score_barcodes),
    ):
        for folder in sorted(data.glob(pattern)):
            print(folder.name, score(folder))


@app.command()
def rendered(count: int = 150, seed: int = 1000) -> None:
    """Measure rendered scenes, each on a rig of its own. Three in ten hold something other than one box."""
    statuses, errors = Counter[str](), []
    for number in range(count):
        rng, kind = np.random.default_rng([seed, number]), (["box"] * 7 + ["pair", "stack", "blob"])[number % 10]
        items = [scenes.make_item(rng, scenes.random_cuboid(rng))] if kind == "box" else scenes.arrange(rng, kind)
        rig, images = scenes.random_capture(rng, items)
        inspection = Inspector(rig)("", images)
        statuses[f"{kind}: {inspection.record()['status']}"] += 1
        if kind == "box" and inspection.measurement:
            errors.append(1000 * np.abs(inspection.measurement.cuboid.size - items[0].cuboid.size))
    print(dict(sorted(statuses.items())))
    print(f"error of a side: mean {np.mean(errors):.2f} mm, worst {np.max(errors):.1f} mm")


@app.command()
def goods(folders: list[Path]) -> None:
    """Count the classes that the photos in the folders get."""
    print(Counter(row["goods"] for row in pickcell("classify", *folders)).most_common())


if __name__ == "__main__":
    app()
