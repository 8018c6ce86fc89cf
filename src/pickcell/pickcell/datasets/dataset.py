"""Opens a data set in any format, and parts it for training without leaks."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pickcell.datasets import coco, voc, yolo
from pickcell.datasets.annotations import TEST, TRAIN, VAL, Found, files_under
from pickcell.datasets.photos import Photo, load_photo
from pickcell.errors import BadInputError, ConfigError
from pickcell.progress import progress

_VALIDATION_SHARE = 0.15


@dataclass(frozen=True)
class Dataset:
    photos: list[Photo]
    problems: list[str]
    """One message for each file that was left out."""

    @property
    def classes(self) -> list[str]:
        return sorted({name for photo in self.photos for name in photo.classes})

    def split(self, name: str) -> list[Photo]:
        return [photo for photo in self.photos if photo.split == name]


@dataclass(frozen=True)
class Parts:
    train: list[Photo]
    val: list[Photo]
    leaks: list[tuple[Photo, Photo]]
    """Each photo that was taken out of `train`, with the held-out photo that it is a copy of."""


def open_dataset(path: Path) -> Dataset:
    """`path` is a folder, a YOLO `data.yaml` or a COCO JSON file."""
    dataset = Dataset([], [])
    try:
        annotations = list(_annotations(path.absolute()))
    except OSError as error:
        raise ConfigError(f"{error.filename}: {error.strerror}") from None
    for found in progress(annotations, f"Reading {path.name}"):
        try:
            if isinstance(found, BadInputError):
                raise found
            dataset.photos.append(load_photo(found))
        except BadInputError as error:
            dataset.problems.append(error.reason)
    if not dataset.classes:
        cause = f"; the first of {len(dataset.problems)} problems: {dataset.problems[0]}" if dataset.problems else ""
        raise ConfigError(f"{path}: no labelled photos in the format of YOLO, COCO or VOC were found{cause}")
    if dataset.classes == ["0"]:
        for photo in dataset.photos:
            photo.classes[:] = ["carton"] * len(photo.classes)
    return dataset


def _annotations(path: Path) -> Iterable[Found]:
    if not path.is_dir():
        if path.suffix.lower() != ".json":
            return yolo.read_described(path)
        return coco.read_coco([path], path.parents[path.parent.name.lower() == "annotations"])
    if described := [file for file in files_under(path, ".yaml", ".yml") if file.stem.lower() in ("data", "dataset")]:
        return (found for file in described for found in yolo.read_described(file))
    if files := list(filter(coco.is_coco, files_under(path, ".json"))):
        return coco.read_coco(files, path)
    if files := files_under(path, ".xml"):
        return voc.read_voc(files, path)
    return yolo.read_folder(path)


def part(dataset: Dataset) -> Parts:
    """Uses the data set's own validation split, or else holds whole scenes out."""
    train, val = dataset.split(TRAIN), dataset.split(VAL)
    if not val:
        scenes = sorted({photo.scene for photo in train}, key=lambda scene: zlib.crc32(Path(scene).name.encode()))
        held = set(scenes[: round(_VALIDATION_SHARE * len(scenes))])
        train, val = ([photo for photo in train if (photo.scene in held) == wanted] for wanted in (False, True))
    leaks = find_copies(train, val + dataset.split(TEST))
    leaked = {photo for photo, _ in leaks}
    return Parts([photo for photo in train if photo not in leaked], val, leaks)


def find_copies(photos: list[Photo], others: list[Photo]) -> list[tuple[Photo, Photo]]:
    """Copies have one Roboflow name, or look alike everywhere, mirrored or not and at any size or exposure."""
    if not others:
        return []
    by_name, copies = {other.original: other for other in others}, []
    looks = np.array(
        [_look(thumbnail) for other in others for thumbnail in (other.thumbnail, other.thumbnail[:, ::-1])]
    )
    for photo in photos:
        look = _look(photo.thumbnail)
        nearest = int((looks @ look).argmax())
        if photo.original in by_name:
            copies.append((photo, by_name[photo.original]))
        elif np.abs(looks[nearest] - look).max() < 0.25:
            copies.append((photo, others[nearest // 2]))
    return copies


def _look(thumbnail: np.ndarray) -> np.ndarray:
    return ((thumbnail - thumbnail.mean()) / (thumbnail.std() + 1)).astype(np.float32).ravel()
