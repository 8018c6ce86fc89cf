"""Finds and reads image files."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image as PilImage
from PIL import ImageOps, UnidentifiedImageError

from pickcell.arrays import Image
from pickcell.errors import BadInputError

SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"})
MAX_MEGAPIXELS = 64
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM")


def image_paths(paths: Iterable[Path]) -> list[Path]:
    """The paths, with each folder replaced by the images in it. A folder without any stays, to be reported."""
    return [found for path in paths for found in (images_in(path) if path.is_dir() else []) or [path]]


def images_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in SUFFIXES)


def read_image(path: Path) -> Image:
    return decode_image(path, str(path))


def decode_image(source: Path | BinaryIO, path: str) -> Image:
    """Any grey, colour or 16-bit image as RGB bytes, turned as its EXIF data says. `path` names it in errors."""
    too_large = BadInputError(f"{path}: the image has more than {MAX_MEGAPIXELS} megapixels")
    try:
        with warnings.catch_warnings(action="ignore"), PilImage.open(source, formats=_FORMATS) as file:
            if file.width * file.height > MAX_MEGAPIXELS * 10**6:
                raise too_large
            return _as_rgb(ImageOps.exif_transpose(file))
    except PilImage.DecompressionBombError:
        raise too_large from None
    except IsADirectoryError:
        raise BadInputError(f"{path}: the folder holds no images") from None
    except UnidentifiedImageError:
        raise BadInputError(f"{path}: not a JPEG, PNG, BMP, TIFF, WebP or PNM image") from None
    except (OSError, SyntaxError, ValueError) as error:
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


def _as_rgb(image: PilImage.Image) -> Image:
    if image.mode.startswith("I"):
        # Cameras put 10, 12 or 16 bits into these, and Pillow's own conversion clips them at 255.
        deep = np.asarray(image)
        image = PilImage.fromarray((deep >> max(0, int(deep.max()).bit_length() - 8)).astype(np.uint8))
    if image.has_transparency_data:
        image = PilImage.alpha_composite(PilImage.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))
