"""Gathers the classifier's photos as `SPLIT/GOODS/KIND/*.jpg`. No product or scene is in two splits."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import torch
from PIL import Image as PilImage
from scipy.cluster.hierarchy import fclusterdata

from pickcell.core.arrays import Array, Image
from pickcell.core.camera import Camera
from pickcell.core.goods import UNKNOWN
from pickcell.core.images import images_in, read_image, shrunk
from pickcell.core.progress import progress
from pickcell_train.datasets.dataset import open_dataset
from pickcell_train.rendering import scenes
from pickcell_train.rendering.artwork import shipping_label, stick
from pickcell_train.rendering.products import KINDS, random_product
from pickcell_train.training.classifier import GoodsNet

_KEPT_PX, _SMALLEST_PX = 224, 56
_PHOTOS_A_PRODUCT = 5
_FREIBURG = {"juice": "drinks", "soda": "drinks", "water": "drinks", "chips": "puffed_food", "milk": None, "nuts": None}
"""Its other classes are unknown goods. None marks one that could be either, and is not used."""
_STATIONERY = "paper_notebook pen punchers ring_binder ruler scissors stapler tape_dispenser"
_ODDS = "back_pack bike_helmet desk_lamp headphones mobile_phone mouse mug phone speaker trash_can"
_OFFICE = dict.fromkeys(_STATIONERY.split(), "stationery") | dict.fromkeys(_ODDS.split(), "misc")
_PANTRY = {0: "drinks", 15: "drinks", 16: "puffed_food"} | dict.fromkeys((18, 19, 21), "facial_toiletries")
_PANTRY_UNSEEN = (1, 5, 6, 9, 10, 12, 14, 22)
Photo = tuple[str, str, str, str, Image]
"""Split, goods, kind, name and pixels."""


def write_photos(out: Path, photos: Iterator[Photo]) -> None:
    for split, goods, kind, name, pixels in progress(photos, "Gathering"):
        (folder := out / split / goods / kind).mkdir(parents=True, exist_ok=True)
        PilImage.fromarray(shrunk(pixels, _KEPT_PX)).save(folder / f"{name}.jpg", quality=92)


def freiburg(folder: Path) -> Iterator[Photo]:
    """It names no products, so photos that look alike to an ImageNet network count as one. Training gets crops too."""
    (network := GoodsNet(1)).load_imagenet()
    for kind in sorted(path.name for path in (folder / "images").iterdir()):
        if not (goods := _FREIBURG.get(kind, UNKNOWN)):
            continue
        photos = list(map(read_image, paths := images_in(folder / "images" / kind)))
        batch = torch.tensor(
            np.stack([cv2.resize(photo, (128, 128), interpolation=cv2.INTER_AREA) for photo in photos])
        )
        with torch.no_grad():
            looks = torch.cat([network.eval()(part.permute(0, 3, 1, 2).float())[1] for part in batch.split(32)]).numpy()  # type: ignore[no-untyped-call]
        groups = fclusterdata(looks, len(paths) // _PHOTOS_A_PRODUCT, "maxclust", method="ward")
        for path, photo, group in zip(paths, photos, groups, strict=True):
            yield (split := _split(f"{kind} {group}")), goods, kind, path.stem, photo
            tree = ElementTree.parse(folder / "annotations" / kind / f"{path.stem}.xml")
            boxes = [[float(side.text or 0) for side in box] for box in tree.iter("bndbox")]
            for number, crop in enumerate(_crops(photo, np.reshape(boxes, (-1, 4)), 1) if split == "train" else ()):
                yield split, goods, kind, f"{path.stem}.{number}", crop


def office(folder: Path) -> Iterator[Photo]:
    """Each catalogue photo is of another product. The other two domains show the same few, and are only trained on."""
    for path in sorted(folder.glob("*/images/*/*.jpg")):
        domain, kind = path.parts[-4], path.parent.name
        if kind in _OFFICE:
            split = _split(f"{kind} {path.stem}") if domain == "amazon" else "train"
            yield split, _OFFICE[kind], kind, f"{domain}_{path.stem}", read_image(path)


def pantry(folder: Path) -> Iterator[Photo]:
    """Each class is one product, so it is either trained on or held out whole."""
    for photo in open_dataset(folder).photos:
        if len(set(photo.classes)) == 1 and (number := int(photo.classes[0])) < 23:
            pixels, split = photo.pixels(), "test" if number in _PANTRY_UNSEEN else "train"
            for crop in _crops(pixels, photo.boxes * (pixels.shape[1::-1] * 2), 1):
                yield split, _PANTRY.get(number, UNKNOWN), f"pantry{number:02d}", photo.path.stem, crop


def cartons(folder: Path) -> Iterator[Photo]:
    for photo in {photo.original: photo for photo in open_dataset(folder).photos}.values():
        split, pixels = "test" if photo.split == "val" else _split(photo.scene).replace("test", "train"), photo.pixels()
        for number, crop in enumerate(_crops(pixels, photo.boxes * (pixels.shape[1::-1] * 2), 3)):
            yield split, "carton", "photographed", f"{photo.path.stem}.{number}", crop


def rendered(count: int) -> Iterator[Photo]:
    """Three views each of `count` products of every class, and of as many things of none."""
    for number in range(count):
        rng = np.random.default_rng([6, number])
        room, cameras = scenes.random_room(rng), scenes.random_cameras(rng, 640, 512)
        items = [random_product(rng, goods)[0] for goods in KINDS]
        items += [scenes.make_item(rng, replace(items[0].cuboid, height=0.07), "puffed_food")]
        items += [scenes.make_item(rng, items[0].cuboid, UNKNOWN), *scenes.arrange(rng, "blob")]
        for item in items[: len(KINDS)]:
            if rng.random() < 0.5:
                label = shipping_label(f"PK{number:08d}", 1, int(rng.integers(50, 90)))
                stick(
                    rng, item.faces[str(rng.choice(["top", "-y", "+y"]))], shrunk(label, int(rng.integers(70, 120))), 3
                )
        for view, camera in cameras.items():
            for index, item in enumerate(items):
                pixels, owner = scenes.photograph(rng, room, [item], _around(camera, item.points), oversampling=1)
                if (owner == 0).any():
                    yield _split(f"rendered {number}"), item.goods, "rendered", f"{number:04d}_{index}.{view}", pixels


def _around(camera: Camera, points: Array) -> Camera:
    outline = camera.project(points)
    (x, y), (width, height) = (
        (outline.min(axis=0) - 5).astype(int).tolist(),
        (np.ptp(outline, axis=0) + 10).astype(int).tolist(),
    )
    zoom = 150 / max(width, height)
    return camera.cropped(x, y, width, height).resized(round(zoom * width), round(zoom * height))


def _crops(image: Image, boxes: Array, most: int) -> Iterator[Image]:
    sides = boxes[:, 2:] - boxes[:, :2]
    for index in np.argsort(-sides.prod(axis=1))[:most]:
        if sides[index].min() >= _SMALLEST_PX:
            x0, y0, x1, y1 = (boxes[index] + 0.08 * np.concatenate([-sides[index], sides[index]])).clip(0).astype(int)
            yield image[y0:y1, x0:x1]


def _split(product: str) -> str:
    return ("test", "test", "val", *["train"] * 7)[zlib.crc32(product.encode()) % 10]
