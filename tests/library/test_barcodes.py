import cv2
import numpy as np
import pytest
import zxingcpp

from pickcell.barcodes.reader import read_barcodes


def symbol(text, name):
    code = zxingcpp.create_barcode(text, getattr(zxingcpp.BarcodeFormat, name))
    return np.asarray(zxingcpp.write_barcode_to_image(code, scale=3, add_quiet_zones=False))


def photo(grey, degrees=0):
    """The symbol in the middle of a sheet, turned and a little soft, and its true corners."""
    height, width = grey.shape
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    turn[:, 2] += (400 - width / 2, 400 - height / 2)
    sheet = cv2.GaussianBlur(cv2.warpAffine(grey, turn, (800, 800), borderValue=255), (0, 0), 0.7)
    corners = np.array([[0, 0, 1], [width, 0, 1], [width, height, 1], [0, height, 1]]) @ turn.T
    return cv2.cvtColor(sheet, cv2.COLOR_GRAY2RGB), corners


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("EAN13", "4006381333931"),
        ("EAN13", "9783161484100"),
        ("EAN8", "96385074"),
        ("UPCA", "012345678905"),
        ("UPCE", "01234565"),
        ("Code128", "PK06444071"),
        ("ITF", "15400141288763"),
        ("Code39", "AB-1234"),
        ("Code93", "CODE93"),
        ("Codabar", "A123456B"),
        ("QRCode", "größe\n<b>"),
        ("DataMatrix", "lot 77"),
        ("PDF417", "a manifest"),
    ],
)
def test_each_format_is_read_under_its_name(name, text):
    assert [(code.text, code.format) for code in read_barcodes(photo(symbol(text, name))[0])] == [(text, name)]


@pytest.mark.parametrize("degrees", range(7, 360, 32))
def test_a_low_code_is_read_and_outlined_at_any_angle(degrees):
    image, corners = photo(symbol("PK06444071", "Code128")[:70], degrees)
    (code,) = read_barcodes(image)
    assert code.text == "PK06444071"
    common, _ = cv2.intersectConvexConvex(code.polygon.astype(np.float32), corners.astype(np.float32))
    areas = sum(cv2.contourArea(polygon.astype(np.float32)) for polygon in (code.polygon, corners))
    assert common / (areas - common) > 0.75


def test_two_labels_with_one_text_are_two_codes():
    image, _ = photo(symbol("PK06444071", "Code128"), 20)
    assert [code.text for code in read_barcodes(np.hstack([image, image]))] == ["PK06444071"] * 2


def test_a_damaged_code_is_located_and_not_read():
    bars = symbol("PK06444071", "Code128").copy()
    bars[:, 150:180] = bars[:, 179:149:-1].copy()
    assert [code.text for code in read_barcodes(photo(bars, 30)[0])] == [None]


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (400, 400)])
def test_noise_holds_no_code(shape):
    assert read_barcodes(np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)) == []
