"""The table of perception stages. The pipeline, the nodes, the join and the launch file all follow it.

`ros2 launch` and `setup.py` read this file without pickcell's libraries, so it imports only the standard library.
"""

from typing import NamedTuple


class Stage(NamedTuple):
    worker: str
    """`MODULE:CLASS` of what does the work, as `perception/worker.py` describes it."""
    topic: str
    """Where its node publishes."""
    field: str | None = None
    """The field of `Inspection` that takes its result. Without one, the result goes into the record's `findings`."""
    uses: tuple[str, ...] = ()
    """Earlier stages whose results help it, and without which it can do."""


DETECT = "detect"
"""The first stage. It gets the frames, and all others get its views."""
STAGES = {
    DETECT: Stage("pickcell.perception.detection.stage:Detect", "views"),
    "size": Stage("pickcell.perception.sizing.stage:Measure", "size", "measurement"),
    "barcode": Stage("pickcell.perception.barcodes.stage:ReadBarcodes", "barcodes", "barcodes", uses=("size",)),
    "classify": Stage("pickcell.perception.goods.stage:Classify", "goods", "goods", uses=("size",)),
}


def later_stages() -> list[str]:
    return [name for name in STAGES if name != DETECT]
