"""Times the stages of an inspection."""

import resource
import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from pickcell.core.record import Json
from pickcell.inspector import Inspector
from pickcell.perception.capture_files import find_captures, read_capture


def time_stages(inspector: Inspector, folder: Path, repeat: int) -> list[Json]:
    """A row for each stage and for their total, on one thread. Reading the files and a first run are not timed."""
    cv2.setNumThreads(1)
    seconds: dict[str, list[float]] = defaultdict(list)
    for files in find_captures(folder, inspector.rig.cameras).values():
        frames = read_capture(inspector.rig, files)
        if not seconds:
            inspector.examine(frames)
        for _ in range(repeat):
            for stage, spent in inspector.examine(frames).seconds.items():
                seconds[stage].append(spent)
    rows = []
    for stage in sorted(seconds, key=lambda stage: stage == "total"):
        median, slow = (1000 * np.percentile(seconds[stage], (50, 99))).round(1).tolist()
        rows.append({"stage": stage, "runs": len(seconds[stage]), "median_ms": median, "p99_ms": slow, "peak_mb": None})
    rows[-1]["peak_mb"] = _peak_mb()
    return rows


def _peak_mb() -> int:
    units_a_mb = 1e6 if sys.platform == "darwin" else 1e3
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / units_a_mb)
