"""The robot's description: each type of arm, its calibration, its meshes and its limits."""

from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

from pickcell.config.cell import load_cell
from pickcell.core.errors import ConfigError
from pickcell_nodes import ur_models
from pickcell_nodes.checks.mount import check_mount
from pickcell_nodes.kinematics import Kinematics
from pickcell_nodes.planners.portable import PortablePlanner
from pickcell_nodes.robot import read_urdf, robot_urdf
from pickcell_nodes.urdf_files import package_share
from tests.support.stand import write_cell
from tests.support.ur_arms import DIMENSIONS, flange_pose

TURNED = np.diag([-1.0, -1, 1, 1])
NEEDS_UR_DESCRIPTION = pytest.mark.skipif(not package_share("ur_description"), reason="needs ur_description")
MOUNTED = """<robot name="arm"><link name="tcp"/><link name="table"/>
<joint name="mount" type="fixed"><parent link="table"/><child link="base_link"/>{}</joint>
<joint name="tool" type="fixed"><parent link="tool0"/><child link="tcp"/></joint></robot>"""
QUARTER_TURN = np.pi / 2


@pytest.fixture(params=["portable", pytest.param("official", marks=NEEDS_UR_DESCRIPTION)])
def source(request, monkeypatch):
    if request.param == "portable":
        monkeypatch.setattr(ur_models, "_official_arm", lambda _: None)


@pytest.fixture
def with_robot(tmp_path):
    return lambda **keys: load_cell(write_cell(tmp_path, "suction_cell.yaml", robot=keys))


def written(path, content):
    path.write_text(content if isinstance(content, str) else yaml.safe_dump(content))
    return str(path)


@pytest.mark.usefixtures("source")
@pytest.mark.parametrize("ur_type", DIMENSIONS)
def test_one_setting_gives_the_arm_of_its_makers_dh_parameters(with_robot, ur_type):
    cell = with_robot(ur_type=ur_type.upper())
    kinematics = Kinematics(robot_urdf(cell.robot))
    planner = PortablePlanner(cell)
    planner.set_obstacles(cell.fixtures())
    assert planner.contacts(cell.robot.home) == []
    for joints in np.random.default_rng(0).uniform(-3, 3, (5, 6)):
        flange = TURNED @ flange_pose(ur_type, joints)
        np.testing.assert_allclose(kinematics.pose(joints, "tool0", "base_link"), flange, atol=1e-5)
        tip = flange[:3] @ (0, 0, 0.25, 1) + (-0.85, 0, 0.15)
        np.testing.assert_allclose(planner.tool_pose(joints)[:3, 3], tip, atol=1e-5)


@pytest.mark.usefixtures("source")
def test_an_arms_own_calibration_moves_its_joints_and_another_models_is_refused(with_robot, tmp_path):
    d1, a2, a3, d4, d5, d6 = DIMENSIONS["ur5e"]
    origins = {
        "shoulder": (0, 0, d1 + 0.001, 0, 0, 0),
        "upper_arm": (0, 0, 0, QUARTER_TURN, 0, 0),
        "forearm": (a2, 0, 0, 0, 0, 0),
        "wrist_1": (a3, 0, d4, 0, 0, 0),
        "wrist_2": (0, -d5, 0, QUARTER_TURN, 0, 0),
        "wrist_3": (0, d6, 0, -QUARTER_TURN, 0, 0),
    }
    keys = ("x", "y", "z", "roll", "pitch", "yaw")
    kinematics = {link: dict(zip(keys, origin, strict=True)) for link, origin in origins.items()}
    file = written(tmp_path / "arm.yaml", {"kinematics": kinematics | {"hash": "calib_1"}})
    joints = np.arange(6.0)
    pose = Kinematics(robot_urdf(with_robot(ur_type="ur5e", calibration=file).robot)).pose(joints, "tool0", "base_link")
    np.testing.assert_allclose((pose - TURNED @ flange_pose("ur5e", joints))[:3, 3], (0, 0, 0.001), atol=1e-6)
    with pytest.raises(ConfigError, match=r"arm\.yaml: this is no ur10e: its shoulder joint is 17 mm off"):
        robot_urdf(with_robot(ur_type="ur10e", calibration=file).robot)


