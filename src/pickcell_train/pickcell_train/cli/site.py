"""The commands with which a site retrains the detector. `pickcell` offers them too, through an entry point.

`pickcell` imports this module at every start, so each command imports the data sets and the training when it runs.
"""

import typer

from pickcell_train.cli import dataset, detector

app = typer.Typer()
app.add_typer(dataset.app)
app.add_typer(detector.app)
