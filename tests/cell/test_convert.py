from dataclasses import replace

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Image

from pickcell.errors import BadInputError, RefusalError, Status
from pickcell_msgs.msg import Answer
from pickcell_nodes import convert


def wire(message):
    return deserialize_message(serialize_message(message), type(message))


def test_an_answer_without_a_status_is_no_success():
    assert convert.refusal_of(Answer()).status == Status.UNRELIABLE


@pytest.mark.parametrize("status", [status for status in Status if status not in (Status.OK, Status.IRREGULAR)])
def test_each_refusal_survives_the_wire(status):
    refusal = convert.refusal_of(wire(convert.answer("a", convert.stamp(5), RefusalError(status, "why"), 0.1)))
    assert (refusal.status, refusal.reason) == (status, "why")


@pytest.mark.parametrize("irregular", [False, True])
def test_a_size_survives_the_wire(inspected, irregular):
    sent = replace(inspected().measurement, irregular=irregular)
    message = wire(convert.size_message(sent))
    assert convert.refusal_of(message.answer) is None
    assert convert.measurement_of(message) == sent


def test_any_barcode_text_survives_the_wire(inspected):
    texts = ["a\0b\x1dü", "", None]
    codes = convert.barcodes_of(wire(convert.barcodes_message(inspected(texts=texts).barcodes)))
    assert [code.text for code in codes] == texts


@pytest.mark.parametrize(
    ("encoding", "row", "pixel"),
    [("rgb8", [1, 2, 3], [1, 2, 3]), ("bgr8", [1, 2, 3], [3, 2, 1]), ("mono8", [7], [7, 7, 7])],
)
def test_frames_with_padded_rows_become_rgb(encoding, row, pixel):
    frame = Image(width=1, height=2, step=len(row) + 1, encoding=encoding, data=[*row, 99] * 2)
    np.testing.assert_array_equal(convert.rgb_pixels(frame, "top"), [[pixel]] * 2)


@pytest.mark.parametrize(("encoding", "cause"), [("yuv422", "encoded as 'yuv422'"), ("rgb8", "5 bytes")])
def test_an_unusable_frame_is_bad_input(encoding, cause):
    with pytest.raises(BadInputError, match=f"the top frame.*{cause}"):
        convert.rgb_pixels(Image(width=2, height=2, step=6, encoding=encoding, data=bytes(5)), "top")
