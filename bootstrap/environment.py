"""The steps of the setup. Each leaves a stamp when it is done, so an interrupted setup resumes."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
WORKSPACE = ROOT / ".run"
_TOOLS = "PyTorch and the test tools"
_RATTLER = "py-rattler==0.30.0"


class SetupError(Exception):
    pass


def inside_workspace(command: list[str]) -> list[str]:
    """The command, after the script that colcon wrote to set the workspace's paths."""
    return ["/bin/sh", "-c", '. "$0" && exec "$@"', str(WORKSPACE / "install" / "local_setup.sh"), *command]


def prepare(*, development: bool) -> dict[str, str]:
    """Installs and builds whatever is missing, and returns the variables to run commands with."""
    ros_python = sourced_ros_python(os.environ)
    conda = [
        f"python={ros_python or '3.11'}",
        *_pins("conda-gazebo"),
        *([] if ros_python else _pins("conda-compilers")),
    ]
    wheels = _pins("pip-cell") + ([] if ros_python else _pins("pip-ros"))
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pickcell"
    prefix = cache / _digest(conda + wheels + _pins("pip-versions"))
    variables = _variables(prefix, sourced=bool(ros_python))

    with _locked(cache):
        _once(cache / "rattler", "the package installer", [_RATTLER], lambda: _install_rattler(cache / "rattler"))
        _once(prefix, "Gazebo Harmonic (a 1 GB download)", conda, lambda: _install_conda(cache, prefix, conda))
        _once(prefix, "ROS 2 and the Python libraries", wheels, lambda: _install_wheels(prefix, wheels))
        models = _pins("pip-models")
        _once(prefix, "the arms' models", models, lambda: _pip(prefix, "--no-deps", *models))
        if development:
            tools = _pins("pip-development")
            _once(prefix, _TOOLS, tools, lambda: _install_wheels(prefix, tools))
        if ros_python:
            # Jazzy's moveit_py and cv_bridge crash under NumPy 2, which the other steps bring.
            jazzy = _pins("pip-jazzy")
            done = [*jazzy, *(stamp.read_text() for stamp in sorted(prefix.glob(f".done-{_digest([_TOOLS])}")))]
            _once(prefix, "Jazzy's NumPy", done, lambda: _pip(prefix, "--no-deps", "-r", "bootstrap/pip-jazzy.txt"))
    with _locked(WORKSPACE):
        _once(WORKSPACE, "the workspace", [str(prefix), *_build_inputs()], lambda: _build(prefix, variables))
    return variables


def sourced_ros_python(variables: Mapping[str, str]) -> str | None:
    """The Python version of the ROS 2 Jazzy that is sourced, or None if none is."""
    if not (distribution := variables.get("ROS_DISTRO")):
        return None
    if distribution != "jazzy":
        raise SetupError(f"ROS 2 {distribution} is sourced, but pickcell needs Jazzy or a shell without ROS.")
    for prefix in filter(None, variables.get("AMENT_PREFIX_PATH", "").split(":")):
        for rclpy in Path(prefix).glob("lib/python3.*/site-packages/rclpy"):
            return rclpy.parents[1].name.removeprefix("python")
    return None


