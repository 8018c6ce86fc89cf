"""Finds and reads image files."""

import logging
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image as PilImage
from PIL import ImageFile, ImageOps, TiffImagePlugin, UnidentifiedImageError

from pickcell.core.arrays import Array, Image
from pickcell.core.errors import BadInputError

_FORMATS = {
    "JPEG": ".jpg .jpeg .jpe .jfif .mpo",
    "PNG": ".png",
    "BMP": ".bmp",
    "TIFF": ".tif .tiff",
    "WEBP": ".webp",
    "PPM": ".ppm .pgm .pbm .pnm",
    "AVIF": ".avif",
    "GIF": ".gif",
}
_UNREAD = ".heic .heif .hif .jxl .jp2 .j2k .tga .exr .hdr .psd .ico .pcx .qoi"
_RAW = ".raw .dng .cr2 .cr3 .nef .arw .orf .raf .rw2 .pef .srw"
"""Many of these are TIFF files, of which Pillow would read only the thumbnail."""
_OTHER_SUFFIXES = frozenset(f"{_UNREAD} {_RAW}".split())
SUFFIXES = frozenset(" ".join(_FORMATS.values()).split()) | _OTHER_SUFFIXES
"""Of every kind of photo, so that one in a format that cannot be read is reported."""
MAX_MEGAPIXELS = 64
_HOT_SHARE, _FEWEST_HOT = 0.001, 12
"""So many of a sensor's pixels may be hot. Demosaicing spreads each over up to nine."""
_SMALLEST_HIGHLIGHT_PX = 4
"""A bright square with this side is part of the scene."""
_log = logging.getLogger(__name__)


def image_paths(paths: Iterable[Path]) -> list[Path]:
    """The paths, with each folder replaced by the images in it. A folder without any stays, to be reported."""
    found = []
    for path in paths:
        found += (images_in(path) if path.is_dir() else []) or [path]
        warn_of_subfolders(path)
    return found


def warn_of_subfolders(folder: Path) -> None:
    holding = [
        inner.name
        for inner in sorted(folder.glob("[!.]*/"))
        if any(path.suffix.lower() in SUFFIXES for path in inner.glob("[!.]*"))
    ]
    if holding:
        _log.warning("%s: the photos in its subfolders are left out: %s", folder, ", ".join(map(repr, holding)))


def images_in(folder: Path) -> list[Path]:
    """Known by their suffix or their content. A photo that is there both as raw and as JPEG counts once."""
    photos = [path for path in folder.glob("[!.]*") if path.suffix.lower() in SUFFIXES or _holds_image(path)]
    readable = {path.stem for path in photos if path.suffix.lower() not in _OTHER_SUFFIXES}
    return sorted(path for path in photos if path.suffix.lower() not in _OTHER_SUFFIXES or path.stem not in readable)


def _holds_image(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with warnings.catch_warnings(action="ignore"), PilImage.open(path, formats=list(_FORMATS)):
            return True
    except PilImage.DecompressionBombError:
        return True
    except (OSError, SyntaxError, ValueError):
        return False


def read_image(path: Path) -> Image:
    if path.suffix.lower() in _RAW.split():
        raise BadInputError(f"{path}: a camera's raw file cannot be read: export it as JPEG, PNG or TIFF")
    return decode_image(path, str(path))


def decode_image(source: Path | BinaryIO, path: str) -> Image:
    """Any grey, colour or 16-bit image as RGB bytes, turned as its EXIF data says. `path` names it in errors."""
    too_large = BadInputError(f"{path}: the image has more than {MAX_MEGAPIXELS} megapixels")
    try:
        with warnings.catch_warnings(action="ignore"), PilImage.open(source, formats=list(_FORMATS)) as file:
            if file.width * file.height > MAX_MEGAPIXELS * 10**6:
                raise too_large
            deep = _deep_colours(source) if _is_deep_colour(file) else None
            return _as_rgb(ImageOps.exif_transpose(file), deep)
    except PilImage.DecompressionBombError:
        raise too_large from None
    except IsADirectoryError:
        raise BadInputError(f"{path}: the folder holds no images") from None
    except UnidentifiedImageError:
        raise BadInputError(f"{path}: not a JPEG, PNG, BMP, TIFF, WebP, PNM, AVIF or GIF image") from None
    except (OSError, SyntaxError, ValueError, RuntimeError) as error:
        raise BadInputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def shrunk(image: Image, longest: int) -> Image:
    """The image, made smaller if its longer side is over `longest` pixels."""
    size = size_within(image, longest)
    return image if size == image.shape[1::-1] else cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def size_within(image: Image, longest: int) -> tuple[int, int]:
    scale = min(1, longest / max(image.shape[:2]))
    return max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))


