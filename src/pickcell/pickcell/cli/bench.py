"""Times the stages of an inspection."""

import resource
import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from pickcell.config.rig import Rig
from pickcell.core.record import Json
from pickcell.inspector import Inspector
from pickcell.perception.capture_files import find_captures, read_capture


def bench(inspect: Inspector, rig: Rig, folder: Path, repeat: int) -> list[Json]:
    """A row for each stage and for their total, on one thread. Reading the files and a first run are not timed."""
    cv2.setNumThreads(1)
    seconds: dict[str, list[float]] = defaultdict(list)
    for number, (name, files) in enumerate(find_captures(folder, rig.cameras).items()):
        images = read_capture(rig, files)
        for timed in [False] * (number == 0) + [True] * repeat:
            for stage, spent in inspect(name, images).seconds.items():
                seconds[stage] += [spent] * timed
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    rows = []
    for stage in sorted(seconds, key=lambda stage: stage == "total"):
        median, slow = (1000 * np.percentile(seconds[stage], (50, 99))).round(1).tolist()
        rows.append({"stage": stage, "runs": len(seconds[stage]), "median_ms": median, "p99_ms": slow, "peak_mb": None})
    rows[-1]["peak_mb"] = round(peak_mb)
    return rows
