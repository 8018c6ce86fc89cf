"""`calibrate robot`, followed as documented, against the kinematics that a UR's controller works with."""

from xml.etree import ElementTree

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from pickcell.calibration.robot import locate_robot
from pickcell_nodes.robot import read_urdf
from tests.support.ur_arms import flange_pose


def pendant_mm(joints):
    return 1000 * flange_pose("ur10", joints)[:3, 3]


def flange_mm(robot, joints):
    def numbers(element, key):
        return np.array(element.get(key, "0 0 0").split(), float)

    point, link, angles = np.zeros(3), "tool0", list(joints)
    while (joint := robot.find(f"joint/child[@link='{link}']/..")) is not None:
        if joint.get("type") == "revolute":
            point = Rotation.from_rotvec(angles.pop() * numbers(joint.find("axis"), "xyz")).apply(point)
        origin, link = joint.find("origin"), joint.find("parent").get("link")
        point = Rotation.from_euler("xyz", numbers(origin, "rpy")).apply(point) + numbers(origin, "xyz")
    return 1000 * point


def test_the_pendants_points_give_the_mount_that_the_urdf_needs(cell, tmp_path):
    robot = ElementTree.fromstring(read_urdf(cell.robot.urdf))
    robot.find("joint[@name='mount_joint']/origin").attrib = {"xyz": "-0.8 0.1 0.15", "rpy": "0.02 -0.01 0.3"}
    poses = cell.robot.home + np.random.default_rng(0).uniform(-0.5, 0.5, (4, 6))
    points = [{"table_mm": flange_mm(robot, one).tolist(), "robot_mm": pendant_mm(one).tolist()} for one in poses]
    (tmp_path / "touches.yaml").write_text(yaml.safe_dump({"points": points}))
    mount = locate_robot(tmp_path / "touches.yaml")[0]
    np.testing.assert_allclose(mount["xyz"] + mount["rpy"], [-0.8, 0.1, 0.15, 0.02, -0.01, 0.3], atol=1e-4)
