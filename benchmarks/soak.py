"""A shift through the real nodes, with seeded faults: `python -m benchmarks.soak OUT --items 5000 --kills 50`."""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import typer

from tests.support.shift import FAULTS, KILLS, audit, shift


def main(out: Path, items: int = 5000, kills: int = 50, faults: int = 120, seed: int = 0) -> None:
    """The kills come in the first half, so that the second shows the memory of nodes that keep running."""
    rng = np.random.default_rng(seed)
    out.mkdir(parents=True)
    plan = dict(zip(rng.choice(items, faults, replace=False).tolist(), FAULTS * faults, strict=False))
    early = [number for number in range(items // 2) if number not in plan]
    plan |= dict(zip(rng.choice(early, kills, replace=False).tolist(), KILLS * kills, strict=False))
    tally: Counter[tuple[str, str]] = Counter()
    with shift(out) as (site, warehouse):
        for number in range(items):
            if number in (items // 5, 2 * items // 5):
                warehouse.stop() if number == items // 5 else warehouse.start()
            capture = int(rng.choice(6, p=[0.24, 0.24, 0.02] * 2))
            tally[plan.get(number, "none"), site.sort(f"item-{number}", capture, plan.get(number, ""))["outcome"]] += 1
            if (number + 1) % max(1, items // 20) == 0:
                print(f"{number + 1} items; MB: {site.memory_mb()}", flush=True)
        wrong = audit(site, warehouse, out)
        repeated = sum(len(copies) > 1 for copies in warehouse.received.values())
    for (fault, outcome), count in sorted(tally.items()):
        print(f"{fault}: {count} {outcome}")
    print(f"{len(site.truth)} items, of which {repeated} were posted more than once")
    print("\n".join(wrong) or "Each has one outcome, which is true, stored and received.")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    typer.run(main)
