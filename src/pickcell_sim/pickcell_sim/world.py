"""Writes the Gazebo world for a cell file."""

import math
import subprocess
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from pickcell.config.cell import Cell
from pickcell.core.block import Block
from pickcell.core.camera import Camera
from pickcell_nodes.robot import TOOL_FRAME, read_urdf
from pickcell_sim.cameras import OVERVIEW
from pickcell_sim.sdf import plugin, tag, values

WORLD = "cell"
ARM = "arm"
STEP_S = 0.004
CONTACTS = "/contacts"
_COLOURS = {"table": (0.3, 0.33, 0.36), "floor": (0.52, 0.53, 0.54), "reject": (0.65, 0.1, 0.08)}
_BIN_COLOURS = ((0.08, 0.25, 0.6), (0.1, 0.45, 0.2), (0.8, 0.6, 0.08), (0.4, 0.2, 0.55))
# The servo's stiffness and damping for each joint, from the base outwards. At this step they are stable only with
# twice the inertias that a URDF gives, which also stands for the motors' rotors.
_GAINS = ((60_000, 1300), (60_000, 1300), (30_000, 550), (8000, 110), (6000, 90), (4000, 70))


def write_world(cell: Cell, cameras: dict[str, Camera], path: Path) -> None:
    sun = values(cast_shadows=True, diffuse=(0.55, 0.55, 0.53, 1), specular=(0, 0, 0, 1), direction=(-0.35, 0.25, -1))
    world = tag(
        "world",
        tag("physics", *values(max_step_size=STEP_S, real_time_factor=1), name="physics", type="ignored"),
        *(plugin(system) for system in ("physics", "user-commands", "scene-broadcaster", "contact")),
        plugin("sensors", *values(render_engine="ogre2")),
        tag("scene", *values(ambient=(0.75, 0.75, 0.75, 1), background=(0.7, 0.72, 0.75, 1), grid=False)),
        tag("light", *sun, name="sun", type="directional"),
        *(_advertiser(state_topic(name)) for name in ("grip", "changer")),
        _fixtures(cell, cameras),
        _arm(cell, path.with_name("arm.urdf")),
        name=WORLD,
    )
    ElementTree.ElementTree(tag("sdf", world, version="1.11")).write(path)


def _advertiser(topic: str) -> Element:
    """Never publishes. It lets subscribers connect before a system that is added later sends its only message."""
    unused = tag("input", type="gz.msgs.Empty", topic=f"{topic}/unused")
    return plugin("triggered-publisher", unused, tag("output", type="gz.msgs.StringMsg", topic=topic))


def _fixtures(cell: Cell, cameras: dict[str, Camera]) -> Element:
    colours = {name: _BIN_COLOURS[number % len(_BIN_COLOURS)] for number, name in enumerate(cell.bins)} | _COLOURS
    parts = [_sensor(name, camera) for name, camera in cameras.items()]
    for name, block in cell.fixtures().items():
        parts += _solid(name.replace(" ", "_"), block, colours.get(name.split()[0], (0.15, 0.15, 0.17)))
    return tag("model", *values(static=True), tag("link", *parts, name="fixtures"), name="fixtures")


def _solid(name: str, block: Block, colour: tuple[float, ...]) -> list[Element]:
    shape = [*values(pose=(*block.centre, 0, 0, block.yaw)), tag("geometry", tag("box", *values(size=block.size)))]
    material = tag("material", *values(ambient=(*colour, 1), diffuse=(*colour, 1)))
    return [tag("collision", *shape, name=f"{name}_body"), tag("visual", *shape, material, name=name)]


def _sensor(name: str, camera: Camera) -> Element:
    right, down, ahead = camera.table_from_camera.T
    pose = values(pose=(*camera.position, *Rotation.from_matrix(np.column_stack([ahead, -right, -down])).as_quat()))
    pose[0].set("rotation_format", "quat_xyzw")
    lens = tag(
        "camera",
        *values(horizontal_fov=2 * math.atan(camera.width / 2 / camera.matrix[0, 0])),
        *values(triggered=True, trigger_topic=trigger_topic(name)),
        tag("image", *values(width=camera.width, height=camera.height, format="R8G8B8")),
        tag("clip", *values(near=0.1, far=12)),
    )
    return tag("sensor", *pose, *values(topic=f"/{name}", always_on=True), lens, name=name, type="camera")


def state_topic(coupling: str) -> str:
    return f"/{coupling}/state"


def trigger_topic(camera: str) -> str:
    """The rig's cameras share one trigger line."""
    return "/trigger/overview" if camera == OVERVIEW else "/trigger/rig"


def _arm(cell: Cell, scratch: Path) -> Element:
    robot = ElementTree.fromstring(read_urdf(cell.robot.urdf))
    bolted = tag("joint", tag("parent", link="world"), tag("child", link="table"), name="bolted", type="fixed")
    kept = tag("gazebo", *values(preserveFixedJoint=True), reference=f"{TOOL_FRAME}_joint")
    robot.extend([tag("link", name="world"), bolted, kept])
    ElementTree.ElementTree(robot).write(scratch)
    converted = subprocess.run(["gz", "sdf", "-p", scratch], stdout=subprocess.PIPE, check=True).stdout
    model = ElementTree.fromstring(converted)[0]
    model.set("name", ARM)
    # A real controller compensates for the arm's own weight; this servo cannot.
    for link in model.iter("link"):
        link.extend(values(gravity=False))
        for moment in link.iterfind("inertial/inertia/*"):
            moment.text = str(2 * float(moment.text or 0))
        if parts := [name for part in link.iter("collision") for name in values(collision=part.attrib["name"])]:
            link.append(tag("sensor", tag("contact", *parts, *values(topic=CONTACTS)), name="skin", type="contact"))
    servo = values(topic="/trajectory")
    for joint, (stiffness, damping) in zip(cell.robot.home_deg, _GAINS, strict=True):
        servo += values(joint_name=joint, position_p_gain=stiffness, velocity_p_gain=damping)
    states = values(topic="/joints") + [name for joint in cell.robot.home_deg for name in values(joint_name=joint)]
    model.extend([plugin("joint-trajectory-controller", *servo), plugin("joint-state-publisher", *states)])
    return model
