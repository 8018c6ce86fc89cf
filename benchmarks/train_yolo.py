"""Trains the peer, YOLO11n, on one core: `python -m benchmarks.train_yolo --help`.

Ultralytics is AGPL, so it lives in an environment of its own and is only started as a program.
"""

import json
import os
import resource
import subprocess
from pathlib import Path
from typing import Annotated

import typer
import yaml

# Its defaults are made for hundreds of epochs. These suit the few that one core manages.
_SHORT_RUN = "optimizer=AdamW lr0=0.002 nbs=16 warmup_epochs=0.3 warmup_bias_lr=0 close_mosaic=2"
_NO_WASTE = "device=cpu workers=0 cache=ram val=False plots=False"


def main(
    yolo: Annotated[Path, typer.Argument(exists=True, help="The `yolo` program of a throwaway environment.")],
    photos: Annotated[Path, typer.Argument(exists=True, help="A folder with train/images and val/images.")],
    rendered: Annotated[Path, typer.Argument(exists=True, help="A folder with more images to train on.")],
    out: Path,
    start: Annotated[str, typer.Option(help="yolo11n.pt is pretrained, and yolo11n.yaml is not.")] = "yolo11n.pt",
    hours: float = 2,
    side: int = 416,
) -> None:
    """Writes OUT/weights/last.onnx, and the CPU time into OUT/training.json."""
    photos = photos.absolute()
    rendered = rendered.absolute()
    out = out.absolute()
    out.mkdir(parents=True)
    folders = {"train": [f"{photos}/train/images", f"{rendered}/images"], "val": f"{photos}/val/images"}
    data = out / "data.yaml"
    data.write_text(yaml.safe_dump(folders | {"names": ["carton"]}))

    def run(*arguments: str) -> None:
        subprocess.run([yolo, *arguments, f"imgsz={side}"], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})

    place = [f"data={data}", f"project={out.parent}", f"name={out.name}", "exist_ok=True"]
    settings = f"time={hours} {_SHORT_RUN} {_NO_WASTE}".split()
    run("detect", "train", f"model={start}", *place, *settings)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    facts = {"start": start, "side": side, "cpu_minutes": round((used.ru_utime + used.ru_stime) / 60)}
    (out / "training.json").write_text(json.dumps(facts))
    run("export", f"model={out}/weights/last.pt", "format=onnx")


if __name__ == "__main__":
    typer.run(main)
