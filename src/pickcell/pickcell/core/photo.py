"""A frame as it is stored."""

import io
from dataclasses import dataclass

import cv2

from pickcell.core.arrays import Image
from pickcell.core.images import decode_image


@dataclass(frozen=True)
class Photo:
    """A frame as it is stored."""

    format: str
    data: bytes

    @classmethod
    def of(cls, image: Image, kind: str) -> "Photo":
        quality = [cv2.IMWRITE_JPEG_QUALITY, 95] if kind == "jpg" else []
        return cls(kind, cv2.imencode(f".{kind}", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), quality)[1].tobytes())

    def pixels(self) -> Image:
        return decode_image(io.BytesIO(self.data), "a stored frame")
