"""Trains the peer, YOLO11n, on the stack detector's data: `python -m benchmarks.train_yolo --help`.

Ultralytics is AGPL, so it lives in an environment of its own and is only started as a program.
"""

import subprocess
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
import yaml

from pickcell_train.datasets.dataset import open_dataset, part
from pickcell_train.datasets.photos import Photo
from pickcell_train.generation.labels import CLASSES

_STACK_DETECTOR_IMAGES = (8000 + 2900) * 16
"""Its two runs' steps, times the batch."""
_PHOTOS_PER_RENDERING = 4
"""As in the stack detector's training."""
# Ultralytics' defaults are made for hundreds of epochs.
_SHORT_RUN = "optimizer=AdamW lr0=0.002 batch=32 nbs=32 warmup_epochs=0.3 warmup_bias_lr=0 close_mosaic=2"
_NO_WASTE = "cache=ram val=False plots=False"


def main(
    yolo: Annotated[Path, typer.Argument(exists=True, help="The `yolo` program of a throwaway environment.")],
    photos: Annotated[Path, typer.Argument(exists=True, help="The folder from benchmarks.carton_photos.")],
    rendered: Annotated[Path, typer.Argument(exists=True, help="The folder from `pickcell-train render`.")],
    out: Path,
    start: Annotated[str, typer.Option(help="yolo11n.pt is pretrained, and yolo11n.yaml is not.")] = "yolo11n.pt",
    images: Annotated[int, typer.Option(help="About how many to train on, in all.")] = _STACK_DETECTOR_IMAGES,
    side: int = 416,
) -> None:
    """Writes OUT/weights/last.onnx. It uses a GPU if there is one."""
    out = out.absolute()
    out.mkdir(parents=True)
    parts = part(open_dataset(photos))
    renderings = open_dataset(rendered).photos
    repeats = max(1, round(_PHOTOS_PER_RENDERING * len(renderings) / len(parts.train)))
    train = repeats * parts.train + renderings
    _write_split(train, out / "train")
    _write_split(parts.val, out / "val")
    data = out / "data.yaml"
    data.write_text(yaml.safe_dump({"path": str(out), "train": "train", "val": "val", "names": list(CLASSES)}))

    def run(*arguments: str) -> None:
        subprocess.run([yolo, *arguments, f"imgsz={side}"], check=True)

    place = [f"data={data}", f"project={out.parent}", f"name={out.name}", "exist_ok=True"]
    epochs = max(1, round(images / len(train)))
    run("detect", "train", f"model={start}", *place, f"epochs={epochs}", *_SHORT_RUN.split(), *_NO_WASTE.split())
    run("export", f"model={out}/weights/last.pt", "format=onnx")


def _write_split(photos: list[Photo], out: Path) -> None:
    """With boxes only, because Ultralytics misreads a label file that mixes boxes and polygons."""
    for folder in ("images", "labels"):
        (out / folder).mkdir(parents=True)
    for number, photo in enumerate(photos):
        (out / "images" / f"{number}.jpg").symlink_to(photo.path)
        classes = [CLASSES.index(name) for name in photo.classes]
        sizes = photo.boxes[:, 2:] - photo.boxes[:, :2]
        centres = photo.boxes[:, :2] + sizes / 2
        np.savetxt(out / "labels" / f"{number}.txt", np.column_stack([classes, centres, sizes]), "%g")


if __name__ == "__main__":
    typer.run(main)
