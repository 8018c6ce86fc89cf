"""The commands with which a site retrains the detector. `pickcell` offers them too, through an entry point."""

import typer

from pickcell_train.cli import dataset, detector

app = typer.Typer()
app.add_typer(dataset.app)
app.add_typer(detector.app)
