"""Finds the board in one camera's photos."""

from dataclasses import dataclass, field
from pathlib import Path

from pickcell.calibration.adjustment import Sighting
from pickcell.calibration.boards import Board
from pickcell.errors import BadInputError, ConfigError
from pickcell.images import read_image
from pickcell.progress import progress

MOST_PHOTOS = 200


@dataclass
class Photos:
    view: str
    size: tuple[int, int] = (0, 0)
    sightings: list[Sighting] = field(default_factory=list)
    without_board: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


def look_for(board: Board, view: str, paths: list[Path]) -> Photos:
    """Each photo is a placing of its own, named by its path."""
    if len(paths) > MOST_PHOTOS:
        raise ConfigError(f"{view}: {len(paths)} photos are more than the limit of {MOST_PHOTOS}; 20 are plenty")
    photos = Photos(view)
    for path in progress(paths, f"Finding the board: {view}"):
        try:
            image = read_image(path)
        except BadInputError as error:
            photos.unreadable.append(error.reason)
            continue
        height, width = image.shape[:2]
        if photos.size not in ((0, 0), (width, height)):
            earlier = "x".join(map(str, photos.size))
            raise ConfigError(f"{path}: the image is {width}x{height}, but this camera's other photos are {earlier}")
        photos.size = (width, height)
        if corners := board.find(image):
            photos.sightings.append(Sighting(view, str(path), corners, path.name))
        else:
            photos.without_board.append(path.name)
    return photos
