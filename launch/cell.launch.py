"""Starts the cell: in Gazebo, on mock hardware, or on real hardware, whose drivers have launch files of their own."""

import subprocess
from pathlib import Path

from ament_index_python import get_package_prefix
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessIO
from launch.logging import launch_config
from launch.substitutions import IfElseSubstitution, LaunchConfiguration, NotEqualsSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription
from pickcell_nodes import middleware
from pickcell_nodes.description import (
    BAD_CONFIGURATION,
    OWN_CLOCK,
    PACKAGE,
    PARTS,
    RIG_IS_WRITTEN,
    environment,
    launch_arguments,
    root_of,
)

AGAIN = {"respawn": True, "respawn_delay": 1.0}
OWN_TOPICS = [("/tf", "tf"), ("/tf_static", "tf_static"), OWN_CLOCK]


def generate_launch_description() -> LaunchDescription:
    has_rig = NotEqualsSubstitution(LaunchConfiguration("rig"), "")
    arguments = [
        ("rig", "", None, "The rig file of a real cell, or of a mock cell's pictures."),
        ("hardware", IfElseSubstitution(has_rig, "real", "sim"), ["real", "sim", "mock"], "Real if a rig is given."),
        ("cell", "", None, "The cell file, which describes the site. Only a real cell has no default."),
        ("records", "records.jsonl", None, "A real cell's records. The other cells write into ./out."),
        ("planner", "moveit", ["moveit", "portable"], "What plans the arm's moves."),
        ("speed_scale", "1.0", None, "The share of its planned speed at which the arm moves: 0.1 for a first run."),
        ("rviz", "false", ["true", "false"], "Whether RViz opens."),
        ("namespace", "", None, "Of all nodes and topics. By default none for a real cell, and else sim or mock."),
        ("part", "both", list(PARTS), "What runs on this host."),
        ("parcels", "10", None, "How many a simulated or mock cell sorts before it ends. With 0, a mock cell waits."),
        ("pictures", "", None, "A folder of captures for a mock cell, instead of the example's."),
        ("autostart", "true", ["true", "false"], "With false, the nodes wait for a lifecycle manager."),
    ]
    declared = [
        DeclareLaunchArgument(name, default_value=default, choices=choices, description=text)
        for name, default, choices, text in arguments
    ]
    return LaunchDescription([*declared, LogInfo(msg=middleware.notice()), OpaqueFunction(function=start)])


def start(context):
    given = launch_arguments(dict(context.launch_configurations))
    if given["hardware"] == "real":
        return cell(given)
    if given["hardware"] == "mock":
        Path(given["records"]).parent.mkdir(parents=True, exist_ok=True)
        files = ["--rig", given["rig"], "--pictures", given["pictures"]]
        return [surroundings(PACKAGE, "mock_hardware", given, files), *cell(given)]
    simulator = surroundings("pickcell_sim", "simulator", given, [])

    def on_output(event):
        return cell(given) if RIG_IS_WRITTEN.encode() in event.text else None

    return [RegisterEventHandler(OnProcessIO(target_action=simulator, on_stdout=on_output)), simulator]


def surroundings(package, executable, given, arguments):
    """The program that stands in for the hardware, and feeds the parcels."""
    return Node(
        package=package,
        executable=executable,
        arguments=["--cell", given["cell"], "--parcels", given["parcels"], "--serve", given["namespace"], *arguments],
        additional_env=environment() | {"PYTHONUNBUFFERED": "1"},
        output="screen",
        on_exit=Shutdown(reason=f"the {executable} ended"),
    )


def cell(given):
    variables = environment()
    if given["part"] != "both" and not middleware.own_choice():
        profile = Path(launch_config.log_dir, "fastdds.xml")
        profile.write_text(describe("profile", given["cell"], given["part"]))
        variables[middleware.PROFILE] = str(profile)
    common = {"namespace": given["namespace"], "remappings": OWN_TOPICS, "additional_env": variables}
    common["output"] = "screen"
    clock = {"use_sim_time": given["hardware"] == "sim"}
    urdf = describe("urdf", given["cell"], given["rig"])
    parameters = {name: text(given[name]) for name in ("rig", "cell", "records", "planner", "hardware")}
    parameters |= {"table_frame": text(root_of(urdf)), "autostart": given["autostart"] == "true"}
    parameters["speed_scale"] = ParameterValue(float(given["speed_scale"]), value_type=float)
    nodes = [
        Node(package=PACKAGE, executable=name, parameters=[parameters | clock], on_exit=on_exit, **AGAIN, **common)
        for name in PARTS[given["part"]]
    ]
    if given["part"] != "perception":
        publisher = dict.fromkeys(("package", "executable"), "robot_state_publisher")
        joints = describe("joint_states", given["cell"], given["hardware"]).strip()
        publisher |= common | {"remappings": [*OWN_TOPICS, ("joint_states", joints)]}
        nodes.append(Node(**publisher, parameters=[{"robot_description": text(urdf)} | clock], **AGAIN))
    if given["rviz"] == "true":
        displays = Path(launch_config.log_dir, "cell.rviz")
        displays.write_text(describe("rviz", given["cell"], given["rig"]))
        view = ["--display-config", str(displays)]
        nodes.append(Node(package="rviz2", executable="rviz2", arguments=view, parameters=[clock], **common))
    return nodes


def on_exit(event, _):
    """A node that ends for any other cause is started again."""
    return Shutdown(reason="a node refuses its configuration") if event.returncode == BAD_CONFIGURATION else None


def text(value):
    return ParameterValue(value, value_type=str)


def describe(*arguments):
    program = Path(get_package_prefix(PACKAGE), "lib", PACKAGE, "describe")
    done = subprocess.run([program, *arguments], capture_output=True, text=True)
    if done.returncode:
        raise ValueError(done.stderr.strip())
    return done.stdout
