"""Gathers the classifier's photos as `SPLIT/GOODS/KIND/*.jpg`. No product or scene is in two splits."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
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
from pickcell_train.rendering.raycast import Item
from pickcell_train.training.classifier import GoodsNet

_KEPT_SIDE_PX = 224
_MIN_CROP_SIDE_PX = 56
_CROP_MARGIN = 0.08
"""On each side, as a share of the box."""
_PHOTOS_PER_PRODUCT = 5
_LABELLED_SHARE = 0.5
_SPLITS_BY_TENTH = ("test",) * 2 + ("val",) + ("train",) * 7
_FREIBURG = {"juice": "drinks", "soda": "drinks", "water": "drinks", "chips": "puffed_food", "milk": None, "nuts": None}
"""Its other classes are unknown goods. None marks one that could be either, and is not used."""
_STATIONERY = "paper_notebook pen punchers ring_binder ruler scissors stapler tape_dispenser"
_ODDS = "back_pack bike_helmet desk_lamp headphones mobile_phone mouse mug phone speaker trash_can"
_OFFICE = dict.fromkeys(_STATIONERY.split(), "stationery") | dict.fromkeys(_ODDS.split(), "misc")
_PANTRY = {0: "drinks", 15: "drinks", 16: "puffed_food"} | dict.fromkeys((18, 19, 21), "facial_toiletries")
_PANTRY_UNSEEN = (1, 5, 6, 9, 10, 12, 14, 22)
_PANTRY_CLASSES_USED = 23


class GoodsPhoto(NamedTuple):
    split: str
    goods: str
    kind: str
    name: str
    pixels: Image


def write_photos(out: Path, photos: Iterator[GoodsPhoto]) -> None:
    for photo in progress(photos, "Gathering"):
        folder = out / photo.split / photo.goods / photo.kind
        folder.mkdir(parents=True, exist_ok=True)
        PilImage.fromarray(shrunk(photo.pixels, _KEPT_SIDE_PX)).save(folder / f"{photo.name}.jpg", quality=92)


def freiburg(folder: Path) -> Iterator[GoodsPhoto]:
    """It names no products, so photos that look alike to an ImageNet network count as one. Training gets crops too."""
    network = GoodsNet(1)
    network.load_imagenet()
    network.eval()
    for kind in sorted(path.name for path in (folder / "images").iterdir()):
        goods = _FREIBURG.get(kind, UNKNOWN)
        if not goods:
            continue
        paths = images_in(folder / "images" / kind)
        images = [read_image(path) for path in paths]
        groups = fclusterdata(_embed(network, images), len(paths) // _PHOTOS_PER_PRODUCT, "maxclust", method="ward")
        for path, image, group in zip(paths, images, groups, strict=True):
            split = _split(f"{kind} {group}")
            yield GoodsPhoto(split, goods, kind, path.stem, image)
            boxes = _voc_boxes(folder / "annotations" / kind / f"{path.stem}.xml")
            if split == "train":
                for number, crop in enumerate(_crops(image, boxes, most=1)):
                    yield GoodsPhoto(split, goods, kind, f"{path.stem}.{number}", crop)


def office(folder: Path) -> Iterator[GoodsPhoto]:
    """Each catalogue photo is of another product. The other two domains show the same few, and are only trained on."""
    for path in sorted(folder.glob("*/images/*/*.jpg")):
        domain = path.parts[-4]
        kind = path.parent.name
        if kind in _OFFICE:
            split = _split(f"{kind} {path.stem}") if domain == "amazon" else "train"
            yield GoodsPhoto(split, _OFFICE[kind], kind, f"{domain}_{path.stem}", read_image(path))


def pantry(folder: Path) -> Iterator[GoodsPhoto]:
    """Each class is one product, so it is either trained on or held out whole."""
    for photo in open_dataset(folder).photos:
        if len(set(photo.classes)) != 1:
            continue
        number = int(photo.classes[0])
        if number >= _PANTRY_CLASSES_USED:
            continue
        split = "test" if number in _PANTRY_UNSEEN else "train"
        image = photo.pixels()
        for crop in _crops(image, photo.boxes_in(image), most=1):
            yield GoodsPhoto(split, _PANTRY.get(number, UNKNOWN), f"pantry{number:02d}", photo.path.stem, crop)


def cartons(folder: Path) -> Iterator[GoodsPhoto]:
    """The data set's validation photos are the test split. The others are split into training and validation."""
    originals = {photo.original: photo for photo in open_dataset(folder).photos}
    for photo in originals.values():
        if photo.split == "val":
            split = "test"
        elif _split(photo.scene) == "val":
            split = "val"
        else:
            split = "train"
        image = photo.pixels()
        for number, crop in enumerate(_crops(image, photo.boxes_in(image), most=3)):
            yield GoodsPhoto(split, "carton", "photographed", f"{photo.path.stem}.{number}", crop)


