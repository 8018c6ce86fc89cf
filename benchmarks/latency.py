"""The nodes beside the library: `python -m benchmarks.latency SITE`, a folder with `rig/rig.yaml` and `images`.

Each capture is inspected by the library and then by the nodes, from the trigger until the last stage has answered.
The cell is paused, so it stores every capture and plans nothing.
"""

import json
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import typer
from sensor_msgs.msg import Image
from std_msgs.msg import String
from std_srvs.srv import Trigger

from pickcell.config.cell import load_cell
from pickcell.config.rig_file import load_rig
from pickcell.core.record import Json
from pickcell.inspector import Inspector
from pickcell.perception.capture_files import find_captures, read_capture
from pickcell_nodes import convert, topics
from pickcell_nodes.client import private_node
from pickcell_nodes.readiness import Readiness
from pickcell_nodes.supervisor import Supervisor
from tests.support.shift import free_port
from tests.support.stand import FakeRobot, write_cell


def main(site: Path, repeat: int = 3) -> None:
    cv2.setNumThreads(1)
    inspect = Inspector(rig := load_rig(rig_file := site / "rig" / "rig.yaml"))
    answered: dict[str, float] = defaultdict(float)
    records: dict[str, Json] = {}
    frames: dict[str, Image] = {}
    with TemporaryDirectory() as folder, private_node("stopwatch") as node, Supervisor(Path(folder)) as supervisor:
        cell = write_cell(Path(folder), "cell.yaml", cameras={"mode": "on_request"}, page={"port": free_port()})
        FakeRobot(node, load_cell(cell))
        cameras = {view: topic.publisher(node) for view, topic in topics.cameras(rig.cameras).items()}
        trigger = topics.TRIGGER.publisher(node)

        def photograph(_: String) -> None:
            taken = node.get_clock().now().to_msg()
            for view, frame in frames.items():
                frame.header.stamp = taken
                cameras[view].publish(frame)

        topics.CAMERA_TRIGGER.subscribe(node, photograph)
        topics.OUTCOME.subscribe(node, lambda told: records.update({told.capture_id: json.loads(told.record)}))
        for topic in (topics.SIZE, topics.BARCODES, topics.GOODS, topics.EVIDENCE):
            topic.subscribe(node, lambda one: answered.update({one.answer.capture_id: time.perf_counter()}))
        stored = Path(folder, "records.jsonl")
        supervisor.start_nodes(node.get_namespace(), planner="portable", cell=cell, rig=rig_file, records=stored)
        supervisor.wait_until(Readiness(node, rig.cameras), 120, "the nodes")
        node.create_client(Trigger, "pause").call(Trigger.Request())

        seconds, differing = [], 0
        for number, paths in enumerate([*find_captures(site / "images", rig.cameras).values()] * repeat):
            found = inspect(name := f"capture-{number}", images := read_capture(rig, paths))
            frames.update({view: convert.image_message(image) for view, image in images.items()})
            started = time.perf_counter()
            trigger.publish(String(data=name))
            supervisor.wait_until(lambda name=name: name in records, 120, name)  # type: ignore[misc]
            wanted = found.record(load_cell(cell).sorting.billing)
            differing += any(records[name][key] != wanted[key] for key in ("status", "size_mm"))
            if found.measurement:
                seconds.append((found.seconds["total"], answered[name] - started))
    library, nodes = 1000 * np.median(seconds, axis=0)
    print(f"library {library:.0f} ms, nodes {nodes:.0f} ms: {nodes / library:.2f} times as long")
    print(f"{len(records)} captures, of which {differing} lost a frame or differ from the library's result")


if __name__ == "__main__":
    typer.run(main)
