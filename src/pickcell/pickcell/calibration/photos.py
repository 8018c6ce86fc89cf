"""Finds the board in one camera's photos."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from pickcell.calibration.boards import Board
from pickcell.calibration.bundle_adjustment import Sighting
from pickcell.core.errors import BadInputError, ConfigError
from pickcell.core.images import read_image
from pickcell.core.progress import progress

MOST_PHOTOS = 200


@dataclass
class Photos:
    view: str
    size: tuple[int, int] = (0, 0)
    sightings: list[Sighting] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """Each photo that gives no sighting, and why."""
    unreadable: list[str] = field(default_factory=list)
    """The errors of those that could not be read."""


def look_for(board: Board, view: str, paths: list[Path]) -> Photos:
    """Each photo is a placing of its own, named by its path. The camera's size is that of most photos of the board."""
    if len(paths) > MOST_PHOTOS:
        raise ConfigError(f"{view}: {len(paths)} photos are more than the limit of {MOST_PHOTOS}; 20 are plenty")
    photos = Photos(view)
    searched = []
    for path in progress(paths, f"Finding the board: {view}"):
        try:
            image = read_image(path)
        except BadInputError as error:
            photos.unreadable.append(error.reason)
            photos.skipped.append((path.name, "unreadable"))
        else:
            height, width = image.shape[:2]
            searched.append((path, (width, height), board.find(image)))
    sizes = Counter(size for _, size, corners in searched if corners)
    if sizes:
        photos.size, _ = sizes.most_common(1)[0]
    for path, (width, height), corners in searched:
        if sizes and (width, height) != photos.size:
            photos.skipped.append((path.name, f"{width}x{height}, not {photos.size[0]}x{photos.size[1]}"))
        elif corners:
            photos.sightings.append(Sighting(view, str(path), corners, path.name))
        else:
            photos.skipped.append((path.name, "the board was not found"))
    return photos
