"""Starts the six nodes. The cameras, the arm's controller and the tool are started by their own drivers."""

from launch.actions import DeclareLaunchArgument, Shutdown
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription
from pickcell_nodes.description import NODES, PACKAGE, environment, shipped_config


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument("rig", description="The rig file."),
        DeclareLaunchArgument("cell", default_value=str(shipped_config("cell.yaml")), description="The cell file."),
        DeclareLaunchArgument("records", default_value="records.jsonl", description="Records are appended here."),
        DeclareLaunchArgument("namespace", default_value="", description="The namespace of the nodes and topics."),
    ]
    paths = {name: ParameterValue(LaunchConfiguration(name), value_type=str) for name in ("rig", "cell", "records")}
    nodes = [
        Node(
            package=PACKAGE,
            executable=name,
            namespace=LaunchConfiguration("namespace"),
            parameters=[paths],
            additional_env=environment(),
            output="screen",
            on_exit=Shutdown(reason=f"the {name} node ended"),
        )
        for name in NODES
    ]
    return LaunchDescription([*arguments, *nodes])
