import re
import runpy
import sys
from pathlib import Path

import pytest

from bootstrap import environment

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(("fact", "value"), [("system", "Darwin"), ("machine", "aarch64"), ("libc_ver", ("musl", "1"))])
def test_an_unsupported_platform_gets_one_sentence(monkeypatch, fact, value):
    monkeypatch.setattr(f"platform.{fact}", lambda: value)
    monkeypatch.setattr(sys, "argv", ["run", "demo"])
    with pytest.raises(SystemExit, match=r"^\./run needs x86-64 Linux[^\n]*\.$"):
        runpy.run_path(str(ROOT / "run"), run_name="__main__")


def test_a_sourced_jazzy_gives_its_python(tmp_path):
    (tmp_path / "lib/python3.12/site-packages/rclpy").mkdir(parents=True)
    sourced = {"ROS_DISTRO": "jazzy", "AMENT_PREFIX_PATH": f"{tmp_path / 'overlay'}:{tmp_path}"}
    assert environment.sourced_ros_python(sourced) == "3.12"
    assert environment.sourced_ros_python({}) is None
    with pytest.raises(environment.SetupError, match="humble is sourced"):
        environment.sourced_ros_python(sourced | {"ROS_DISTRO": "humble"})


def test_a_step_runs_again_only_if_it_was_cut_short_or_its_inputs_changed(tmp_path):
    def interrupted():
        raise KeyboardInterrupt

    runs = []
    with pytest.raises(KeyboardInterrupt):
        environment._once(tmp_path, "a step", ["1"], interrupted)
    for inputs in ("1", "1", "2"):
        environment._once(tmp_path, "a step", [inputs], lambda inputs=inputs: runs.append(inputs))
    assert runs == ["1", "2"]


def test_every_package_has_a_version():
    def name(line):
        return re.split(r"[\[=]", line)[0].lower().replace("_", "-")

    pinned = set(map(name, environment._pins("pip-versions")))
    for part in ("cell", "ros", "development"):
        assert set(map(name, environment._pins(f"pip-{part}"))) <= pinned
    assert all("=" in line for part in ("gazebo", "compilers") for line in environment._pins(f"conda-{part}"))
