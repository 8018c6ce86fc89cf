"""Turns a camera's frames into RGB: with cv_bridge where that is installed, and otherwise with OpenCV."""

import array
import io
from importlib.util import find_spec

import cv2
import numpy as np
from PIL import Image as PilImage
from sensor_msgs.msg import CompressedImage, Image

from pickcell.core.arrays import Array
from pickcell.core.camera import Camera
from pickcell.core.errors import BadInputError
from pickcell.core.images import decode_image, to_8_bits
from pickcell_nodes import convert

# Each encoding's bytes a pixel, and its conversion. OpenCV names a Bayer pattern by its second row, ROS by its first.
_ENCODINGS = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2RGB),
}
_DEEP = {name.replace("8", "16"): name for name in _ENCODINGS}
"""Each 16-bit encoding, and what it is once reduced to 8 bits."""
_YUV = dict.fromkeys(("yuv422", "uyvy"), cv2.COLOR_YUV2RGB_UYVY)
_YUV |= dict.fromkeys(("yuv422_yuy2", "yuyv"), cv2.COLOR_YUV2RGB_YUY2)
_BYTES_A_PIXEL = {name: depth for name, (depth, _) in _ENCODINGS.items()} | dict.fromkeys(_YUV, 2)
_BYTES_A_PIXEL |= {deep: 2 * _BYTES_A_PIXEL[plain] for deep, plain in _DEEP.items()}
HAS_CV_BRIDGE = bool(find_spec("cv_bridge"))


def objection(frame: Image | CompressedImage, view: str, camera: Camera) -> str | None:
    """Why the frame cannot be used. It reads no pixels."""
    if isinstance(frame, CompressedImage):
        try:
            width, height = PilImage.open(io.BytesIO(frame.data), formats=("JPEG", "PNG")).size
        except (OSError, SyntaxError, ValueError, PilImage.DecompressionBombError):
            return f"the {view} frame is neither a JPEG nor a PNG image"
    elif problem := _malformed(frame, view):
        return problem
    else:
        width, height = frame.width, frame.height
    if (width, height) != (camera.width, camera.height):
        calibrated = f"the {view} camera is calibrated for {camera.width}x{camera.height}"
        return f"the {view} frame: the image is {width}x{height}, but {calibrated}"
    return None


def uncompressed(frame: Image | CompressedImage, view: str) -> Image:
    if isinstance(frame, Image):
        return frame
    pixels = decode_image(io.BytesIO(frame.data), f"the {view} frame")
    # image_transport compresses a mosaic as a grey image, and names its pattern first.
    mosaic = (encoding := frame.format.partition(";")[0]).startswith("bayer")
    image = convert.image_message(pixels[..., 0] if mosaic else pixels)
    image.encoding = _DEEP.get(encoding, encoding) if mosaic else image.encoding
    return image


def rgb_pixels(image: Image, view: str, *, bridge: bool = HAS_CV_BRIDGE) -> Array:
    if problem := _malformed(image, view):
        raise BadInputError(problem)
    depth = _BYTES_A_PIXEL[image.encoding]
    rows = np.frombuffer(image.data, np.uint8).reshape(image.height, image.step)[:, : image.width * depth]
    pixels, encoding = np.ascontiguousarray(rows).reshape(image.height, image.width, depth), image.encoding
    if encoding in _YUV:
        return cv2.cvtColor(pixels, _YUV[encoding])
    if encoding in _DEEP:
        deep = pixels.view(">u2" if image.is_bigendian else "<u2")
        pixels, encoding = to_8_bits(deep[..., 0] if deep.shape[2] == 1 else deep), _DEEP[encoding]
    _, conversion = _ENCODINGS[encoding]
    if not bridge:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    from cv_bridge import CvBridge

    # cv_bridge misreads rows whose padding is not a whole number of pixels.
    if pixels.size != len(image.data):
        data = array.array("B", pixels.tobytes())
        image = Image(height=image.height, width=image.width, encoding=encoding, step=pixels[0].size, data=data)
    return CvBridge().imgmsg_to_cv2(image, "rgb8")


def _malformed(image: Image, view: str) -> str | None:
    if image.encoding not in _BYTES_A_PIXEL:
        return f"the {view} frame is encoded as '{image.encoding}'; use {', '.join(_BYTES_A_PIXEL)}"
    fits = len(image.data) == image.height * image.step and image.step >= image.width * _BYTES_A_PIXEL[image.encoding]
    if not fits or not image.width * image.height:
        return f"the {view} frame's {len(image.data)} bytes do not make {image.width}x{image.height}"
    if image.encoding in _YUV and image.width % 2:
        return f"the {view} frame is encoded as '{image.encoding}', which needs an even width"
    return None
