"""The accuracy figures in docs/accuracy.md: `./run python -m benchmarks.accuracy --help`."""

from pathlib import Path

import typer

from tests.support.scoring import score_barcodes, score_cartons, score_triplets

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


if __name__ == "__main__":
    app()
