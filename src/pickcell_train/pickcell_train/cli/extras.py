"""Tells the user which extra to install when a command lacks a library."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from pickcell.core.errors import ConfigError


@contextmanager
def needs_extras(*extras: Literal["train", "render"]) -> Iterator[None]:
    """Decorates a whole command, because some libraries are imported only in the middle of the work."""
    try:
        yield
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        names = ",".join(extras)
        install = f'pip install ".[{names}]"'
        raise ConfigError(f"This command needs {library}. In pickcell's source folder, run: {install}") from None
