"""`pickcell-train`. Its exit statuses are those of `pickcell`."""

import typer

from pickcell.cli.running import run
from pickcell_train.cli import models, site
from pickcell_train.cli.messages import show_training_log

app = typer.Typer(
    help="Read data sets, render images and train the networks.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.add_typer(site.app)
app.add_typer(models.app)


def main() -> None:
    show_training_log()
    run(app, "pickcell-train")
