"""Runs Gazebo with the six nodes, and plays the operator who feeds parcels, clears the table and empties full bins."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from rclpy.node import Node
from std_msgs.msg import String

from pickcell.annotate import annotate
from pickcell.arrays import Image
from pickcell.picking.cell import Cell, load_cell
from pickcell.picking.packing import ABOVE_RIM_M
from pickcell.records import Json
from pickcell.rig.files import Rig, save_rig
from pickcell_msgs.msg import Outcome
from pickcell_nodes import convert, topics
from pickcell_nodes.client import private_node
from pickcell_nodes.readiness import Readiness
from pickcell_nodes.supervisor import CellError, Supervisor
from pickcell_sim.arm import SimulatedArm
from pickcell_sim.cameras import OVERVIEW, overview_camera, rig_cameras
from pickcell_sim.gazebo import Gazebo
from pickcell_sim.gripper import Gripper
from pickcell_sim.parcels import Parcel, model_sdf
from pickcell_sim.photos import Film, RigCameras
from pickcell_sim.tools import Changer
from pickcell_sim.world import write_world

_LONGEST_CYCLE_S = 600


class Simulation:
    def __init__(self, cell: Cell, node: Node, supervisor: Supervisor, gazebo: Gazebo, scratch: Path) -> None:
        self._cell, self._supervisor, self._gazebo, self._scratch = cell, supervisor, gazebo, scratch
        self._fed: dict[str, Json] = {}
        self._outcomes: list[Outcome] = []
        self._frames = {view: topic.publisher(node) for view, topic in topics.CAMERAS.items()}
        topics.OUTCOME.subscribe(node, self._outcomes.append)
        self._recaptures: list[String] = []
        topics.RECAPTURE.subscribe(node, self._recaptures.append)
        self._emptied, self._cameras, self.film = topics.EMPTIED.publisher(node), RigCameras(gazebo), Film(gazebo)
        SimulatedArm(node, gazebo, list(cell.robot.home_deg)).go_home(np.radians(list(cell.robot.home_deg.values())))
        self._gripper = Gripper(cell, node, gazebo, Changer(cell, node, gazebo, scratch))
        gazebo.let_pass(0.2)
        self.rig = Rig(rig_cameras(), self._cameras.photograph()[0])

    def feed(self, parcel: Parcel, picture: Path) -> Json:
        """Puts the parcel on the table, triggers the cameras, and returns the cell's record."""
        name, box = f"parcel_{len(self._fed) + 1}", parcel.cuboid
        sides = dict(zip(("length", "width", "height"), (1000 * box.size).round(2).tolist(), strict=True))
        self._put_down(name, parcel)
        self._fed[name] = {"size_mm": sides, "barcode": parcel.barcode, "goods": parcel.goods}
        self._gripper.offer(name, parcel)
        self._outcomes.clear()

        def answered() -> bool:
            self.film.roll()
            return bool(self._outcomes or self._recaptures)

        while not self._outcomes:
            self._recaptures.clear()
            frames = self._trigger()
            self._supervisor.wait_until(answered, _LONGEST_CYCLE_S, "the parcel's outcome")
        record = json.loads(self._outcomes[0].record)
        annotate(self.rig, frames, record).save(picture, quality=88)
        if record["outcome"] == "left":
            self._gazebo.remove(name)
        for bin in self._outcomes[0].full_bins:
            self._empty(bin)
        return record

    def truth(self) -> list[Json]:
        """What each parcel is, and the bin that it lies in now, or lay in when the operator emptied that."""
        return [
            {**facts, "final_bin": facts.get("final_bin") or self._bin_around(name)}
            for name, facts in self._fed.items()
        ]

    def _put_down(self, name: str, parcel: Parcel) -> None:
        """Once tools have been changed, Gazebo now and then flings a new model away. The cause is not known."""
        sdf = model_sdf(parcel, name, self._scratch)
        for _ in range(3):
            self._gazebo.spawn(name, sdf)
            self._gazebo.let_pass(0.2)
            if (body := self._gazebo.body(name)) and np.linalg.norm(body.position - parcel.cuboid.centre) < 0.003:
                return
            self._gazebo.remove(name)
        raise CellError(f"{name} does not stay on the table")

    def _trigger(self) -> dict[str, Image]:
        frames, stamps = self._cameras.photograph()
        for view, frame in frames.items():
            message = convert.image_message(frame)
            message.header.stamp, message.header.frame_id = convert.stamp(stamps[view]), f"{view}_optical_frame"
            self._frames[view].publish(message)
        return frames

    def _empty(self, bin: str) -> None:
        for name in [name for name in self._fed if self._bin_around(name) == bin]:
            self._fed[name]["final_bin"] = bin
            self._gazebo.remove(name)
        self._emptied.publish(String(data=bin))

    def _bin_around(self, parcel: str) -> str | None:
        if body := self._gazebo.body(parcel):
            for name, bin in self._cell.bins.items():
                if (np.abs(body.position - bin.block.centre) < bin.block.size / 2 + (0, 0, ABOVE_RIM_M)).all():
                    return name
        return None


@contextmanager
def simulated_cell(cell_file: Path, out: Path) -> Iterator[Simulation]:
    """A running cell with an empty table. It writes `records.jsonl`, `rig/` and `logs/` into `out`."""
    cell = load_cell(cell_file)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pickcell-")))
        write_world(cell, rig_cameras() | {OVERVIEW: overview_camera()}, scratch / "world.sdf")
        node = stack.enter_context(private_node("simulator"))
        supervisor = stack.enter_context(Supervisor(out / "logs"))
        gazebo = Gazebo(supervisor, scratch / "world.sdf")
        stack.callback(gazebo.close)
        simulation = Simulation(cell, node, supervisor, gazebo, scratch)
        save_rig(simulation.rig, out / "rig" / "rig.yaml")
        supervisor.start_nodes(
            node.get_namespace(), cell=cell_file, rig=out / "rig" / "rig.yaml", records=out / "records.jsonl"
        )
        supervisor.wait_until(Readiness(node), 120, "the six nodes")
        yield simulation