def reduced(image: Image, size: tuple[int, int]) -> Image:
    """As sharp as OpenCV's averaging to this width and height, and several times as fast."""
    while all(side % 2 == 0 and side >= 2 * wanted for side, wanted in zip(image.shape[1::-1], size, strict=True)):
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if size == image.shape[1::-1]:
        return image
    # The blur makes up what interpolating lacks of the variance of a mean over the larger pixel.
    variance = (max(image.shape[1] / size[0], image.shape[0] / size[1], 1) ** 2 - 1) / 12
    if variance > 0.6:
        return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    blur = np.array([variance / 2, 1 - variance, variance / 2], np.float32)
    return cv2.resize(cv2.sepFilter2D(image, -1, blur, blur), size)


def to_8_bits(deep: Array) -> Image:
    """Cameras put 10, 12 or 16 bits into 16-bit pixels. The brightest tell how many, unless they are hot pixels."""
    pixels = deep.shape[0] * deep.shape[1]
    most_hot = min(max(_FEWEST_HOT, _HOT_SHARE * pixels), pixels / 10)
    square = np.ones((_SMALLEST_HIGHLIGHT_PX,) * 2, np.uint8)
    peaks = deep if deep.ndim == 2 else np.maximum(np.maximum(deep[..., 0], deep[..., 1]), deep[..., 2])
    bits = most_bits = int(peaks.max()).bit_length()
    while bits > 8:
        bright = (peaks >= 1 << bits - 1).view(np.uint8)
        if np.count_nonzero(bright) > most_hot or cv2.erode(bright, square, borderValue=(0,)).any():
            break
        bits -= 1
    if bits < most_bits:
        deep = np.minimum(deep, (1 << bits) - 1)
    return (deep >> max(0, bits - 8)).astype(np.uint8)


def _is_deep_colour(file: ImageFile.ImageFile) -> bool:
    """Pillow keeps only the high byte of these, which for 10 bits is nearly black."""
    if file.mode not in ("RGB", "RGBA"):
        return False
    if isinstance(file, TiffImagePlugin.TiffImageFile):
        return bool(np.max(file.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, 1)) > 8)
    layout = file.tile[0].args if file.tile else None
    if file.format == "PPM":
        return isinstance(layout, tuple) and layout[-1] > 255
    return file.format == "PNG" and str(layout).endswith(";16B")


def _deep_colours(source: Path | BinaryIO) -> Image:
    """Upright, as OpenCV applies the EXIF rotation."""
    if not isinstance(source, Path):
        source.seek(0)
    data = source.read_bytes() if isinstance(source, Path) else source.read()
    deep = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if deep is None:
        raise ValueError("its 16-bit colours cannot be decoded")
    return cv2.cvtColor(to_8_bits(deep), cv2.COLOR_BGR2RGB)


def _as_rgb(image: PilImage.Image, deep_colours: Image | None) -> Image:
    if deep_colours is not None:
        alpha = image.split()[3:]
        image = PilImage.fromarray(np.dstack([deep_colours, *map(np.asarray, alpha)]))
    elif image.mode.startswith("I"):
        image = PilImage.fromarray(to_8_bits(np.asarray(image)))
    elif image.mode == "F":
        # Floating-point pixels run from 0 to 1, or are a sensor's counts.
        values = np.nan_to_num(np.asarray(image)).clip(0, 2**16 - 1)
        scale = 255 if np.quantile(values, 1 - _HOT_SHARE) <= 1 else 1
        image = PilImage.fromarray(to_8_bits(np.rint(scale * values).astype(np.int32)))
    if image.has_transparency_data:
        image = PilImage.alpha_composite(PilImage.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))
