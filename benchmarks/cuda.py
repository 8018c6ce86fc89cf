"""Compares the answers and times of inspections on the CPU and with CUDA: `python -m benchmarks.cuda SITE...`.

It needs onnxruntime-gpu. Each capture is inspected once with each, so the times include new input shapes.
"""

import os
from collections import defaultdict
from pathlib import Path

import numpy as np
import typer

from pickcell.config.rig_file import load_rig
from pickcell.config.sorting import Sorting
from pickcell.core.inspection import Inspection
from pickcell.core.memory import keep_freed_memory
from pickcell.inspector import Inspector
from tests.support.sizes import captures_of

Pair = tuple[Inspection, Inspection]
"""From the CPU, and from CUDA."""


def main(sites: list[Path], parcels_only: bool = False) -> None:
    """`--parcels-only` leaves out the large model, as that key of the sorting file does."""
    keep_freed_memory()
    sorting = Sorting(parcels_only=parcels_only)
    for site in sites:
        pairs = list(zip(_inspect(site, sorting, "cpu"), _inspect(site, sorting, "cuda"), strict=True))
        print(f"{site.name}: {_agreement(pairs)}")
        by_status = defaultdict(list)
        for pair in pairs:
            by_status[pair[0].status].append(pair)
        for status, of_status in sorted(by_status.items()):
            print(f"  {len(of_status)} {status}: {_times(of_status)}")


def _inspect(site: Path, sorting: Sorting, provider: str) -> list[Inspection]:
    os.environ["PICKCELL_PROVIDER"] = provider
    rig = load_rig(site / "rig" / "rig.yaml")
    inspector = Inspector(rig, sorting)
    captures = [images for _, images in captures_of(site, rig)]
    # This loads the models.
    inspector.examine(captures[0])
    return [inspector.examine(images) for images in captures]


def _answer(inspection: Inspection) -> tuple[object, ...]:
    goods = inspection.goods.name if inspection.goods else None
    return inspection.status, goods, [barcode.text for barcode in inspection.barcodes]


def _agreement(pairs: list[Pair]) -> str:
    same = sum(_answer(cpu) == _answer(cuda) for cpu, cuda in pairs)
    differences_m = [
        np.abs(cpu.measurement.cuboid.size - cuda.measurement.cuboid.size).max()
        for cpu, cuda in pairs
        if cpu.measurement and cuda.measurement
    ]
    largest_mm = 1000 * max(differences_m, default=0)
    return f"the same status, class and codes in {same} of {len(pairs)}; sizes differ by up to {largest_mm:.2f} mm"


def _times(pairs: list[Pair]) -> str:
    totals_ms = 1000 * np.array([[inspection.seconds["total"] for inspection in pair] for pair in pairs])
    cpu_ms, cuda_ms = np.median(totals_ms, axis=0)
    slowest_cpu_ms, slowest_cuda_ms = totals_ms.max(axis=0)
    return (
        f"CPU {cpu_ms:.0f} ms (at most {slowest_cpu_ms:.0f}), CUDA {cuda_ms:.0f} ms (at most {slowest_cuda_ms:.0f}),"
        f" ratio {cuda_ms / cpu_ms:.2f}"
    )


if __name__ == "__main__":
    typer.run(main)
