"""How soon a stop halts the arm: `python -m benchmarks.stopping`, beside a simulated cell under `ros2 launch`.

It stops the arm at speed, resets the cell, and does so again. Every second time the planner's process is frozen, as
a long search would hold it.
"""

import os
import subprocess
import time
from collections.abc import Callable

import numpy as np
import typer
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from pickcell_nodes import convert, topics
from pickcell_nodes.description import environment
from pickcell_nodes.spinning import node_in

_FAST_RAD_S, _AT_REST_RAD_S = 1.5, 0.1


def main(namespace: str = "/sim", stops: int = 4) -> None:
    os.environ |= environment()
    samples: list[tuple[float, float, float]] = []
    modes = [""]

    def on_joints(state: JointState) -> None:
        samples.append((time.monotonic(), convert.nanoseconds(state.header.stamp) / 1e9, np.abs(state.velocity).max()))

    with node_in(namespace, "stopwatch") as node:
        topics.JOINT_STATES.subscribe(node, on_joints)
        topics.STATE.subscribe(node, lambda state: modes.append(state.mode))
        services = {name: node.create_client(Trigger, name) for name in ("stop", "release", "reset")}
        for number in range(stops):
            _wait(lambda: modes[-1] == "sorting" and samples and samples[-1][2] > _FAST_RAD_S)
            if frozen := number % 2:
                _signal_planner("-STOP", namespace)
            first, asked = len(samples) - 1, time.monotonic()
            services["stop"].call(Trigger.Request())
            time.sleep(3)
            _signal_planner("-CONT", namespace)
            moving = max(index for index in range(first, len(samples)) if samples[index][2] > _AT_REST_RAD_S)
            (_, before, speed), (heard, after, _) = samples[first], samples[moving + 1]
            took = f"{1000 * (after - before):.0f} ms simulated, {1000 * (heard - asked):.0f} ms by the clock"
            print(f"from {speed:.2f} rad/s{' with the planner frozen' * frozen}: {took}", flush=True)
            for name in ("release", "reset"):
                time.sleep(2)
                services[name].call(Trigger.Request())
            _wait(lambda: modes[-1] in ("ready", "sorting"))


def _signal_planner(signal: str, namespace: str) -> None:
    pick = subprocess.check_output(["pgrep", "-f", f"pickcell_nodes/pick .*__ns:={namespace}( |$)"], text=True)
    subprocess.run(["pkill", signal, "-f", "pickcell_nodes.planners.process", "--parent", pick.strip()], check=True)


def _wait(condition: Callable[[], object]) -> None:
    while not condition():
        time.sleep(0.002)


if __name__ == "__main__":
    typer.run(main)
