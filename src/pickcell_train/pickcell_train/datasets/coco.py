"""COCO's format: one JSON file for a split."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from pickcell.core.arrays import Array
from pickcell_train.datasets.annotations import Annotation, Found, PhotoIndex, Problem, class_name, split_of
from pickcell_train.datasets.json_files import read_json
from pickcell_train.datasets.shapes import rectangle


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: FiniteFloat | None = None
    height: FiniteFloat | None = None


class _CvatAttributes(BaseModel):
    occluded: object = None
    rotation: FiniteFloat | None = None
    """Clockwise in degrees, about the box's centre."""


class _Object(BaseModel):
    image_id: int | str
    category_id: int | str
    bbox: list[FiniteFloat] | None = None
    iscrowd: bool | None = None
    segmentation: list[list[FiniteFloat]] | object = Field(default=None, union_mode="left_to_right")
    attributes: _CvatAttributes | list[object] | None = None

    @property
    def cvat(self) -> _CvatAttributes:
        return self.attributes if isinstance(self.attributes, _CvatAttributes) else _CvatAttributes()

    @property
    def is_a_crowd(self) -> bool:
        """CVAT sets `iscrowd` on every painted mask, so those do not count."""
        is_painted = isinstance(self.segmentation, dict) and self.cvat.occluded is not None
        return bool(self.iscrowd) and not is_painted

    @property
    def outline(self) -> Array | None:
        """None unless the object is one polygon. Run-length masks and objects in pieces count as boxes."""
        match self.segmentation:
            case [[float(), *_] as numbers] if len(numbers) >= 6 and len(numbers) % 2 == 0:
                return np.array(numbers, float).reshape(-1, 2)
        return None

    def add_to(self, annotation: Annotation, name: str) -> None:
        if not self.bbox and self.outline is not None:
            annotation.add(name, self.outline)
            return
        if not self.bbox or len(self.bbox) != 4:
            raise ValueError("a bbox is not x, y, width and height")
        x, y, width, height = self.bbox
        points = rectangle(np.array([[x, y], [x + width, y + height]]), self.cvat.rotation or 0)
        if len(points) == 2 and self.outline is not None:
            annotation.outlines[len(annotation.boxes)] = self.outline
        annotation.add(name, points)


class _Category(BaseModel):
    id: int | str
    name: str


class _File(BaseModel):
    images: list[_Image]
    annotations: list[_Object]
    categories: list[_Category]


def is_coco(content: bytes) -> bool:
    """True for a damaged file too. False for COCO's captions, and for the `notes.json` in Label Studio's YOLO."""
    if b'"categories"' in content:
        return b'"images"' in content or b'"annotations"' in content
    return b'"images"' in content and b'"file_name"' in content and b'"caption"' not in content


def read_coco(path: Path, photos: PhotoIndex) -> Iterator[Found]:
    split = split_of(path.relative_to(photos.root))
    try:
        content = read_json(path, _File)
    except ValueError as error:
        yield Problem(f"{path}: {error}")
        return
    names = {str(category.id): class_name(category.name) for category in content.categories}
    id_counts = Counter(str(image.id) for image in content.images)
    objects = defaultdict(list)
    for one in content.annotations:
        if not one.is_a_crowd:
            objects[str(one.image_id)].append(one)
    for image in content.images:
        photo = None
        try:
            photo = photos.find(image.file_name, path, split)
            if id_counts[str(image.id)] > 1:
                raise ValueError(f"another image has its id, {image.id}")
            size = (image.width, image.height) if image.width and image.height else None
            yield _annotated(Annotation(photo, split, size=size), objects[str(image.id)], names)
        except ValueError as error:
            yield Problem.in_file(path, error, photo, split)
    strays = sorted(objects.keys() - id_counts.keys())
    if strays:
        yield Problem(f"{path}: annotations name {len(strays)} images that it does not list, such as id {strays[0]}")


def _annotated(annotation: Annotation, objects: list[_Object], names: dict[str, str]) -> Annotation:
    for one in objects:
        name = names.get(str(one.category_id))
        if not name:
            raise ValueError(f"category {one.category_id} has no name")
        one.add_to(annotation, name)
    return annotation
