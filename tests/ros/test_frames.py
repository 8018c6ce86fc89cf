"""cv_bridge and the portable conversion, against frames that are made byte by byte."""

import io

import numpy as np
import pytest
from PIL import Image as PilImage
from sensor_msgs.msg import CompressedImage, Image

from pickcell.core.camera import Camera
from pickcell.core.errors import BadInputError
from pickcell_nodes import frames

COLOUR = np.array([200, 120, 40], np.uint8)
CAMERA = Camera(8, 6, np.eye(3), np.zeros(3), np.eye(3))
PICTURE = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
BLOCKS = PICTURE[:3, :4].repeat(2, 0).repeat(2, 1)
"""Subsampling its chroma loses nothing."""


@pytest.fixture(params=["portable", "cv_bridge"])
def convert(request):
    if request.param == "cv_bridge":
        pytest.importorskip("cv_bridge")
    return lambda frame: frames.rgb_pixels(frame, "top", bridge=request.param == "cv_bridge")


def message(pixels, encoding, padding=0):
    rows = [row.tobytes() + padding * b"\xff" for row in pixels]
    big = int(pixels.dtype.byteorder == ">")
    return Image(width=8, height=6, encoding=encoding, step=len(rows[0]), is_bigendian=big, data=b"".join(rows))


def mosaic(pattern):
    """ROS spells out the top left two by two pixels, row by row."""
    return np.tile(COLOUR[["rgb".index(letter) for letter in pattern]].reshape(2, 2), (3, 4))


@pytest.mark.parametrize("padding", [0, 1, 4])
@pytest.mark.parametrize(
    ("encoding", "channels"),
    [("rgb8", [0, 1, 2]), ("bgr8", [2, 1, 0]), ("rgba8", [0, 1, 2, 0]), ("bgra8", [2, 1, 0, 0])],
)
def test_colour_frames_become_rgb(convert, encoding, channels, padding):
    np.testing.assert_array_equal(convert(message(PICTURE[..., channels], encoding, padding)), PICTURE)


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(("kind", "bits"), [("u1", 8), ("<u2", 16), (">u2", 16), ("<u2", 12), (">u2", 10)])
def test_grey_frames_keep_their_brightness_in_either_byte_order(convert, kind, bits, padding):
    frame = message((PICTURE[..., 0].astype(int) << bits - 8).astype(kind), "mono8" if bits == 8 else "mono16", padding)
    np.testing.assert_array_equal(convert(frame), PICTURE[..., [0, 0, 0]])


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_each_bayer_pattern_gives_the_true_colour(convert, pattern, padding):
    assert (convert(message(mosaic(pattern), f"bayer_{pattern}8", padding)) == COLOUR).all()


@pytest.mark.parametrize(("kind", "bits"), [("<u2", 10), (">u2", 12), ("<u2", 16)])
@pytest.mark.parametrize("encoding", ["bayer_rggb16", "bayer_gbrg16", "rgb16", "bgr16"])
def test_deep_colour_frames_keep_their_colour_despite_a_hot_pixel(convert, encoding, kind, bits):
    plain = np.tile(COLOUR[:: -1 if encoding == "bgr16" else 1], (6, 8, 1))
    deep = (mosaic(encoding[6:10]) if "bayer" in encoding else plain).astype(int) << bits - 8
    deep[0, 0] = 65535
    assert (convert(message(deep.astype(kind), encoding, padding=3))[2:] == COLOUR).all()


def yuv_planes(picture):
    """ITU-R BT.601, in its limited range."""
    weights = np.array([(65.481, 128.553, 24.966), (-37.797, -74.203, 112), (112, -93.786, -18.214)])
    planes = np.rint(picture / 255 @ weights.T + (16, 128, 128)).astype(np.uint8)
    return dict(zip("yuv", np.moveaxis(planes, -1, 0), strict=True))


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    ("encoding", "order"), [("yuv422", "uyvy"), ("uyvy", "uyvy"), ("yuv422_yuy2", "yuyv"), ("yuyv", "yuyv")]
)
def test_packed_yuv_frames_become_rgb(convert, encoding, order, padding):
    planes = yuv_planes(BLOCKS)
    pairs = np.dstack([planes[part][:, index // 2 :: 2] for index, part in enumerate(order)])
    assert np.abs(convert(message(pairs, encoding, padding)) - BLOCKS.astype(int)).max() <= 2


@pytest.mark.parametrize("step_counts_chroma", [False, True])
@pytest.mark.parametrize("padding", [0, 4])
@pytest.mark.parametrize(("encoding", "order", "share"), [("nv12", "uv", 2), ("nv21", "vu", 2), ("nv24", "uv", 1)])
def test_semi_planar_frames_become_rgb(convert, encoding, order, share, padding, step_counts_chroma):
    picture = BLOCKS if share == 2 else PICTURE
    planes = yuv_planes(picture)
    chroma = np.dstack([planes[part][::share, ::share] for part in order])
    frame = message(planes["y"], encoding, padding)
    frame.data.extend(message(chroma, encoding, padding * 2 // share).data)
    if step_counts_chroma:
        frame.step = len(frame.data) // frame.height
    assert frames.objection(frame, "top", CAMERA) is None
    assert np.abs(convert(frame) - picture.astype(int)).max() <= 2


@pytest.mark.parametrize(
    ("encoding", "width", "height", "size", "cause"),
    [("nv21", 8, 6, 48, "48 bytes"), ("nv21", 8, 5, 60, "even width and height"), ("yuyv", 7, 6, 84, "even width")],
)
def test_a_yuv_frame_that_lacks_chroma_is_bad_input(encoding, width, height, size, cause):
    with pytest.raises(BadInputError, match=cause):
        frames.rgb_pixels(Image(width=width, height=height, step=width, encoding=encoding, data=bytes(size)), "top")


@pytest.mark.parametrize(
    ("pixels", "kind", "label"),
    [
        (np.tile(COLOUR, (6, 8, 1)), "JPEG", "bgr8; jpeg compressed bgr8"),
        (np.tile(COLOUR, (6, 8, 1)), "PNG", "png"),
        (mosaic("grbg"), "PNG", "bayer_grbg8; png compressed "),
        (mosaic("bggr").astype(np.uint16) << 4, "PNG", "bayer_bggr16; png compressed "),
    ],
)
def test_compressed_frames_become_rgb(convert, pixels, kind, label):
    PilImage.fromarray(pixels).save(file := io.BytesIO(), kind)
    assert frames.objection(frame := CompressedImage(format=label, data=file.getvalue()), "top", CAMERA) is None
    assert np.abs(convert(frames.uncompressed(frame, "top")) - COLOUR.astype(int)).max() <= 2


@pytest.mark.parametrize(("encoding", "cause"), [("32FC1", "encoded as '32FC1'"), ("rgb8", "5 bytes")])
def test_an_unusable_frame_is_bad_input(convert, encoding, cause):
    with pytest.raises(BadInputError, match=f"the top frame.*{cause}"):
        convert(Image(width=2, height=2, step=6, encoding=encoding, data=bytes(5)))


def test_a_frame_of_another_size_is_refused_before_it_is_decoded():
    PilImage.new("1", (9000, 9000)).save(file := io.BytesIO(), "PNG")
    assert "9000x9000" in frames.objection(CompressedImage(data=file.getvalue()), "top", CAMERA)
    assert "neither" in frames.objection(CompressedImage(data=b"words"), "top", CAMERA)
