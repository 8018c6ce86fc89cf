"""COCO's format: one JSON file for a split."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from pickcell.arrays import Array
from pickcell.datasets.annotations import Annotation, Found, class_name, files_under, split_of
from pickcell.errors import BadInputError
from pickcell.images import SUFFIXES


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: float = 0
    height: float = 0


class _Object(BaseModel):
    image_id: int | str
    category_id: int | str
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    iscrowd: bool = False
    segmentation: list[list[FiniteFloat]] | object = Field(default=None, union_mode="left_to_right")

    @property
    def outline(self) -> Array | None:
        """None unless the object is one polygon. Run-length masks and objects in pieces count as boxes."""
        match self.segmentation:
            case [[float(), *_] as numbers] if len(numbers) >= 6 and len(numbers) % 2 == 0:
                return np.reshape(numbers, (-1, 2))
        return None


class _Category(BaseModel):
    id: int | str
    name: str


class _File(BaseModel):
    images: list[_Image]
    annotations: list[_Object]
    categories: list[_Category]


def is_coco(path: Path) -> bool:
    return b'"categories"' in path.read_bytes()


def read_coco(files: list[Path], root: Path) -> Iterator[Found]:
    photos = defaultdict(list)
    for path in files_under(root, *SUFFIXES):
        photos[path.name.lower()].append(path)
    for path in files:
        try:
            content = _File.model_validate_json(path.read_text("utf-8-sig", "replace"))
        except ValidationError as error:
            problem = error.errors()[0]
            yield BadInputError(f"{path}: {'.'.join(map(str, problem['loc']))} {problem['msg']}")
        else:
            yield from _annotations(content, path, root, photos)


def _annotations(content: _File, path: Path, root: Path, photos: dict[str, list[Path]]) -> Iterator[Found]:
    split, names = split_of(path.relative_to(root)), {str(one.id): class_name(one.name) for one in content.categories}
    objects = defaultdict(list)
    for one in content.annotations:
        if not one.iscrowd:
            objects[str(one.image_id)].append(one)
    for image in content.images:
        stated, shown = PureWindowsPath(image.file_name), objects[str(image.id)]
        namesakes = photos[stated.name.lower()]
        exact = [
            photo for photo in namesakes if photo in (base.joinpath(*stated.parts) for base in (path.parent, root))
        ]
        in_split = [photo for photo in namesakes if split_of(photo.parent.relative_to(root)) == split]
        if len(matches := exact or in_split or namesakes) != 1:
            yield BadInputError(f"{path}: {len(matches)} images under {root} are named {stated.name}")
        elif unnamed := [one.category_id for one in shown if str(one.category_id) not in names]:
            yield BadInputError(f"{path}: {stated.name}: category {unnamed[0]} has no name")
        else:
            boxes = [(names[str(one.category_id)], x, y, x + w, y + h) for one in shown for x, y, w, h in [one.bbox]]
            outlines = {index: one.outline for index, one in enumerate(shown) if one.outline is not None}
            size = (image.width, image.height) if image.width * image.height else None
            yield Annotation(matches[0], split, boxes, size, outlines)
