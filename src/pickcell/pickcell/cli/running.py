"""Runs a command line, so that a wrong file ends in a message and the exit status 2."""

import sys

import typer

from pickcell.core.errors import ConfigError
from pickcell.core.memory import keep_freed_memory
from pickcell.core.text import printable


def run(app: typer.Typer, name: str) -> None:
    keep_freed_memory()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name=name)
    except ConfigError as error:
        for line in str(error).split("\n"):
            print(printable(line), file=sys.stderr)
        sys.exit(2)
