"""Progress bars, on standard error and only in a terminal."""

from collections.abc import Iterable
from typing import TypeVar

_Item = TypeVar("_Item")


def progress(items: Iterable[_Item], description: str, total: int | None = None) -> Iterable[_Item]:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(items, description, total, console=console, transient=True, disable=not console.is_terminal)
