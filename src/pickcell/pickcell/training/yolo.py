"""Reads data sets in YOLO's format: `images/NAME.jpg` beside `labels/NAME.txt`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pickcell.arrays import Array


@dataclass(frozen=True)
class Labelled:
    path: Path
    boxes: Array
    """Rows of x0, y0, x1, y1 as shares of the image's sides, then the class."""

    @property
    def photo(self) -> str:
        """The name that Roboflow's augmented copies of one photo have in common."""
        return self.path.stem.split(".rf.")[0]


def read_yolo(folder: Path) -> list[Labelled]:
    """Every labelled JPEG at any depth under `folder`. A row is a box or a polygon."""
    found = []
    for path in sorted(folder.glob("**/images/*.jpg")):
        labels = path.parent.parent / "labels" / f"{path.stem}.txt"
        if labels.exists():
            rows = [_row(line) for line in labels.read_text().splitlines() if line.strip()]
            found.append(Labelled(path, np.array(rows, np.float32).reshape(-1, 5)))
    return found


def _row(line: str) -> list[float]:
    label, *numbers = map(float, line.split())
    points = np.reshape(numbers, (-1, 2))
    if len(points) == 2:
        points = np.array([points[0] - points[1] / 2, points[0] + points[1] / 2])
    return [*points.min(0).clip(0, 1), *points.max(0).clip(0, 1), label]
