"""A frame as it is stored."""

import io
from dataclasses import dataclass

import cv2

from pickcell.core.arrays import Image
from pickcell.core.images import decode_image

_JPEG_QUALITY = 95


@dataclass(frozen=True)
class Photo:
    format: str
    """`jpg` or `png`."""
    data: bytes

    @classmethod
    def of(cls, image: Image, kind: str) -> "Photo":
        options = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY] if kind == "jpg" else []
        _, encoded = cv2.imencode(f".{kind}", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)
        return cls(kind, encoded.tobytes())

    def pixels(self) -> Image:
        return decode_image(io.BytesIO(self.data), "a stored frame")
