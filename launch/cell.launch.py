"""Starts the cell, in Gazebo or on real hardware, whose drivers are started by their own launch files."""

import subprocess
from pathlib import Path

from ament_index_python import get_package_prefix
from launch.actions import DeclareLaunchArgument, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessIO
from launch.logging import launch_config
from launch.substitutions import IfElseSubstitution, LaunchConfiguration, NotEqualsSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription
from pickcell_nodes.description import (
    BAD_CONFIGURATION,
    PACKAGE,
    PARTS,
    RIG_IS_WRITTEN,
    environment,
    launch_arguments,
)

AGAIN = {"respawn": True, "respawn_delay": 1.0}
OWN_TF = [("/tf", "tf"), ("/tf_static", "tf_static")]


def generate_launch_description() -> LaunchDescription:
    real = NotEqualsSubstitution(LaunchConfiguration("rig"), "")
    arguments = [
        ("rig", "", None, "The rig file of a real cell."),
        ("hardware", IfElseSubstitution(real, "real", "sim"), ["real", "sim"], "Real if a rig is given."),
        ("cell", "", None, "The cell file, which describes the site. A simulated cell has a default."),
        ("records", "records.jsonl", None, "A real cell's records. Their database lies beside them."),
        ("planner", "moveit", ["moveit", "portable"], "What plans the arm's moves."),
        ("rviz", "false", ["true", "false"], "Whether RViz opens."),
        ("namespace", "", None, "Of all nodes and topics. A simulated cell's is sim, unless another is given."),
        ("part", "both", list(PARTS), "What runs on this host."),
        ("parcels", "10", None, "How many the simulator feeds before it ends. It writes into ./out."),
    ]
    declared = [
        DeclareLaunchArgument(name, default_value=default, choices=choices, description=text)
        for name, default, choices, text in arguments
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def start(context):
    given = launch_arguments(dict(context.launch_configurations))
    if given["hardware"] == "real":
        return cell(given)
    simulator = Node(
        package="pickcell_sim",
        executable="simulator",
        arguments=["--cell", given["cell"], "--parcels", given["parcels"], "--serve", given["namespace"]],
        additional_env=environment() | {"PYTHONUNBUFFERED": "1"},
        output="screen",
        on_exit=Shutdown(reason="the simulator ended"),
    )

    def on_output(event):
        return cell(given) if RIG_IS_WRITTEN.encode() in event.text else None

    return [RegisterEventHandler(OnProcessIO(target_action=simulator, on_stdout=on_output)), simulator]


def cell(given):
    common = {"namespace": given["namespace"], "additional_env": environment(), "output": "screen"}
    if given["part"] != "both":
        profile = Path(launch_config.log_dir, "fastdds.xml")
        profile.write_text(describe("profile", given["cell"], given["part"]))
        common["additional_env"]["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(profile)
    parameters = {name: text(given[name]) for name in ("rig", "cell", "records", "planner", "hardware")}
    nodes = [
        Node(package=PACKAGE, executable=name, parameters=[parameters], on_exit=on_exit, **AGAIN, **common)
        for name in PARTS[given["part"]]
    ]
    if given["part"] != "perception":
        urdf = {"robot_description": text(describe("urdf", given["cell"], given["rig"]))}
        publisher = dict.fromkeys(("package", "executable"), "robot_state_publisher")
        nodes.append(Node(**publisher, parameters=[urdf], remappings=OWN_TF, **AGAIN, **common))
    if given["rviz"] == "true":
        displays = Path(launch_config.log_dir, "cell.rviz")
        displays.write_text(describe("rviz", given["cell"], given["rig"]))
        view = ["--display-config", str(displays)]
        nodes.append(Node(package="rviz2", executable="rviz2", arguments=view, remappings=OWN_TF, **common))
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
