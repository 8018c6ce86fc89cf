"""Notes whatever the arm, its tool or the item in it touches, by the simulator's own poses."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from gz.msgs11.contacts_pb2 import Contacts
from scipy.spatial.transform import Rotation

from pickcell.config.cell import Cell
from pickcell.core.arrays import Array
from pickcell.core.block import Block
from pickcell.manipulation.grasps import tool_blocks
from pickcell.manipulation.trips import racked
from pickcell_nodes.robot import TOOL_FRAME
from pickcell_sim.gazebo import Body, Gazebo
from pickcell_sim.gripper import Gripper
from pickcell_sim.parcels import Parcel
from pickcell_sim.tools import Changer
from pickcell_sim.world import CONTACTS

_DEEPER_THAN_M = 0.002


@dataclass(frozen=True)
class Box:
    centre: Array
    axes: Array
    """Its edges' directions, as columns."""
    size: Array

    @classmethod
    def of(cls, block: Block, frame: Body | None = None) -> "Box":
        turn, origin = (frame.rotation.as_matrix(), frame.position) if frame else (np.eye(3), np.zeros(3))
        return cls(origin + turn @ block.centre, turn @ Rotation.from_euler("z", block.yaw).as_matrix(), block.size)


def depths(one: Box, others: list[Box]) -> Array:
    """How far the box reaches into each of the others, by their separating axes. Negative if they are apart."""
    centres, axes, sizes = (np.array(part) for part in zip(*(vars(box).values() for box in others), strict=True))
    theirs = axes.transpose(0, 2, 1)
    crossed = np.cross(one.axes.T[None, :, None], theirs[:, None]).reshape(-1, 9, 3)
    directions = np.concatenate([np.broadcast_to(one.axes.T, theirs.shape), theirs, crossed], axis=1)
    lengths = np.linalg.norm(directions, axis=2)
    reach = np.abs(directions @ one.axes) @ one.size + np.einsum("nai,ni->na", np.abs(directions @ axes), sizes)
    apart = np.abs(np.einsum("nai,ni->na", directions, centres - one.centre))
    return np.where(lengths > 1e-6, (reach / 2 - apart) / np.maximum(lengths, 1e-6), np.inf).min(axis=1)


class Touches:
    """The arm's links have Gazebo's contact sensors. Tools pass through things there, so they are checked as boxes."""

    def __init__(self, cell: Cell, gazebo: Gazebo, changer: Changer, gripper: Gripper) -> None:
        self._cell, self._found = cell, set[str]()
        self._moments: deque[tuple[Callable[[], dict[str, Body]], str | None, float | None, str | None]] = deque()
        gazebo.subscribe(Contacts, CONTACTS, self._on_contacts)
        gazebo.on_poses = lambda: self._moments.append((gazebo.snapshot(), changer.tool, changer.opening, gripper.held))

    def __call__(self, parcels: Mapping[str, Parcel]) -> list[str]:
        """All so far."""
        fixed = {
            tool: {name: Box.of(block) for name, block in (self._cell.fixtures() | racked(self._cell, tool)).items()}
            for tool in self._cell.rack
        }
        for _ in range(len(self._moments)):
            snapshot, tool, opening, held = self._moments.popleft()
            if tool not in fixed:
                continue
            bodies = snapshot()
            lying = {name: _box(parcels[name], body) for name, body in bodies.items() if name in parcels}
            blocks = tool_blocks(self._cell.sorting.catalogue[tool], opening)
            moving = [(tool, Box.of(block, bodies[TOOL_FRAME])) for block in blocks]
            moving += [(held, lying.pop(held))] if held in lying else []
            others = fixed[tool] | lying
            for number, (name, box) in enumerate(moving):
                for other, depth in zip(others, depths(box, list(others.values())), strict=True):
                    # Jaws close on the item that they have come for, and open again.
                    gripping = 0 < number < len(blocks) and other in lying and _is_under(bodies, other)
                    if depth > _DEEPER_THAN_M and not gripping:
                        self._found.add(f"{name} touched {other}")
        return sorted(self._found)

    def _on_contacts(self, contacts: Contacts) -> None:
        for contact in contacts.contact:
            names = sorted(part.name.partition("::")[0] for part in (contact.collision1, contact.collision2))
            # A fixed tool is part of the arm.
            if not (self._cell.robot.tool and names[1].startswith("parcel")):
                self._found.add(f"{contact.collision1.name} touched {contact.collision2.name}")


def _box(parcel: Parcel, body: Body) -> Box:
    return Box(body.position, body.rotation.as_matrix(), parcel.cuboid.size)


def _is_under(bodies: dict[str, Body], parcel: str) -> bool:
    return bool(np.linalg.norm((bodies[parcel].position - bodies[TOOL_FRAME].position)[:2]) < 0.03)
