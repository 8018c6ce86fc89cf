"""Captures stored as files: `ID_top.*`, `ID_front.*` and `ID_rear.*` in one folder."""

from collections import defaultdict
from pathlib import Path

from pickcell.arrays import Image
from pickcell.errors import BadInputError, ConfigError
from pickcell.images import images_in, read_image
from pickcell.rig.files import VIEWS, Rig


def find_captures(folder: Path) -> dict[str, list[Path]]:
    """The files of each capture by its id, complete or not."""
    captures = defaultdict(list)
    for path in images_in(folder):
        name, _, view = path.stem.rpartition("_")
        if name and view.lower() in VIEWS:
            captures[name].append(path)
    if not captures:
        raise ConfigError(f"{folder}: no images named ID_top, ID_front or ID_rear")
    return captures


def read_capture(rig: Rig | None, files: list[Path]) -> dict[str, Image]:
    images = {}
    for view in VIEWS:
        match [path for path in files if path.stem.lower().endswith(f"_{view}")]:
            case []:
                expected = files[0].with_stem(f"{files[0].stem.rpartition('_')[0]}_{view}")
                raise BadInputError(f"{expected}: the {view} image is missing")
            case [path]:
                images[view] = read_image(path)
                if rig:
                    rig.check_size(view, images[view], path)
            case several:
                raise BadInputError(f"{' and '.join(map(str, several))}: more than one {view} image")
    return images
