"""Reads and writes a site's own products.

The photos and sizes are what is kept. Their embeddings are only a cache, so the folder works with any later model.
"""

import hashlib
import re
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml
from PIL import Image as PilImage

from pickcell.config.enrolled import SIZES_FILE, Size, goods_of, sizes_of
from pickcell.core.arrays import Array, Image
from pickcell.core.errors import BadInputError, ConfigError
from pickcell.core.goods import PARCELS
from pickcell.core.images import images_in, read_image, shrunk
from pickcell.perception.goods.large_model import LargeModel
from pickcell.perception.goods.siglip.files import VERSION

MOST_PHOTOS = 200
"""Of one product."""
STORED_SIDE_PX = 320
_CACHE_FILE = ".looks.npz"
_PARCEL_CHANCE = 0.6
"""From this chance by the classes' words, a product looks like a parcel."""


@dataclass(frozen=True, eq=False)
class Product:
    folder: Path
    looks: dict[str, Array]
    """Each photo's embedding, by its file's name."""
    sizes: list[Size]

    @property
    def goods(self) -> str:
        return goods_of(self.folder)

    @property
    def embeddings(self) -> Array:
        return np.array(list(self.looks.values()))

    def looks_like_a_parcel(self, model: LargeModel) -> bool:
        chances = model.chances(self.embeddings)
        return sum(chances[parcel] for parcel in PARCELS) >= _PARCEL_CHANCE

    def has_size(self, size: Size | None) -> bool | None:
        """None if either size is not known."""
        return any(map(size.agrees_with, self.sizes)) if size and self.sizes else None


def plain_name(option: str, text: str) -> str:
    name = re.sub(r"[\s-]+", "_", text.strip().lower())
    if not re.fullmatch(r"\w{1,64}", name):
        raise ConfigError(f"{option}: a name has up to 64 letters, digits, spaces and hyphens, unlike '{text}'")
    return name


def stored_form(photos: Iterable[Image]) -> dict[str, Image]:
    """By file name. A photo is named by its pixels, so adding it twice changes nothing."""
    small = (shrunk(photo, STORED_SIDE_PX) for photo in photos)
    return {f"{hashlib.sha256(photo.tobytes()).hexdigest()[:12]}.png": photo for photo in small}


def load_product(folder: Path, model: LargeModel) -> Product:
    cached = _cached_looks(folder)
    keys = {path: _cache_key(path) for path in images_in(folder)}
    looks = {}
    try:
        for path, key in keys.items():
            looks[path.name] = cached[key] if key in cached else model.embed(read_image(path))
    except BadInputError as error:
        raise ConfigError(error.reason) from None
    product = Product(folder, looks, sizes_of(folder))
    if cached.keys() != set(keys.values()):
        _cache_looks(product)
    return product


def save_product(product: Product, new_photos: dict[str, Image]) -> None:
    """The sizes go first, so that an interrupted call leaves no product that is known by less than it should be."""
    partial = product.folder / ".partial"
    try:
        product.folder.mkdir(parents=True, exist_ok=True)
        if product.sizes:
            sizes = [size.model_dump(mode="json") for size in product.sizes]
            partial.write_text(yaml.safe_dump({"sizes": sizes}, default_flow_style=None, sort_keys=False))
            partial.replace(product.folder / SIZES_FILE)
        for name, pixels in new_photos.items():
            PilImage.fromarray(pixels).save(partial, "PNG")
            partial.replace(product.folder / name)
    except OSError as error:
        raise ConfigError(f"{product.folder}: {error.strerror}") from None
    _cache_looks(product)


def _cache_key(photo: Path) -> str:
    return f"{photo.name} {photo.stat().st_size}"


def _cached_looks(folder: Path) -> dict[str, Array]:
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(folder / _CACHE_FILE) as cache:
        if cache["model"] == VERSION:
            return dict(zip(cache["photos"].tolist(), cache["embeddings"], strict=True))
    return {}


def _cache_looks(product: Product) -> None:
    with suppress(OSError):
        photos = [_cache_key(product.folder / name) for name in product.looks]
        np.savez(product.folder / _CACHE_FILE, model=VERSION, photos=photos, embeddings=product.embeddings)
