"""The folder of a rig's calibration photos, which are named `CAPTURE_CAMERA.*`."""

from collections import Counter
from pathlib import Path

from pickcell.core.camera_names import camera_names, in_rig_order
from pickcell.core.errors import ConfigError
from pickcell.core.images import images_in

EMPTY, TABLE, STILL = "empty", "table", "still"
_MANY = 6
"""An ending that so many file names share is a camera's name. No lens is calibrated from fewer photos."""


def cameras_in(folder: Path, given: list[str] | None = None) -> list[str]:
    """The cameras that are `given`, or else those that the photos are named after."""
    try:
        return in_rig_order(camera_names(given or _inferred([path.stem for path in images_in(folder)])))
    except ValueError as error:
        hint = "name the photos like table1_top.png, or list the cameras with --cameras"
        raise ConfigError(f"--cameras: {error}" if given else f"{folder}: {error}: {hint}") from None


def _inferred(stems: list[str]) -> list[str]:
    """Both parts of a name may have underscores, so a camera is the longest ending that many photos share."""
    counts = Counter(ending.lower() for stem in stems for ending in _endings(stem))
    names: dict[str, str] = {}
    for stem in stems:
        common = [ending for ending in _endings(stem) if counts[ending.lower()] >= _MANY]
        if stem.lower().startswith((EMPTY, TABLE, STILL)):
            names |= {ending.lower(): ending for ending in (common or _endings(stem)[-1:])[:1]}
    # A camera that took no photo of the table is still a camera, and is refused for that.
    owners = [_owner(stem, names) for stem in stems]
    strays = [_endings(stem)[-1] for stem, owner in zip(stems, owners, strict=True) if "_" in stem and not owner]
    names |= {ending.lower(): ending for ending, count in Counter(strays).items() if count >= _MANY}
    # `empty_top` beside `table1_hall_top` says that `hall` belongs to the capture.
    scarce = [name for name in names if owners.count(name) < _MANY]
    kept = [name for name in sorted(names) if not name.endswith(tuple(f"_{one}" for one in scarce))]
    # A single photo, such as `table_overview`, is a stray.
    return [names[name] for name in kept if counts[name] > 1]


def _endings(stem: str) -> list[str]:
    """What follows each underscore, the longest first."""
    words = stem.split("_")
    return ["_".join(words[start:]) for start in range(1, len(words))]


def _owner(stem: str, names: dict[str, str]) -> str | None:
    return next((ending.lower() for ending in _endings(stem) if ending.lower() in names), None)
