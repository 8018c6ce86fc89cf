"""Converts between the library's types and messages."""

import array
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Vector3
from sensor_msgs.msg import Image as ImageMessage

from pickcell.arrays import Array
from pickcell.barcodes.decode import Barcode
from pickcell.cuboid import Cuboid
from pickcell.detection.detector import Detection
from pickcell.detection.views import View
from pickcell.errors import BadInputError, RefusalError, Status
from pickcell.goods.sorting import Goods
from pickcell.sizing.measure import Measurement
from pickcell_msgs import msg

_STATUSES = {getattr(msg.Answer, status.name): status for status in Status}
# Each encoding's bytes a pixel, and where red, green and blue are among them.
_ENCODINGS: dict[str, tuple[int, Any]] = {"rgb8": (3, np.s_[:]), "bgr8": (3, np.s_[::-1]), "mono8": (1, [0, 0, 0])}


def nanoseconds(stamp: Time) -> int:
    return stamp.sec * 10**9 + stamp.nanosec


def stamp(ns: int) -> Time:
    return Time(sec=ns // 10**9, nanosec=ns % 10**9)


def answer(capture_id: str, taken: Time, refusal: RefusalError | None, elapsed: float) -> msg.Answer:
    status, reason = (refusal.status, refusal.reason) if refusal else (Status.OK, "")
    code = getattr(msg.Answer, status.name)
    return msg.Answer(capture_id=capture_id, stamp=taken, status=code, reason=reason, elapsed=elapsed)


def refusal_of(answer: msg.Answer) -> RefusalError | None:
    if answer.status not in _STATUSES:
        return RefusalError(Status.UNRELIABLE, "a stage answered without a status")
    status = _STATUSES[answer.status]
    return None if status in (Status.OK, Status.IRREGULAR) else RefusalError(status, answer.reason)


def image_message(pixels: Array) -> ImageMessage:
    """`rgb8`, or `mono8` for an array of two dimensions."""
    height, width = pixels.shape[:2]
    encoding, data = "rgb8" if pixels.ndim == 3 else "mono8", array.array("B", pixels.tobytes())
    return ImageMessage(height=height, width=width, encoding=encoding, step=len(data) // height, data=data)


def rgb_pixels(image: ImageMessage, name: str) -> Array:
    if image.encoding not in _ENCODINGS:
        raise BadInputError(f"the {name} frame is encoded as '{image.encoding}'; use {', '.join(_ENCODINGS)}")
    depth, channels = _ENCODINGS[image.encoding]
    if len(image.data) != image.height * image.step or image.step < image.width * depth:
        raise BadInputError(f"the {name} frame's {len(image.data)} bytes do not make {image.width}x{image.height}")
    rows = np.frombuffer(image.data, np.uint8).reshape(image.height, image.step)[:, : image.width * depth]
    return np.ascontiguousarray(rows.reshape(image.height, image.width, depth)[..., channels])


def views_message(views: list[View]) -> msg.Views:
    parts = [
        msg.View(
            name=view.name,
            detections=[msg.Detection(label=one.label, score=one.score, box=one.box) for one in view.detections],
            change=image_message(view.change),
            crop=image_message(view.crop),
            origin=view.origin,
            gain=view.gain,
            zoom=view.zoom,
        )
        for view in views
    ]
    return msg.Views(views=parts)


def views_of(message: msg.Views) -> list[View]:
    return [
        View(
            view.name,
            [Detection(one.label, one.score, tuple(one.box.tolist())) for one in view.detections],
            np.frombuffer(view.change.data, np.uint8).reshape(view.change.height, view.change.width),
            rgb_pixels(view.crop, view.name),
            (int(view.origin[0]), int(view.origin[1])),
            tuple(view.gain.tolist()),
            view.zoom,
        )
        for view in message.views
    ]


def size_message(measurement: Measurement) -> msg.Size:
    box = measurement.cuboid
    size, sigma = (Vector3(x=x, y=y, z=z) for x, y, z in (box.size.tolist(), measurement.sigma))
    answer = msg.Answer(status=msg.Answer.IRREGULAR if measurement.irregular else msg.Answer.OK)
    return msg.Size(answer=answer, x=float(box.x), y=float(box.y), yaw=float(box.yaw), size=size, sigma=sigma)


def measurement_of(message: msg.Size) -> Measurement:
    size, sigma = ((vector.x, vector.y, vector.z) for vector in (message.size, message.sigma))
    return Measurement(
        Cuboid(message.x, message.y, message.yaw, *size), sigma, message.answer.status == msg.Answer.IRREGULAR
    )


def barcodes_message(codes: list[Barcode]) -> msg.Barcodes:
    parts = [
        msg.Barcode(
            read=code.text is not None,
            text=(code.text or "").encode(),
            format=code.format or "",
            view=code.view or "",
            gs1=code.gs1,
            polygon=code.polygon.ravel().tolist(),
        )
        for code in codes
    ]
    return msg.Barcodes(barcodes=parts)


def barcodes_of(message: msg.Barcodes) -> list[Barcode]:
    return [
        Barcode(
            bytes(code.text).decode() if code.read else None,
            code.format or None,
            np.reshape(code.polygon, (-1, 2)),
            code.view,
            code.gs1,
        )
        for code in message.barcodes
    ]


def goods_message(goods: Goods) -> msg.Goods:
    return msg.Goods(goods=goods.name, score=goods.score, tool=goods.tool or "", grasp=goods.grasp or "")


def goods_of(message: msg.Goods) -> Goods:
    return Goods(message.goods, message.score, message.tool or None, message.grasp or None)
