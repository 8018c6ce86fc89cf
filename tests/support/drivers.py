"""Plays a cell's drivers on one host: `python -m tests.support.drivers FOLDER NAMESPACE robot|CAPTURES`."""

import sys
import time
from pathlib import Path

import numpy as np

from pickcell.config.cell import load_cell
from pickcell_nodes import convert, topics
from pickcell_nodes.description import PERCEPTION
from pickcell_nodes.spinning import node_in
from tests.support.stand import FaultyRobot


def wait(condition):
    while not condition():
        time.sleep(0.02)


def robot(node, folder):
    arm = FaultyRobot(node, load_cell(folder / "cell.yaml"))
    emptied = topics.EMPTIED.publisher(node)

    def clear(outcome):
        arm.robot.item_on_table = True
        for name in outcome.full_bins:
            emptied.publish(emptied.msg_type(data=name))

    topics.OUTCOME.subscribe(node, clear)
    wait(bool)


def cameras(node, folder, count):
    """On the perception host, a driver hears only that host, so it reads the outcomes off the records file."""
    frames, ready, records = np.load(folder / "frames.npz"), set(), folder / f"{node.get_namespace()[1:]}.jsonl"
    publishers = {view: topic.publisher(node) for view, topic in topics.cameras(frames).items()}
    topics.READY.subscribe(node, lambda name: ready.add(name.data))
    wait(lambda: ready >= set(PERCEPTION) and all(one.get_subscription_count() for one in publishers.values()))
    for number in range(1, count + 1):
        time.sleep(0.1)
        for view, publisher in publishers.items():
            (frame := convert.image_message(frames[view])).header.stamp = convert.stamp(number * 10**9)
            publisher.publish(frame)
        wait(lambda number=number: len(records.read_text().splitlines()) >= number)


if __name__ == "__main__":
    with node_in(sys.argv[2], "driver") as node:
        robot(node, Path(sys.argv[1])) if sys.argv[3] == "robot" else cameras(node, Path(sys.argv[1]), int(sys.argv[3]))