def rendered(count: int) -> Iterator[GoodsPhoto]:
    """Three views each of `count` products of every class, and of as many things of none."""
    for number in range(count):
        rng = np.random.default_rng([6, number])
        room = scenes.random_room(rng)
        cameras = scenes.random_cameras(rng, 640, 512)
        items = _random_items(rng, f"PK{number:08d}")
        split = _split(f"rendered {number}")
        for view, camera in cameras.items():
            for index, item in enumerate(items):
                image, owner = scenes.photograph(rng, room, [item], _zoomed_on(camera, item.points), oversampling=1)
                if (owner == 0).any():
                    yield GoodsPhoto(split, item.goods, "rendered", f"{number:04d}_{index}.{view}", image)


def _random_items(rng: np.random.Generator, label_text: str) -> list[Item]:
    """A product of each class, some with a shipping label, then a snack box, an unknown box and a blob."""
    products = [random_product(rng, goods)[0] for goods in KINDS]
    snack_box = scenes.make_item(rng, replace(products[0].cuboid, height=0.07), "puffed_food")
    unknown_box = scenes.make_item(rng, products[0].cuboid, UNKNOWN)
    blobs = scenes.arrange(rng, "blob")
    for product in products:
        if rng.random() < _LABELLED_SHARE:
            label = shipping_label(label_text, 1, int(rng.integers(50, 90)))
            face = str(rng.choice(["top", "-y", "+y"]))
            label = shrunk(label, int(rng.integers(70, 120)))
            stick(rng, product.faces[face], label, margin_px=3)
    return [*products, snack_box, unknown_box, *blobs]


def _embed(network: GoodsNet, images: list[Image]) -> Array:
    small = torch.tensor(np.stack([cv2.resize(image, (128, 128), interpolation=cv2.INTER_AREA) for image in images]))
    with torch.no_grad():
        embeddings = [network(batch.permute(0, 3, 1, 2).float())[1] for batch in torch.split(small, 32)]
    return torch.cat(embeddings).numpy()


def _voc_boxes(path: Path) -> Array:
    boxes = [[float(side.text or 0) for side in box] for box in ElementTree.parse(path).iter("bndbox")]
    return np.reshape(boxes, (-1, 4))


def _zoomed_on(camera: Camera, points: Array) -> Camera:
    outline = camera.project(points)
    x, y = (outline.min(axis=0) - 5).astype(int).tolist()
    width, height = (np.ptp(outline, axis=0) + 10).astype(int).tolist()
    zoom = 150 / max(width, height)
    return camera.cropped(x, y, width, height).resized(round(zoom * width), round(zoom * height))


def _crops(image: Image, boxes: Array, most: int) -> Iterator[Image]:
    """Crops of the `most` largest boxes, without those that are too small."""
    sides = boxes[:, 2:] - boxes[:, :2]
    for index in np.argsort(-sides.prod(axis=1))[:most]:
        if sides[index].min() >= _MIN_CROP_SIDE_PX:
            margins = _CROP_MARGIN * np.concatenate([-sides[index], sides[index]])
            x0, y0, x1, y1 = (boxes[index] + margins).clip(0).astype(int)
            yield image[y0:y1, x0:x1]


def _split(product: str) -> str:
    return _SPLITS_BY_TENTH[zlib.crc32(product.encode()) % len(_SPLITS_BY_TENTH)]
