"""Pascal VOC's format: an XML file for each image."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from pickcell.datasets.annotations import TEST, TRAIN, VAL, Annotation, Found, class_name, files_under, split_of
from pickcell.errors import BadInputError
from pickcell.images import SUFFIXES


def read_voc(files: list[Path], root: Path) -> Iterator[Found]:
    """An XML file belongs to the nearest image of its own name: the name inside it is often out of date."""
    photos = defaultdict(list)
    for path in files_under(root, *SUFFIXES):
        photos[path.stem.lower()].append(path)
    listed = {
        line.strip(): split
        for split in (TRAIN, VAL, TEST)
        for path in root.rglob(f"ImageSets/Main/{split}.txt")
        for line in path.read_text("utf-8-sig", "replace").splitlines()
    }
    for path in files:
        if not (namesakes := photos[path.stem.lower()]):
            yield BadInputError(f"{path}: no image has this name")
            continue
        nearest = max(namesakes, key=lambda photo: _kinship(photo, path))
        try:
            yield _read(path, nearest, listed.get(path.stem) or split_of(path.parent.relative_to(root)))
        except (ElementTree.ParseError, ValueError) as error:
            yield BadInputError(f"{path}: {error}")


def _kinship(photo: Path, labels: Path) -> tuple[int, bool]:
    return len(os.path.commonpath([photo, labels])), photo.parent.name == labels.parent.name


def _read(path: Path, image: Path, split: str) -> Annotation:
    tree, boxes = ElementTree.parse(path), []
    for shown in tree.findall("object"):
        x0, y0, x1, y1 = (_number(shown.findtext(f"bndbox/{side}"), side) for side in ("xmin", "ymin", "xmax", "ymax"))
        if not (name := class_name(shown.findtext("name", ""))):
            raise ValueError("an object has no name")
        boxes.append((name, x0, y0, x1, y1))
    width, height = (_number(tree.findtext(f"size/{side}") or "0", side) for side in ("width", "height"))
    return Annotation(image, split, boxes, (width, height) if width * height else None)


def _number(text: str | None, name: str) -> float:
    try:
        if math.isfinite(number := float((text or "").replace(",", "."))):
            return number
    except ValueError:
        pass
    raise ValueError(f"{name} is missing or is no number")
