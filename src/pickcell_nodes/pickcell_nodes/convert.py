"""Converts between the library's types and messages."""

import array
from collections.abc import Collection, Mapping

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from rclpy.duration import Duration
from rclpy.node import Node
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Image as ImageMessage
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from pickcell.core.arrays import Array
from pickcell.core.barcode import Barcode
from pickcell.core.codes import Reason, Status
from pickcell.core.cuboid import Cuboid
from pickcell.core.errors import RefusalError
from pickcell.core.goods import Goods
from pickcell.core.measurement import Measurement
from pickcell.perception.detection.detections import Detection
from pickcell.perception.detection.maps import Maps
from pickcell.perception.detection.views import OutlinedView, View
from pickcell_msgs import msg

_STATUSES = {getattr(msg.Answer, status.name): status for status in Status}
_REASONS = {reason.value: reason for reason in Reason}


def nanoseconds(stamp: Time) -> int:
    return stamp.sec * 10**9 + stamp.nanosec


def stamp(ns: int) -> Time:
    return Time(sec=ns // 10**9, nanosec=ns % 10**9)


def answer(capture_id: str, taken: Time, refusal: RefusalError | None, elapsed: float) -> msg.Answer:
    status, reason = (refusal.status, refusal.reason) if refusal else (Status.OK, "")
    code = getattr(msg.Answer, status.name)
    return msg.Answer(
        capture_id=capture_id,
        stamp=taken,
        status=code,
        reason=reason,
        reason_code=refusal.code.value if refusal else "",
        elapsed=elapsed,
    )


def refusal_of(answer: msg.Answer) -> RefusalError | None:
    if answer.status not in _STATUSES:
        return RefusalError(Reason.STAGE_FAILED, "a stage answered without a status")
    if _STATUSES[answer.status] in (Status.OK, Status.IRREGULAR):
        return None
    return RefusalError(_REASONS.get(answer.reason_code, Reason.STAGE_FAILED), answer.reason)


def image_message(pixels: Array) -> ImageMessage:
    """`rgb8`, or `mono8` for an array of two dimensions."""
    height, width = pixels.shape[:2]
    encoding, data = "rgb8" if pixels.ndim == 3 else "mono8", array.array("B", pixels.tobytes())
    return ImageMessage(height=height, width=width, encoding=encoding, step=len(data) // height, data=data)


def pose_message(table_from_it: Array) -> Pose:
    (x, y, z), turn = table_from_it[:3, 3].tolist(), Rotation.from_matrix(np.array(table_from_it[:3, :3])).as_quat()
    return Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(**dict(zip("xyzw", turn.tolist(), strict=True))))


def trajectory_message(names: list[str], times: Array, positions: Array, velocities: Array) -> JointTrajectory:
    points = [
        JointTrajectoryPoint(time_from_start=Duration(seconds=at).to_msg(), positions=where, velocities=speed)
        for at, where, speed in zip(times.tolist(), positions.tolist(), velocities.tolist(), strict=True)
    ]
    return JointTrajectory(joint_names=names, points=points)


def samples_of(trajectory: JointTrajectory, names: list[str]) -> tuple[Array, Array, Array]:
    """Times, positions and velocities, with the joints in the order of the names."""
    order, points = [trajectory.joint_names.index(name) for name in names], trajectory.points
    times = np.array([nanoseconds(point.time_from_start) / 1e9 for point in points])
    positions, velocities = [point.positions for point in points], [point.velocities for point in points]
    return times, np.array(positions)[:, order], np.array(velocities)[:, order]


def diagnostics(node: Node, problems: Mapping[str, str | None], warnings: Collection[str] = ()) -> DiagnosticArray:
    """Each part's problem is an error, unless the part is among the warnings."""
    report, space = DiagnosticArray(), node.get_namespace()
    report.header.stamp = node.get_clock().now().to_msg()
    for part, problem in problems.items():
        level = DiagnosticStatus.WARN if part in warnings else DiagnosticStatus.ERROR
        status = DiagnosticStatus(name=f"pickcell {space}: {part}", hardware_id=space, message=problem or "OK")
        status.level = level if problem else DiagnosticStatus.OK
        report.status.append(status)
    return report


def views_message(views: list[View]) -> msg.Views:
    return msg.Views(views=[_view_message(view) for view in views])


def _view_message(view: View) -> msg.View:
    detections = [msg.Detection(label=one.label, score=one.score, box=one.box) for one in view.detections]
    message = msg.View(name=view.name, detections=detections, crop=image_message(view.crop), origin=view.origin)
    if view.maps:
        message.item, message.seam = image_message(view.maps.item), image_message(view.maps.seam)
        message.window = [float(side) for side in view.maps.window]
    return message


def views_of(message: msg.Views) -> list[View]:
    return [_view_of(view) for view in message.views]


def _view_of(message: msg.View) -> View:
    crop = np.frombuffer(message.crop.data, np.uint8).reshape(message.crop.height, message.crop.width, 3)
    origin = (int(message.origin[0]), int(message.origin[1]))
    detections = [Detection(one.label, one.score, tuple(one.box.tolist())) for one in message.detections]
    if not message.item.height:
        return View(message.name, crop, origin, detections, None)
    item, seam = (
        np.frombuffer(one.data, np.uint8).reshape(one.height, one.width) for one in (message.item, message.seam)
    )
    return OutlinedView(message.name, crop, origin, detections, Maps(item, seam, tuple(message.window.tolist())))


def size_message(measurement: Measurement) -> msg.Size:
    box = measurement.cuboid
    size, sigma = (Vector3(x=x, y=y, z=z) for x, y, z in (box.size.tolist(), measurement.sigma))
    return msg.Size(
        answer=msg.Answer(status=msg.Answer.IRREGULAR if measurement.irregular else msg.Answer.OK),
        x=float(box.x),
        y=float(box.y),
        yaw=float(box.yaw),
        size=size,
        sigma=sigma,
        cup_diameter=float(measurement.cup_diameter),
        drifted_cameras=list(measurement.drift_deg),
        drift_deg=list(measurement.drift_deg.values()),
    )


def measurement_of(message: msg.Size) -> Measurement:
    size, sigma = ((vector.x, vector.y, vector.z) for vector in (message.size, message.sigma))
    return Measurement(
        Cuboid(message.x, message.y, message.yaw, *size),
        sigma,
        message.answer.status == msg.Answer.IRREGULAR,
        message.cup_diameter,
        dict(zip(message.drifted_cameras, message.drift_deg, strict=True)),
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
