"""A site's own goods: a folder of photos, as `GOODS/PRODUCT/*.png`, against which the classifier compares an item.

The photos are what is kept. Their embeddings are only a cache, so the folder works with any later model.
"""

import hashlib
import re
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image as PilImage

from pickcell.core.arrays import Array, Image
from pickcell.core.errors import BadInputError, ConfigError
from pickcell.core.images import images_in, read_image, shrunk

MOST_PHOTOS = 200
"""Of one product."""
_STORED_SIDE_PX = 320


def plain_name(option: str, text: str) -> str:
    name = re.sub(r"[\s-]+", "_", text.strip().lower())
    if not re.fullmatch(r"\w{1,64}", name):
        raise ConfigError(f"{option}: a name has up to 64 letters, digits, spaces and hyphens, unlike '{text}'")
    return name


def add_photos(product: Path, photos: Iterable[Image]) -> None:
    """A photo is named by its pixels, so adding it twice changes nothing."""
    named = {}
    for photo in photos:
        small = shrunk(photo, _STORED_SIDE_PX)
        digest = hashlib.sha256(small.tobytes()).hexdigest()[:12]
        named[f"{digest}.png"] = small
    if len(named.keys() | {path.name for path in images_in(product)}) > MOST_PHOTOS:
        raise ConfigError(f"{product}: a product may have up to {MOST_PHOTOS} photos")
    try:
        product.mkdir(parents=True, exist_ok=True)
        partial = product / ".partial"
        for name, pixels in named.items():
            PilImage.fromarray(pixels).save(partial, "PNG")
            partial.replace(product / name)
    except OSError as error:
        raise ConfigError(f"{product}: {error.strerror}") from None


def looks_of(product: Path, look: Callable[[Image], Array], model: str) -> Array:
    """The product's embeddings: a row for each photo in each quarter turn. `look` embeds one photo."""
    paths = images_in(product)
    cache = product / ".looks.npz"
    key = repr((model, [(path.name, path.stat().st_size) for path in paths]))
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(cache) as stored:
        if stored["key"] == key:
            return np.asarray(stored["looks"])
    try:
        photos = map(read_image, paths)
        embeddings = np.array([look(np.rot90(photo, turns)) for photo in photos for turns in range(4)])
    except BadInputError as error:
        raise ConfigError(error.reason) from None
    with suppress(OSError):
        np.savez(cache, key=key, looks=embeddings)
    return embeddings
