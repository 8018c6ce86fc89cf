from dataclasses import replace

import pytest
from rclpy.serialization import deserialize_message, serialize_message

from pickcell.core.codes import Reason, Status
from pickcell.core.errors import RefusalError
from pickcell.perception.detection.detector import Detector
from pickcell.perception.detection.finder import ItemFinder
from pickcell.perception.detection.views import View
from pickcell.perception.sizing.measure import Gauge
from pickcell_msgs.msg import Answer
from pickcell_nodes import convert


def wire(message):
    return deserialize_message(serialize_message(message), type(message))


def test_an_answer_without_a_status_is_no_success():
    assert convert.refusal_of(Answer()).status == Status.UNRELIABLE


@pytest.mark.parametrize("code", Reason)
def test_each_refusal_survives_the_wire(code):
    refusal = convert.refusal_of(wire(convert.answer("a", convert.stamp(5), RefusalError(code, "why"), 0.1)))
    assert (refusal.code, refusal.status, refusal.reason) == (code, code.status, "why")


def test_views_survive_the_wire_with_and_without_a_mask(carton):
    _, rig, images = carton
    sent = [*ItemFinder(rig, Detector())(images), View("below", images["top"], (0, 0), [], None)]
    received = convert.views_of(wire(convert.views_message(sent)))
    assert [type(view) for view in received] == [type(view) for view in sent]
    assert Gauge(rig)(received) == Gauge(rig)(sent)


@pytest.mark.parametrize("irregular", [False, True])
def test_a_size_survives_the_wire(inspected, irregular):
    sent = replace(inspected().measurement, irregular=irregular, cup_diameter=0.1, drift_deg={"top": 0.2})
    message = wire(convert.size_message(sent))
    assert convert.refusal_of(message.answer) is None
    assert convert.measurement_of(message) == sent


def test_any_barcode_text_survives_the_wire(inspected):
    texts = ["a\0b\x1dü", "", None]
    codes = convert.barcodes_of(wire(convert.barcodes_message(inspected(texts=texts).barcodes)))
    assert [code.text for code in codes] == texts
