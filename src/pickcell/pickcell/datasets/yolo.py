"""YOLO's format: a text file for each image, with a box or a polygon on each row."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path, PureWindowsPath

import numpy as np
from pydantic import ConfigDict

from pickcell.arrays import Array
from pickcell.datasets.annotations import TEST, TRAIN, VAL, Annotation, Found, class_name, files_under, split_of
from pickcell.errors import BadInputError
from pickcell.images import SUFFIXES
from pickcell.yaml_files import Section, read_yaml

UNITS = (1.0, 1.0)
_CLASS_LISTS = ("classes.txt", "obj.names")


class _DataFile(Section):
    model_config = ConfigDict(extra="ignore")
    names: list[str] | dict[int, str]
    path: str = ""
    train: str | list[str] = ""
    val: str | list[str] = ""
    test: str | list[str] = ""


def read_described(path: Path) -> Iterator[Found]:
    """The splits that a `data.yaml` lists."""
    data = read_yaml(path, _DataFile)
    names = data.names if isinstance(data.names, dict) else dict(enumerate(data.names))
    for split, entries in ((TRAIN, data.train), (VAL, data.val), (TEST, data.test)):
        for entry in filter(None, [entries] if isinstance(entries, str) else entries):
            if not (source := _find(path.parent, data.path, entry)):
                yield BadInputError(f"{path}: {split}: '{entry}' was not found")
            elif source.is_dir():
                yield from _read_all(files_under(source, *SUFFIXES), split, names, source)
            else:
                for line in filter(str.strip, source.read_text("utf-8-sig", "replace").splitlines()):
                    yield _read(_find(source.parent, "", line.strip()) or source.parent / line.strip(), split, names)


def read_folder(folder: Path) -> Iterator[Found]:
    """The classes are named by a `classes.txt`; without one, by their numbers."""
    lists = [path for path in files_under(folder, ".txt", ".names") if path.name.lower() in _CLASS_LISTS]
    names = dict(enumerate(lists[0].read_text("utf-8-sig", "replace").strip().splitlines())) if lists else None
    images = files_under(folder, *SUFFIXES)
    in_place = [image for image in images if "images" in str(image.parent.relative_to(folder)).lower().split("/")]
    yield from _read_all(in_place or images, None, names, folder)


def _read_all(images: list[Path], split: str | None, names: dict[int, str] | None, root: Path) -> Iterator[Found]:
    """A folder with no label file at all is more likely unlabelled than empty of cartons."""
    for place, group in groupby(sorted(images, key=lambda image: image.parent), lambda image: image.parent):
        found = [_read(image, split or split_of(place.relative_to(root)), names) for image in group]
        if all(isinstance(one, Annotation) and one.size is None for one in found):
            yield BadInputError(f"{place}: no image here has a label file; give them empty ones if they show nothing")
        else:
            yield from found


def _find(folder: Path, root: str, entry: str) -> Path | None:
    """Exports keep paths from another computer, such as `../train/images`, so the path's tail is tried first."""
    parts = [part for part in PureWindowsPath(root, entry).parts if part not in ("..", "\\")]
    stated = folder / root.replace("\\", "/") / entry.replace("\\", "/")
    tails = [folder.joinpath(*parts[start:]) for start in range(max(1, len(parts) - 1))]
    return next((path for path in [*tails, stated] if path.exists()), None)


def _read(image: Path, split: str, names: dict[int, str] | None) -> Found:
    """An image without a label file, or with an empty one, shows nothing."""
    places = [image.parent]
    for depth, part in enumerate(image.parent.parts):
        if part.lower() == "images":
            places += [Path(*image.parts[:depth], name, *image.parts[depth + 1 : -1]) for name in ("labels", "Labels")]
    files = (place / f"{image.stem}{suffix}" for place in reversed(places) for suffix in (".txt", ".TXT"))
    if not (labels := next(filter(Path.is_file, files), None)):
        return Annotation(image, split)
    annotation = Annotation(image, split, size=UNITS)
    for number, line in enumerate(labels.read_text("utf-8-sig", "replace").splitlines(), 1):
        try:
            if line.strip() and not line.lstrip().startswith("#"):
                name, points = _row(line, names)
                if len(points) > 2:
                    annotation.outlines[len(annotation.boxes)] = points
                (x0, y0), (x1, y1) = points.min(axis=0), points.max(axis=0)
                annotation.boxes.append((name, x0, y0, x1, y1))
        except ValueError as error:
            return BadInputError(f"{labels}: line {number}: {error}")
    return annotation


def _row(line: str, names: dict[int, str] | None) -> tuple[str, Array]:
    """The class, and a polygon's points or two opposite corners of a box."""
    words = re.split(r",?[\s;]+", line.strip())
    try:
        label, *numbers = (float(word.replace(",", ".")) for word in (words if len(words) > 1 else line.split(",")))
    except ValueError:
        raise ValueError("expected only numbers") from None
    if len(numbers) < 4 or len(numbers) % 2 or not label.is_integer():
        raise ValueError("expected a class number, then a box's x, y, width and height or a polygon's points")
    if not all(-1 <= number <= 2 for number in numbers):
        raise ValueError("the positions must be shares of the image's sides, not pixels")
    if names is not None and int(label) not in names:
        raise ValueError(f"class {label:.0f} has no name")
    points = np.reshape(numbers, (-1, 2))
    if len(points) == 2:
        points = points[0] + np.outer((-0.5, 0.5), points[1])
    name = class_name(names[int(label)]) if names else f"{label:.0f}"
    return name, points
