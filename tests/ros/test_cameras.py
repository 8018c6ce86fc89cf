"""The sync node with cameras as they come."""

import io

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from PIL import Image as PilImage
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import String

from pickcell.config.rig import Rig
from pickcell.config.rig_file import save_rig
from pickcell_nodes import convert, topics
from pickcell_nodes.supervisor import Supervisor
from tests.support.stand import write_cell

pytestmark = pytest.mark.cell


def test_free_running_best_effort_compressed_cameras_without_stamps(node, carton, tmp_path, wait_until):
    _, rig, images = carton
    save_rig(rig, tmp_path / "rig.yaml")
    cell = write_cell(tmp_path, "cell.yaml", cameras={"mode": "Free-running", "compressed": True})
    shown, triplets, problems = dict(images), [], {}
    cameras = {
        view: node.create_publisher(CompressedImage, f"{topic.name}/compressed", qos_profile_sensor_data)
        for view, topic in topics.cameras(rig.cameras).items()
    }

    def shoot():
        for view, pixels in list(shown.items()):
            PilImage.fromarray(pixels).save(file := io.BytesIO(), "JPEG")
            cameras[view].publish(CompressedImage(format="jpeg", data=file.getvalue()))

    def diagnose(report):
        problems["now"] = [status.message for status in report.status if status.level != DiagnosticStatus.OK]

    node.create_timer(0.2, shoot)
    topics.TRIPLET.subscribe(node, triplets.append)
    topics.DIAGNOSTICS.subscribe(node, diagnose)
    trigger = topics.TRIGGER.publisher(node)
    with Supervisor(tmp_path) as supervisor:
        supervisor.start_nodes(node.get_namespace(), ["sync"], cell=cell, rig=tmp_path / "rig.yaml")
        wait_until(lambda: problems.get("now") == [] and all(one.get_subscription_count() for one in cameras.values()))
        assert triplets == []
        for name in ("a", "a", "b"):
            trigger.publish(String(data=name))
            wait_until(lambda name=name: triplets and triplets[-1].answer.capture_id == name)
        assert [(convert.refusal_of(one.answer), len(one.images)) for one in triplets] == [(None, 3)] * 2

        del shown["front"]
        shown["rear"] = images["rear"][:100]
        wait_until(lambda: len(problems["now"]) == 2)
        assert problems["now"][0] == "the front camera is silent"
        assert "rear frame: the image is 672x100" in problems["now"][1]


@pytest.mark.parametrize("names", [["b", "a"], ["north_east", "Cam-2", "7", "scene", "above"]])
def test_a_capture_holds_a_frame_from_each_camera_of_any_rig(node, carton, tmp_path, wait_until, names):
    poses = [camera.resized(64, 48) for camera in carton[1].cameras.values()]
    save_rig(Rig(dict(zip(names, 2 * poses, strict=False)), {}), tmp_path / "rig.yaml")
    cell, triplets = write_cell(tmp_path, "cell.yaml", timeouts={"frames_s": 2}), []
    cameras = {view: topic.publisher(node) for view, topic in topics.cameras(names).items()}
    topics.TRIPLET.subscribe(node, triplets.append)
    with Supervisor(tmp_path) as supervisor:
        supervisor.start_nodes(node.get_namespace(), ["sync"], cell=cell, rig=tmp_path / "rig.yaml")
        wait_until(
            lambda: node.count_publishers("triplet") and all(one.get_subscription_count() for one in cameras.values())
        )
        for number, firing in enumerate([names, names[:-1]], 1):
            for view in reversed(firing):
                frame = convert.image_message(np.full((48, 64, 3), names.index(view), np.uint8))
                frame.header.stamp = convert.stamp(number * 10**9)
                cameras[view].publish(frame)
            wait_until(lambda number=number: len(triplets) == number)
    assert [image.data[0] for image in triplets[0].images] == list(range(len(names)))
    assert triplets[1].answer.reason == f"no frame came from the {names[-1]} camera"
