"""What cameras may be called."""

import re
from collections.abc import Collection, Iterable

FEWEST_CAMERAS, MOST_CAMERAS = 2, 8
PAPER_CAMERAS = ("top", "front", "rear")
"""The cameras of the EODNet paper. The ratio method needs them, and a rig of just these keeps them in this order."""
_NAME = re.compile(r"[A-Za-z0-9]+([_-][A-Za-z0-9]+)*")
_LONGEST_NAME = 40


def camera_name(typed: str) -> str:
    """A name keeps its letter case, except that the paper's are always in lower case."""
    if len(typed) > _LONGEST_NAME or not _NAME.fullmatch(typed):
        raise ValueError(
            f"'{typed}' cannot name a camera: use up to {_LONGEST_NAME} letters from A to Z and digits, "
            "with a single _ or - between words"
        )
    return typed.lower() if typed.lower() in PAPER_CAMERAS else typed


def camera_names(typed: Iterable[str]) -> list[str]:
    """The names of one rig's cameras, checked. Raises `ValueError`."""
    names = [camera_name(name) for name in typed]
    if not FEWEST_CAMERAS <= len(names) <= MOST_CAMERAS:
        raise ValueError(f"a rig has {FEWEST_CAMERAS} to {MOST_CAMERAS} cameras, not {len(names)}")
    taken: dict[str, str] = {}
    for name in names:
        if (key := topic_name(name).lower()) in taken:
            raise ValueError(f"'{taken[key]}' and '{name}' are too alike to tell their files and topics apart")
        taken[key] = name
    return names


def in_rig_order(names: Collection[str]) -> list[str]:
    return list(PAPER_CAMERAS if set(names) == set(PAPER_CAMERAS) else names)


def topic_name(camera: str) -> str:
    """A part of a ROS name has no hyphen, and starts with no digit."""
    name = camera.replace("-", "_")
    return f"camera_{name}" if name[0].isdigit() else name
