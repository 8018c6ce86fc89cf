"""A whole inspection beside YOLO11n's detection alone: `python -m benchmarks.speed TRIPLETS YOLO.onnx`.

Both run on one thread, in turn for each capture. The ONNX file must take 512 by 672 pixels.
"""

import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import typer

from pickcell.config.rig_file import load_rig
from pickcell.core.memory import keep_freed_memory
from pickcell.inspector import Inspector
from pickcell.perception.capture_files import find_captures, read_capture


def main(triplets: Path, yolo: Path, repeat: int = 3) -> None:
    keep_freed_memory()
    cv2.setNumThreads(1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    peer = onnxruntime.InferenceSession(yolo, options)
    for site in sorted(path.parents[1] for path in triplets.glob("*/rig/rig.yaml")):
        rig = load_rig(site / "rig" / "rig.yaml")
        inspector = Inspector(rig)
        seconds = defaultdict(list)
        for files in [*find_captures(site / "images", rig.cameras).values()] * repeat:
            images = read_capture(rig, files)
            found = inspector.examine(images)
            if not found.measurement:
                continue
            batches = [cv2.dnn.blobFromImage(image, 1 / 255, (672, 512)) for image in images.values()]
            started = time.perf_counter()
            for batch in batches:
                peer.run(None, {peer.get_inputs()[0].name: batch})
            for stage, spent in (found.seconds | {"YOLO11n": time.perf_counter() - started}).items():
                seconds[stage].append(spent)
        medians = {stage: 1000 * np.median(spent) for stage, spent in seconds.items()}
        print(f"{site.name}: " + ", ".join(f"{stage} {ms:.0f} ms" for stage, ms in medians.items()))
        print(f"{site.name}: {medians['total'] / medians['YOLO11n']:.2f} of YOLO11n's time at 672x512")


if __name__ == "__main__":
    typer.run(main)
