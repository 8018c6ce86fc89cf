"""What a label file says about one image, whatever its format."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from pickcell.arrays import Array
from pickcell.errors import BadInputError

TRAIN, VAL, TEST = "train", "val", "test"
_SPLIT_WORDS = {"train": TRAIN, "training": TRAIN, "val": VAL, "valid": VAL, "validation": VAL, "test": TEST}
_CARTON_NAMES = ("box", "boxes", "cartons", "parcel", "parcels", "package", "packages", "cardboard box")


@dataclass(frozen=True)
class Annotation:
    image: Path
    split: str
    boxes: list[tuple[str, float, float, float, float]] = field(default_factory=list)
    """Each object's class, then x0, y0, x1, y1 in the units of `size`."""
    size: tuple[float, float] | None = None
    """The image's width and height as the label file gives them, or None if the boxes are in its own pixels."""
    outlines: dict[int, Array] = field(default_factory=dict)
    """By their place in `boxes`, the polygons of the objects that have one, in the same units."""


Found = Annotation | BadInputError


def split_of(relative: Path) -> str:
    """The split that a label file's or folder's path names, as `valid/images` or `instances_val2017.json` do."""
    words = re.findall("[a-z]+", str(relative).lower())
    return next((_SPLIT_WORDS[word] for word in reversed(words) if word in _SPLIT_WORDS), TRAIN)


def class_name(name: object) -> str:
    text = str(name).strip().lower()
    return "carton" if text in _CARTON_NAMES else text


def files_under(folder: Path, *suffixes: str) -> list[Path]:
    """At any depth, in any letter case, and without what macOS and editors hide there."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() in suffixes)
    return sorted(
        path for path in found if not any(part.startswith((".", "__")) for part in path.relative_to(folder).parts)
    )
