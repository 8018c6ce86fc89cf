"""A shift through the real nodes, with seeded faults: `python -m benchmarks.soak OUT --items 2000`."""

import sys
import traceback
from collections import Counter
from itertools import cycle
from pathlib import Path

import numpy as np
import typer

from tests.support.faults import FAULTS, KILLS, suffer
from tests.support.shift import shift

_CAPTURE_SHARES = [0.24, 0.24, 0.02] * 2
"""Every third capture needs another tool."""


def main(out: Path, items: int = 2000, kills: int = 24, faults: int = 2 * len(FAULTS), seed: int = 0) -> None:
    """Faults and kills come in the first half, so that the second shows the memory of nodes that keep running.

    Half of the items are asked for by a trigger, and half by the action.
    """
    rng = np.random.default_rng(seed)
    out.mkdir(parents=True)
    numbers = rng.choice(items // 2, faults + kills, replace=False).tolist()
    plan = dict(zip(numbers[:faults], cycle(FAULTS))) | dict(zip(numbers[faults:], cycle(KILLS)))
    outage = range(items // 5, 2 * items // 5)
    tally: Counter[tuple[str, str]] = Counter()
    wrong = []
    with shift(out) as site:
        for number in range(items):
            if number == outage.start:
                site.warehouse.stop()
            elif number == outage.stop:
                site.warehouse.start()
            name = f"item-{number}"
            by_action = bool(rng.integers(2))
            if number in plan:
                try:
                    suffer(site, plan[number], name, by_action=by_action)
                except AssertionError:
                    wrong.append(f"{name} was not as it must be after: {plan[number]}")
                    traceback.print_exc()
            else:
                site.sort(name, int(rng.choice(len(_CAPTURE_SHARES), p=_CAPTURE_SHARES)), by_action=by_action)
                site.tend()
            for record in site.told.get((name, 1), [])[:1]:
                tally[plan.get(number, "none"), record.outcome] += 1
            if (number + 1) % max(1, items // 20) == 0:
                print(f"{number + 1} items; MB: {site.memory_mb()}", flush=True)
        wrong += site.audit()
    if unplaced := items - len(plan) - tally["none", "placed"]:
        wrong.append(f"{unplaced} items without a fault were not placed")
    for (fault, outcome), count in sorted(tally.items()):
        print(f"{fault}: {count} {outcome}")
    repeated = sum(len(copies) > 1 for copies in site.warehouse.received.values())
    print(f"{len(site.truth)} items, of which {repeated} were posted more than once")
    print("\n".join(wrong) or "Each has one outcome, which is true, stored and received.")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    typer.run(main)
