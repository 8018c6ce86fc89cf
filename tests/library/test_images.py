import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pickcell.errors import BadInputError
from pickcell.images import image_paths, read_image, reduced

GREY = np.tile(np.arange(256, dtype=np.uint8), (40, 1))


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("grey.png", Image.fromarray(GREY)),
        ("alpha.png", Image.fromarray(GREY).convert("RGBA")),
        ("sixteen.png", Image.fromarray(GREY.astype(np.uint16) * 257)),
        ("twelve.tif", Image.fromarray(GREY.astype(np.uint16) * 16)),
        ("größe 1.BMP", Image.fromarray(GREY).convert("RGB")),
    ],
)
def test_every_kind_of_file_gives_the_same_pixels(tmp_path, name, image):
    image.save(tmp_path / name)
    (path,) = image_paths([tmp_path])
    np.testing.assert_array_equal(read_image(path), np.dstack([GREY] * 3))


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(read_image(tmp_path / "a.png")[..., 0], GREY)


def test_what_is_transparent_is_white(tmp_path):
    Image.new("RGBA", (4, 4), (0, 0, 0, 0)).save(tmp_path / "a.png")
    assert read_image(tmp_path / "a.png").min() == 255


@pytest.mark.parametrize("suffix", ["jpg", "png", "bmp", "tif", "webp"])
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.9])
def test_a_cut_off_file_is_refused_by_name(tmp_path, suffix, share):
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (90, 90, 3), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(BadInputError, match=rf"cut\.{suffix}: \w"):
        read_image(path)


@pytest.mark.parametrize("side", [9000, 50_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    (tmp_path / "a.pgm").write_bytes(b"P5 %d %d 255 " % (side, side))
    with pytest.raises(BadInputError, match="more than 64 megapixels"):
        read_image(tmp_path / "a.pgm")


@given(st.integers(200, 900), st.floats(0.1, 1), st.floats(0.3, 0.7))
def test_a_reduced_image_has_its_edge_where_it_was(width, scale, place):
    image, size = np.zeros((64, width, 3), np.uint8), (round(width * scale), round(64 * scale))
    image[:, : round(place * width)] = 255
    assert reduced(image, size)[0, :, 0].sum() / 255 == pytest.approx(round(place * width) * size[0] / width, abs=0.15)
