"""What a stage's worker looks like. `core/stages.py` lists them."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol

from pickcell.config.rig import Rig
from pickcell.config.sorting import Sorting
from pickcell.core.inspection import Inspection
from pickcell.core.stages import STAGES


class Site(Protocol):
    """What a worker is made from. A node reads a file only if its worker asks for it."""

    @property
    def rig(self) -> Rig: ...

    @property
    def sorting(self) -> Sorting: ...

    @property
    def detector(self) -> Path | None:
        """The site's own ONNX file."""

    @property
    def preload(self) -> bool:
        """Whether to load at once what only some items need."""


class Worker(Protocol):
    hashes: Mapping[str, str]
    """Of the models and the files that decide its answers, for the record."""

    def __call__(self, views: Any, earlier: Inspection, /) -> Any:
        """The stage's result, or a `RefusalError`. `earlier` holds the results of the stages that it uses.

        A stage without a field of its own returns texts by name. The first stage gets the frames, and returns views.
        """


def make_worker(stage: str, site: Site) -> Worker:
    return resolve_name(STAGES[stage].worker)(site)
