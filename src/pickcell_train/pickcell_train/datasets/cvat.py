"""The format `CVAT for images`: one XML file for all photos."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from pickcell.core.arrays import Array
from pickcell_train.datasets.annotations import Annotation, Found, PhotoIndex, Problem, class_name, split_of
from pickcell_train.datasets.shapes import ellipse, number, rectangle

_NO_OBJECTS = ("tag", "points", "polyline", "skeleton")


def is_cvat(content: bytes) -> bool:
    return b"<annotations" in content


def read_cvat(path: Path, photos: PhotoIndex) -> Iterator[Found]:
    try:
        tree = ElementTree.parse(path)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        yield Problem(f"{path}: {error}")
        return
    if tree.find("track") is not None:
        yield Problem(f"{path}: it holds a video's tracks: export it as CVAT for images")
    for image in tree.findall("image"):
        subset = image.get("subset") or tree.findtext("meta/*/subset") or ""
        split = split_of(path.relative_to(photos.root) / subset)
        photo = None
        try:
            photo = photos.find(image.get("name", ""), path, split)
            yield _annotation(image, photo, split)
        except ValueError as error:
            yield Problem.in_file(path, error, photo, split)


def _annotation(image: ElementTree.Element, photo: Path, split: str) -> Annotation:
    width, height = _numbers(image, "width", "height")
    annotation = Annotation(photo, split, size=(width, height) if width and height else None)
    for shape in image:
        if shape.tag in _NO_OBJECTS:
            continue
        name = class_name(shape.get("label", ""))
        if not name:
            raise ValueError(f"a {shape.tag} has no label")
        annotation.add(name, _points(shape))
    return annotation


def _points(shape: ElementTree.Element) -> Array:
    rotation = number(shape.get("rotation", "0"), "rotation")
    match shape.tag:
        case "box":
            return rectangle(_numbers(shape, "xtl", "ytl", "xbr", "ybr").reshape(2, 2), rotation)
        case "ellipse":
            return ellipse(_numbers(shape, "cx", "cy"), _numbers(shape, "rx", "ry"), rotation)
        case "mask":
            corner = _numbers(shape, "left", "top")
            return np.array([corner, corner + _numbers(shape, "width", "height")])
        case "polygon":
            points = [point.split(",") for point in shape.get("points", "").split(";")]
            if len(points) < 3 or any(len(point) != 2 for point in points):
                raise ValueError("a polygon needs three or more points, each as x,y")
            return np.array([[number(value, "a polygon's point") for value in point] for point in points])
    raise ValueError(f"a {shape.tag} is no box, polygon, ellipse or mask")


def _numbers(element: ElementTree.Element, *names: str) -> Array:
    return np.array([number(element.get(name), name) for name in names])
