"""Label Studio's own JSON and JSON-MIN: a list of tasks, with positions in per cent of the image's sides."""

import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, PositiveFloat, model_validator

from pickcell.core.arrays import Array
from pickcell.core.images import SUFFIXES
from pickcell_train.datasets.annotations import Annotation, Found, PhotoIndex, Problem, class_name, split_of
from pickcell_train.datasets.json_files import read_json
from pickcell_train.datasets.shapes import ellipse, rectangle

_UNNAMED = "0"
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


class _Value(BaseModel):
    x: FiniteFloat | None = None
    y: FiniteFloat | None = None
    width: FiniteFloat | None = None
    height: FiniteFloat | None = None
    radius_x: FiniteFloat | None = Field(default=None, alias="radiusX")
    radius_y: FiniteFloat | None = Field(default=None, alias="radiusY")
    rotation: FiniteFloat = 0
    """Clockwise in degrees, about x and y."""
    points: list[tuple[FiniteFloat, FiniteFloat]] | None = Field(default=None, min_length=3)
    rle: object = None
    labels: list[str] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _with_labels(cls, value: Any) -> Any:
        """The key of the labels is named after the tool, as in `rectanglelabels`."""
        if not isinstance(value, dict):
            return value
        return value | {"labels": next((value[key] for key in value if key.endswith("labels")), [])}

    def in_pixels(self, size: Array) -> Array | None:
        """None for what is no object, such as a choice or a keypoint."""
        scale = size / 100
        if self.rle is not None:
            raise ValueError("brush masks are not read: draw rectangles or polygons")
        if self.points:
            return self.points * scale
        if self.x is None or self.y is None:
            return None
        origin = (self.x, self.y) * scale
        if self.radius_x is not None and self.radius_y is not None:
            return ellipse(origin, (self.radius_x, self.radius_y) * scale, self.rotation)
        if self.width is not None and self.height is not None:
            opposite = origin + (self.width, self.height) * scale
            return rectangle(np.array([origin, opposite]), self.rotation, origin)
        return None


class _Result(BaseModel):
    id: str | int | None = None
    original_width: PositiveFloat | None = None
    original_height: PositiveFloat | None = None
    value: _Value = _Value()


class _Submission(BaseModel):
    result: list[_Result]
    was_cancelled: bool = False
    ground_truth: bool = False


class _Task(BaseModel):
    data: dict[str, object]
    annotations: list[_Submission] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _unflattened(cls, task: Any) -> Any:
        """JSON-MIN has the data and the regions side by side."""
        if not isinstance(task, dict) or isinstance(task.get("data"), dict):
            return task
        regions = [one for value in task.values() if isinstance(value, list) for one in value if isinstance(one, dict)]
        results = [region | {"value": region} for region in regions]
        if results or task.get("annotation_id"):
            return {"data": task, "annotations": [{"result": results}]}
        return {"data": task, "annotations": []}

    def file_name(self) -> str:
        """From an address such as `/data/upload/3/a.jpg` or `/data/local-files/?d=dock/a.jpg`."""
        addresses = (value.rpartition("?d=")[2] for value in self.data.values() if isinstance(value, str))
        names = [unquote(address.partition("?")[0]) for address in addresses]
        images = [name for name in names if PureWindowsPath(name).suffix.lower() in SUFFIXES]
        if len(images) != 1:
            raise ValueError(f"a task's data names {len(images)} images, and not one")
        return images[0]


def is_label_studio(content: bytes) -> bool:
    is_list = content.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(b"[")
    return is_list and b'"original_width"' in content


def read_label_studio(path: Path, photos: PhotoIndex) -> Iterator[Found]:
    try:
        tasks = read_json(path, list[_Task])
    except ValueError as error:
        yield Problem(f"{path}: {error}")
        return
    file_split = split_of(path.relative_to(photos.root))
    # JSON-MIN lists a photo again for each person who labelled it.
    found: dict[Path, Found] = {}
    for task in tasks:
        try:
            name = task.file_name()
            if not photos.has(name):
                name = _UPLOAD_PREFIX.sub("", PureWindowsPath(name).name)
            photo = photos.find(name, path, file_split)
        except ValueError as error:
            yield Problem(f"{path}: {error}")
            continue
        split = split_of(path.relative_to(photos.root) / photo.parent.relative_to(photos.root))
        try:
            found[photo] = _annotation(task, photo, split)
        except ValueError as error:
            found.setdefault(photo, Problem.in_file(path, error, photo, split))
    yield from found.values()


def _annotation(task: _Task, photo: Path, split: str) -> Annotation:
    """Of several people's work, the one marked as the truth counts, else the last."""
    submitted = [one for one in task.annotations if not one.was_cancelled]
    if not submitted:
        raise ValueError("nobody has labelled it")
    ground_truth = [one for one in submitted if one.ground_truth]
    results = (ground_truth or submitted)[-1].result
    sizes = [(one.original_width, one.original_height) for one in results if one.original_width and one.original_height]
    annotation = Annotation(photo, split, size=sizes[0] if sizes else None)
    # A region whose label is chosen apart from its shape has two results, with one id.
    regions: dict[object, _Value] = {}
    for index, result in enumerate(results):
        key = result.id or (index,)
        if key not in regions or result.value.labels:
            regions[key] = result.value
    for value in regions.values():
        points = value.in_pixels(np.array(annotation.size or (1, 1)))
        if points is None:
            continue
        if not annotation.size:
            raise ValueError("a region has no original_width and original_height")
        annotation.add(class_name(value.labels[0]) if value.labels else _UNNAMED, points)
    return annotation
