"""`pickcell-train`. Its exit statuses are those of `pickcell`."""

import logging

import typer

from pickcell.cli.running import run
from pickcell_train.cli import models, site

app = typer.Typer(
    help="Read data sets, render images and train the networks.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.add_typer(site.app)
app.add_typer(models.app)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("pickcell_train").setLevel(logging.INFO)
    run(app, "pickcell-train")