def _variables(prefix: Path, *, sourced: bool) -> dict[str, str]:
    variables = {
        "PATH": f"{prefix}/bin:{os.environ.get('PATH', os.defpath)}",
        "PYTHONNOUSERSITE": "1",
        "GZ_CONFIG_PATH": f"{prefix}/share/gz",
        "OGRE2_RESOURCE_PATH": f"{prefix}/lib/OGRE-Next",
    }
    if sourced:
        return {**os.environ, **variables}
    foreign = ["PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "COLCON_PREFIX_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE"]
    if os.environ.get("RMW_IMPLEMENTATION", "rmw_fastrtps_cpp") not in ("", "rmw_fastrtps_cpp"):
        print("RMW_IMPLEMENTATION is ignored: without a sourced Jazzy, ./run has only Fast DDS.", file=sys.stderr)
        foreign.append("RMW_IMPLEMENTATION")
    variables |= dict.fromkeys(("AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH"), str(prefix))
    variables |= {"CC": f"{prefix}/bin/x86_64-conda-linux-gnu-gcc", "CXX": f"{prefix}/bin/x86_64-conda-linux-gnu-g++"}
    return {name: value for name, value in os.environ.items() if name not in foreign} | variables


def _install_rattler(folder: Path) -> None:
    if subprocess.run([sys.executable, "-m", "pip", "--version"], capture_output=True).returncode:
        if subprocess.run([sys.executable, "-m", "venv", folder / "venv"], capture_output=True).returncode:
            raise SetupError("This Python has neither pip nor venv: install one, such as Debian's python3-venv.")
        python = str(folder / "venv" / "bin" / "python")
    else:
        python = sys.executable
    _call([python, "-m", "pip", "install", "--quiet", "--upgrade", "--target", str(folder / "lib"), _RATTLER])


def _install_conda(cache: Path, prefix: Path, specs: list[str]) -> None:
    # A half-linked environment cannot be trusted. What was downloaded stays in rattler's cache.
    shutil.rmtree(prefix, ignore_errors=True)
    variables = os.environ | {"PYTHONPATH": str(cache / "rattler" / "lib")}
    _call([sys.executable, str(HERE / "conda.py"), str(prefix), *specs], variables)
    # With both versions' descriptors present, protobuf complains about every message.
    (prefix / "share/gz/protos/gz-msgs11.gz_desc").unlink(missing_ok=True)


def _pip(prefix: Path, *arguments: str) -> None:
    options = ["--quiet", "--no-warn-script-location", "--root-user-action=ignore"]
    _call([str(prefix / "bin" / "python"), "-I", "-m", "pip", "install", *options, *arguments])


def _install_wheels(prefix: Path, pins: list[str]) -> None:
    _pip(prefix, "--constraint", "bootstrap/pip-versions.txt", *pins)
    # The ROS wheels name an include folder on the computer that built them.
    for export in prefix.glob("share/*/cmake/*_generator_pyExport.cmake"):
        export.write_text(re.sub(r'(INTERFACE_INCLUDE_DIRECTORIES )"/[^"]*"', r'\1""', export.read_text()))


def _build(prefix: Path, variables: dict[str, str]) -> None:
    """Python files and configuration are linked rather than copied, so editing them needs no new build."""
    for folder in ("build", "install"):
        shutil.rmtree(WORKSPACE / folder, ignore_errors=True)
    colcon = [f"{prefix}/bin/colcon", "--log-base", str(WORKSPACE / "log"), "build", "--base-paths", "src"]
    colcon += ["--build-base", str(WORKSPACE / "build"), "--install-base", str(WORKSPACE / "install")]
    colcon += ["--merge-install", "--symlink-install", "--cmake-args", f"-DPython3_EXECUTABLE={prefix}/bin/python"]
    _call(colcon, variables)


def _build_inputs() -> list[str]:
    compiled = ["src/*/package.xml", "src/*/setup.*", "src/*/CMakeLists.txt", "src/pickcell_msgs/*/*", "colcon.meta"]
    # Each stage in this table gets an executable.
    compiled.append("src/pickcell/pickcell/core/stages.py")
    linked = ("config/*", "examples/**/*.yaml", "examples/**/*.jpg", "launch/*.py", "urdf/*")
    texts = [path.read_text() for pattern in compiled for path in sorted(ROOT.glob(pattern))]
    return texts + [str(path) for pattern in linked for path in sorted(ROOT.glob(pattern))]


def _once(folder: Path, what: str, inputs: list[str], step: Callable[[], None]) -> None:
    """Runs the step unless it was last finished with the same inputs."""
    stamp = folder / f".done-{_digest([what])}"
    if stamp.exists() and stamp.read_text() == _digest(inputs):
        return
    stamp.unlink(missing_ok=True)
    print(f"Setting up {what}", end=" ", file=sys.stderr, flush=True)
    started = time.monotonic()
    step()
    stamp.write_text(_digest(inputs))
    print(f" {time.monotonic() - started:.0f} s", file=sys.stderr)


def _call(command: list[str], variables: Mapping[str, str] | None = None) -> None:
    """Prints a dot every few seconds, and the command's output only if it fails."""
    with subprocess.Popen(command, env=variables, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
        while True:
            try:
                output = child.communicate(timeout=3)[0].decode(errors="replace")
                break
            except subprocess.TimeoutExpired:
                print(".", end="", file=sys.stderr, flush=True)
    if child.returncode:
        raise SetupError(f"\n{output[-4000:]}\nThis step failed. The same command tries it again.")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _pins(name: str) -> list[str]:
    return [line for line in (HERE / f"{name}.txt").read_text().splitlines() if line and not line.startswith("#")]


def _digest(parts: list[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:12]