def test_a_mesh_is_found_in_any_package_or_beside_the_urdf(tmp_path):
    def link(kind, mesh):
        part = f'<{kind}><geometry><mesh filename="{mesh}"/></geometry></{kind}>'
        (tmp_path / "robot.urdf").write_text(f'<robot name="arm"><link name="tcp">{part}</link></robot>')
        return ElementTree.fromstring(read_urdf(tmp_path / "robot.urdf", "file://"))

    (tmp_path / "own.stl").touch()
    in_package = package_share("pickcell_bringup") / "config/cell.yaml"
    for name, file in {
        "own.stl": tmp_path / "own.stl",
        "package://pickcell_bringup/config/cell.yaml": in_package,
    }.items():
        assert link("collision", name).find(".//mesh").get("filename") == f"file://{file}"
    assert link("visual", "package://absent/a.dae").find(".//visual") is None
    with pytest.raises(ConfigError, match=r"robot\.urdf: the mesh package://absent/a\.stl is not found"):
        link("collision", "package://absent/a.stl")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("no XML", "syntax error"),
        (MOUNTED.format('<origin xyz="-0.6, 0, 0.2"/>'), "mount: origin xyz='-0.6, 0, 0.2' must be 3"),
        ('<robot name="arm"><link name="table"/></robot>', "no link 'tcp'"),
        ('<robot name="arm"><link name="table"/><link name="tcp"/></robot>', "found base_link, table, tcp"),
        ('<robot name="arm"><link name="tcp"/><joint name="j"><child link="tcp"/></joint></robot>', "parent of j"),
    ],
)
def test_a_broken_urdf_is_named_with_its_cause(with_robot, tmp_path, content, cause):
    with pytest.raises(ConfigError, match=rf"robot\.urdf: .*{cause}"):
        PortablePlanner(with_robot(urdf=written(tmp_path / "robot.urdf", content)))


def test_moveits_own_limits_file_is_taken_whole(with_robot, cell, tmp_path):
    """As the Setup Assistant writes it, with a gripper's joint."""
    plain = {"has_velocity_limits": False, "max_velocity": 0, "has_acceleration_limits": True, "max_acceleration": 4}
    joints = {name: dict(plain) for name in (*cell.robot.home_deg, "finger_joint")}
    joints["elbow_joint"] |= {"has_velocity_limits": True, "max_velocity": 1, "has_jerk_limits": True, "max_jerk": 900}
    joints["wrist_1_joint"] |= {"has_velocity_limits": True, "max_velocity": 9, "max_deceleration": -2}
    joints["shoulder_pan_joint"] |= {"has_position_limits": True, "min_position": -1, "max_position": 2}
    scaling = {"default_velocity_scaling_factor": 0.5, "default_acceleration_scaling_factor": 0.25}
    limited = with_robot(joint_limits=written(tmp_path / "limits.yaml", scaling | {"joint_limits": joints}))
    limits = PortablePlanner(limited).limits()
    np.testing.assert_allclose(2 * limits.speed, [2.09, 2.09, 1, 3.14, 3.14, 3.14], atol=0.01)
    np.testing.assert_allclose(4 * limits.acceleration, [4, 4, 4, 2, 4, 4])
    kinematics = Kinematics(robot_urdf(limited.robot))
    assert (kinematics.limit("lower", 0)[0], kinematics.limit("upper", 0)[0]) == (-1, 2)

    joints["elbow_joint"]["has_acceleration_limits"] = False
    with pytest.raises(ConfigError, match="elbow_joint needs a max_acceleration"):
        with_robot(joint_limits=written(tmp_path / "limits.yaml", {"joint_limits": joints}))


def test_the_limits_file_of_the_first_release_means_the_same(with_robot, cell, tmp_path):
    joints = {name: {"max_velocity": [1.5], "max_acceleration": [3.0]} for name in cell.robot.home_deg}
    limits = with_robot(joint_limits=written(tmp_path / "limits.yaml", {"joint_limits": joints})).limits()
    assert (limits.speed.tolist(), limits.acceleration.tolist()) == ([1.5] * 6, [3] * 6)


@pytest.mark.parametrize(("shift_mm", "turn", "is_right"), [(0, 1, True), (10, 1, False), (0, -1, False)])
def test_a_mount_that_the_touched_points_contradict_is_refused(with_robot, tmp_path, shift_mm, turn, is_right):
    in_base = np.array([[-700, 100, -150], [-900, 200, -150], [-800, -200, -150]])
    on_table = in_base * (-turn, -turn, 1) + (-850 + shift_mm, 0, 150)
    points = [{"table_mm": a, "robot_mm": b} for a, b in zip(on_table.tolist(), in_base.tolist(), strict=True)]
    robot = with_robot(touches=written(tmp_path / "touches.yaml", {"points": points})).robot
    if is_right:
        assert check_mount(robot) is None
    else:
        with pytest.raises(ConfigError, match=r"base_link is (10 mm and 0\.0|0 mm and 180\.0)°"):
            check_mount(robot)
