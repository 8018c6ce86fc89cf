"""Chooses the DDS settings of the cell's processes, and leaves a user's own as they are.

`ros2 launch` imports this with the system's Python, which lacks the libraries that pip has installed.
"""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from ament_index_python import get_package_share_path

PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"
_OTHER_PROFILE = "FASTDDS_DEFAULT_PROFILES_FILE"
_RMW = "RMW_IMPLEMENTATION"
_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_FAST_DDS = "rmw_fastrtps_cpp"
_OURS = 'profile_name="pickcell"'
_PORT_OFFSETS = range(141, 2141, 2)
"""Beyond those of 64 participants, and odd, since discovery uses the even ports."""
_PEERS = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER")


def shipped_variables() -> dict[str, str]:
    """They keep DDS on this computer, whatever the user has set."""
    return {_RMW: _FAST_DDS, PROFILE: str(_shipped_profile()), _RANGE: "SYSTEM_DEFAULT"}


def default_variables(given: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The shipped ones that the user has not set, and none if they have a middleware or a profile of their own."""
    if own_choice(given):
        return {}
    return {name: value for name, value in shipped_variables().items() if not given.get(name)}


def own_choice(given: Mapping[str, str] = os.environ) -> str | None:
    """The variable, with its value, by which the user has replaced the shipped settings."""
    if not (given.get(_RMW) or _FAST_DDS).startswith("rmw_fastrtps"):
        return f"{_RMW}={given[_RMW]}"
    for name in (PROFILE, _OTHER_PROFILE):
        if given.get(name) and Path(given[name]).resolve() != _shipped_profile().resolve():
            return f"{name}={given[name]}"
    return None


def check_profile(given: Mapping[str, str] = os.environ) -> None:
    """Raises `ValueError` if it is missing, since Fast DDS would then open every network interface."""
    for name in (PROFILE, _OTHER_PROFILE):
        if given.get(name) and not Path(given[name]).is_file():
            raise ValueError(f"{name} names {given[name]}, which is no file")


def notice(given: Mapping[str, str] = os.environ) -> str:
    """Which settings are in force, for the log."""
    if choice := own_choice(given):
        return (
            f"DDS uses your own {choice}. Make sure that it carries large frames, and that it reaches only the cell's "
            "hosts: anyone on it can move the arm. The cell file's section network is not applied."
        )
    text = f"DDS uses Fast DDS with {_shipped_profile()}. Start the drivers with the same profile."
    for name in _PEERS:
        if given.get(name):
            text += f" {name} reaches no other computer with it: for that, set {PROFILE} to a profile of your own."
    return text


@contextmanager
def own_ports() -> Iterator[None]:
    """A participant that is made inside this block listens on another port than the one that it replaces.

    Peers of a killed process may delete its shared-memory port after a successor has taken the same number. That one
    then stays deaf. Discovery keeps its well-known ports.
    """
    profile = os.environ.get(PROFILE, "")
    text = Path(profile).read_text(errors="replace") if Path(profile).is_file() else ""
    if _OURS not in text:
        yield
        return
    ports = f"<rtps><port><offsetd3>{secrets.choice(_PORT_OFFSETS)}</offsetd3></port>"
    with NamedTemporaryFile("w", suffix=".xml") as file:
        file.write(text.replace("<rtps>", ports))
        file.flush()
        os.environ[PROFILE] = file.name
        try:
            yield
        finally:
            os.environ[PROFILE] = profile


def _shipped_profile() -> Path:
    return get_package_share_path("pickcell_bringup") / "config" / "fastdds.xml"
