"""The folder of a rig's calibration photos, which are named `CAPTURE_CAMERA.*`."""

from collections import Counter
from pathlib import Path

from pickcell.core.camera_names import camera_names, in_rig_order
from pickcell.core.errors import ConfigError
from pickcell.core.images import images_in

EMPTY = "empty"
TABLE = "table"
STILL = "still"
_MIN_PHOTOS = 6
"""A suffix that this many file names share is a camera's name. No lens is calibrated from fewer photos."""


def cameras_in(folder: Path, given: list[str] | None = None) -> list[str]:
    """The cameras that are `given`, or else those that the photos are named after."""
    try:
        names = given or _inferred([path.stem for path in images_in(folder)])
        return in_rig_order(camera_names(names))
    except ValueError as error:
        if given:
            raise ConfigError(f"--cameras: {error}") from None
        hint = "name the photos like table1_top.png, or list the cameras with --cameras"
        raise ConfigError(f"{folder}: {error}: {hint}") from None


def _inferred(stems: list[str]) -> list[str]:
    """Both parts of a name may have underscores, so a camera is the longest suffix that many photos share."""
    counts = Counter(suffix.lower() for stem in stems for suffix in _suffixes(stem))
    spellings: dict[str, str] = {}
    for stem in stems:
        suffixes = _suffixes(stem)
        if suffixes and stem.lower().startswith((EMPTY, TABLE, STILL)):
            common = [suffix for suffix in suffixes if counts[suffix.lower()] >= _MIN_PHOTOS]
            name = common[0] if common else suffixes[-1]
            spellings[name.lower()] = name

    # A camera that took no photo of the table is still a camera, and is refused for that.
    cameras = [_camera_of(stem, spellings) for stem in stems]
    unassigned = [stem for stem, camera in zip(stems, cameras, strict=True) if "_" in stem and not camera]
    for last_word, count in Counter(_suffixes(stem)[-1] for stem in unassigned).items():
        if count >= _MIN_PHOTOS:
            spellings[last_word.lower()] = last_word

    # `empty_top` beside `table1_hall_top` says that `hall` belongs to the capture.
    scarce_suffixes = tuple(f"_{name}" for name in spellings if cameras.count(name) < _MIN_PHOTOS)
    kept = [name for name in sorted(spellings) if not name.endswith(scarce_suffixes)]
    # A single photo, such as `table_overview`, names no camera.
    return [spellings[name] for name in kept if counts[name] > 1]


def _suffixes(stem: str) -> list[str]:
    """What follows each underscore, the longest first."""
    words = stem.split("_")
    return ["_".join(words[start:]) for start in range(1, len(words))]


def _camera_of(stem: str, names: dict[str, str]) -> str | None:
    return next((suffix.lower() for suffix in _suffixes(stem) if suffix.lower() in names), None)
