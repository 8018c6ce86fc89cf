"""Splits the public carton photos for training and validation: `python -m benchmarks.carton_photos CLONE OUT`.

CLONE is a clone of qadeersan/ML-Pallet-Box-Counter. Its own splits share photos, so they are not used.
"""

import re
import shutil
import zlib
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.accuracy import CARTON_TEST_PHOTOS
from pickcell_train.datasets.dataset import find_copies, open_dataset
from pickcell_train.datasets.photos import Photo

_TEST_VIDEOS = re.compile(r"IMG_026[67]|\d+_png$")
_WEB_PHOTOS = ("net-", "sun_", "original")
_WEB_PHOTOS_PER_HELD_OUT = 4


def main(clone: Annotated[Path, typer.Argument(exists=True, file_okay=False)], out: Path) -> None:
    """Writes OUT/train and OUT/val, without the test photos and their near-duplicates."""
    test_names = set(CARTON_TEST_PHOTOS.read_text().split())
    photos = _least_rotated(open_dataset(clone / "Boxes.v1i.yolov8").photos)
    test = [photo for photo in photos if photo.original in test_names]
    rest = [photo for photo in photos if photo not in test and not _TEST_VIDEOS.match(photo.original)]
    val = [photo for photo in rest if _is_held_out(photo.original)]
    copies = {photo for photo, _ in find_copies(rest, test + val)}
    train = [photo for photo in rest if photo not in copies]
    for split, chosen in (("train", train), ("val", val)):
        _copy(chosen, out / split)
        print(f"Copied {len(chosen)} photos to {out / split}")


def _least_rotated(photos: list[Photo]) -> list[Photo]:
    """One of Roboflow's augmented copies of each photo: the one with the tightest boxes."""

    def labelled_area(photo: Photo) -> float:
        return float((photo.boxes[:, 2:] - photo.boxes[:, :2]).prod(axis=1).sum())

    loosest_first = sorted(photos, key=labelled_area, reverse=True)
    return list({photo.original: photo for photo in loosest_first}.values())


def _is_held_out(name: str) -> bool:
    if name.startswith(_WEB_PHOTOS):
        return zlib.crc32(name.encode()) % _WEB_PHOTOS_PER_HELD_OUT == 0
    return name.startswith("imo-")


def _copy(photos: list[Photo], out: Path) -> None:
    for folder in ("images", "labels"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    for photo in photos:
        shutil.copy(photo.path, out / "images")
        shutil.copy(photo.path.parents[1] / "labels" / f"{photo.path.stem}.txt", out / "labels")


if __name__ == "__main__":
    typer.run(main)
