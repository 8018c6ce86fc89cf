"""Turns a camera's frames into RGB: with cv_bridge where that is installed, and otherwise with OpenCV."""

import array
import io
from importlib.util import find_spec
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image as PilImage
from sensor_msgs.msg import CompressedImage, Image

from pickcell.core.arrays import Array
from pickcell.core.camera import Camera
from pickcell.core.errors import BadInputError
from pickcell.core.images import decode_image, to_8_bits
from pickcell_nodes import convert


class _Encoding(NamedTuple):
    channels: int
    to_rgb: int | None
    """OpenCV's conversion code, or None if the pixels are RGB already."""


# OpenCV names a Bayer pattern by its second row, ROS by its first.
_8_BIT = {
    "rgb8": _Encoding(3, None),
    "bgr8": _Encoding(3, cv2.COLOR_BGR2RGB),
    "rgba8": _Encoding(4, cv2.COLOR_RGBA2RGB),
    "bgra8": _Encoding(4, cv2.COLOR_BGRA2RGB),
    "mono8": _Encoding(1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb8": _Encoding(1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": _Encoding(1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": _Encoding(1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": _Encoding(1, cv2.COLOR_BayerGB2RGB),
}
_16_BIT = {name.replace("8", "16"): name for name in _8_BIT}
"""Each 16-bit encoding, and what it is once reduced to 8 bits."""
_YUV_TO_RGB = {
    "yuv422": cv2.COLOR_YUV2RGB_UYVY,
    "uyvy": cv2.COLOR_YUV2RGB_UYVY,
    "yuv422_yuy2": cv2.COLOR_YUV2RGB_YUY2,
    "yuyv": cv2.COLOR_YUV2RGB_YUY2,
}
_SEMI_PLANAR_ROWS = {"nv12": 1.5, "nv21": 1.5, "nv24": 3}
"""A plane of luma, and then one of chroma: so many rows of data for each row of pixels."""
_BYTES_PER_PIXEL = {
    **dict.fromkeys(_SEMI_PLANAR_ROWS, 1),
    **{name: encoding.channels for name, encoding in _8_BIT.items()},
    **dict.fromkeys(_YUV_TO_RGB, 2),
    **{name: 2 * _8_BIT[reduced].channels for name, reduced in _16_BIT.items()},
}
HAS_CV_BRIDGE = bool(find_spec("cv_bridge"))


def objection(frame: Image | CompressedImage, view: str, camera: Camera) -> str | None:
    """Why the frame cannot be used, or None if it can. No pixels are decoded."""
    if isinstance(frame, CompressedImage):
        try:
            width, height = PilImage.open(io.BytesIO(frame.data), formats=("JPEG", "PNG")).size
        except (OSError, SyntaxError, ValueError, PilImage.DecompressionBombError):
            return f"the {view} frame is neither a JPEG nor a PNG image"
    else:
        if problem := _malformed(frame, view):
            return problem
        width, height = frame.width, frame.height
    if (width, height) != (camera.width, camera.height):
        calibrated = f"the {view} camera is calibrated for {camera.width}x{camera.height}"
        return f"the {view} frame: the image is {width}x{height}, but {calibrated}"
    return None


def uncompressed(frame: Image | CompressedImage, view: str) -> Image:
    if isinstance(frame, Image):
        return frame
    pixels = decode_image(io.BytesIO(frame.data), f"the {view} frame")
    encoding, _, _ = frame.format.partition(";")
    if not encoding.startswith("bayer"):
        return convert.image_message(pixels)
    # image_transport compresses a Bayer mosaic as a grey image, and names its pattern first in `format`.
    mosaic = convert.image_message(pixels[..., 0])
    mosaic.encoding = _16_BIT.get(encoding, encoding)
    return mosaic


def rgb_pixels(image: Image, view: str, *, bridge: bool = HAS_CV_BRIDGE) -> Array:
    if problem := _malformed(image, view):
        raise BadInputError(problem)
    encoding = image.encoding
    if encoding in _SEMI_PLANAR_ROWS:
        return _from_semi_planar(image)
    pixel_bytes = _BYTES_PER_PIXEL[encoding]
    padded_rows = np.frombuffer(image.data, np.uint8).reshape(image.height, image.step)
    rows = np.ascontiguousarray(padded_rows[:, : image.width * pixel_bytes])
    pixels = rows.reshape(image.height, image.width, pixel_bytes)
    if encoding in _YUV_TO_RGB:
        return cv2.cvtColor(pixels, _YUV_TO_RGB[encoding])
    if encoding in _16_BIT:
        encoding = _16_BIT[encoding]
        samples = pixels.view(">u2" if image.is_bigendian else "<u2")
        if _8_BIT[encoding].channels == 1:
            samples = samples[..., 0]
        pixels = to_8_bits(samples)
    conversion = _8_BIT[encoding].to_rgb
    if not bridge:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    from cv_bridge import CvBridge

    # cv_bridge misreads rows whose padding is not a whole number of pixels.
    if pixels.size != len(image.data):
        data = array.array("B", pixels.tobytes())
        image = Image(height=image.height, width=image.width, encoding=encoding, step=pixels[0].size, data=data)
    return CvBridge().imgmsg_to_cv2(image, "rgb8")


def _from_semi_planar(image: Image) -> Array:
    rows = np.frombuffer(image.data, np.uint8).reshape(_data_rows(image), -1)
    if image.encoding != "nv24":
        conversion = cv2.COLOR_YUV2RGB_NV12 if image.encoding == "nv12" else cv2.COLOR_YUV2RGB_NV21
        return cv2.cvtColor(np.ascontiguousarray(rows[:, : image.width]), conversion)
    luma = rows[: image.height, : image.width]
    chroma = rows[image.height :].reshape(image.height, -1)[:, : 2 * image.width]
    # OpenCV has no NV24, so each pixel is doubled into a YUYV pair.
    pairs = np.dstack([luma, chroma[:, ::2], luma, chroma[:, 1::2]]).reshape(image.height, -1, 2)
    return np.ascontiguousarray(cv2.cvtColor(pairs, cv2.COLOR_YUV2RGB_YUY2)[:, ::2])


def _data_rows(image: Image) -> int:
    return int(image.height * _SEMI_PLANAR_ROWS.get(image.encoding, 1))


def _malformed(image: Image, view: str) -> str | None:
    encoded = f"the {view} frame is encoded as '{image.encoding}'"
    if image.encoding not in _BYTES_PER_PIXEL:
        return f"{encoded}; use {', '.join(_BYTES_PER_PIXEL)}"
    if image.encoding in _YUV_TO_RGB and image.width % 2:
        return f"{encoded}, which needs an even width"
    if image.encoding in ("nv12", "nv21") and (image.width % 2 or image.height % 2):
        return f"{encoded}, which needs an even width and height"
    if not _fills_its_rows(image):
        return f"the {view} frame's {len(image.data)} bytes do not make {image.width}x{image.height}"
    return None


def _fills_its_rows(image: Image) -> bool:
    if image.width == 0 or image.height == 0:
        return False
    rows = _data_rows(image)
    row_bytes, rest = divmod(len(image.data), rows)
    # The step of a semi-planar frame is that of its luma plane, or else its size divided by its height.
    suits_step = len(image.data) in (rows * image.step, image.height * image.step)
    return suits_step and not rest and row_bytes >= image.width * _BYTES_PER_PIXEL[image.encoding]
