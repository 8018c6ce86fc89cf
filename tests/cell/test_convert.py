from dataclasses import replace

import pytest
from rclpy.serialization import deserialize_message, serialize_message

from pickcell.errors import RefusalError, Status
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
