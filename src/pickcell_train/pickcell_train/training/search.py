"""A genetic search over the recipe's settings, whose crossover follows each gene's correlation with fitness."""

from collections.abc import Callable, Iterator

import numpy as np

from pickcell.core.arrays import Array
from pickcell_train.training.recipe import Recipe

# Each gene's range. Those that start above zero are searched on a logarithmic scale.
GENES = {
    "rate": (1e-4, 5e-3),
    "weight_decay": (0.005, 0.2),
    "box_weight": (3, 15),
    "mosaic_share": (0, 0.7),
    "boundary_share": (0, 0.3),
    "scenario_share": (0, 0.7),
    "translate": (0, 0.25),
    "rotate_deg": (0, 15),
    "shear_deg": (0, 10),
}
_MUTATION_PROBABILITY = 0.2
_MUTATION_STD = 0.15
"""As a share of a gene's range."""


def fitness_of(ap50: float, ap50_95: float) -> float:
    return 0.1 * ap50 + 0.9 * ap50_95


def express(genome: Array, base: Recipe) -> Recipe:
    """The recipe for a genome of numbers between 0 and 1."""
    values = {}
    for gene, (name, (low, high)) in zip(genome, GENES.items(), strict=True):
        value = low * (high / low) ** gene if low else high * gene
        values[name] = float(f"{value:.3g}")
    return base.model_copy(update=values)


def evolve(
    fitness: Callable[[Array], float], *, population: int, generations: int, guided: bool, seed: int
) -> Iterator[tuple[Array, float]]:
    """Every genome that is tried, with its fitness. Parents come from the best that have been tried so far."""
    rng = np.random.default_rng(seed)
    genomes = np.empty((0, len(GENES)))
    scores = np.empty(0)
    for generation in range(generations):
        if generation == 0:
            candidates = [rng.random(len(GENES)) for _ in range(population)]
        else:
            candidates = [_child(rng, genomes, scores, population, guided=guided) for _ in range(population)]
        for genome in candidates:
            score = fitness(genome)
            genomes = np.vstack([genomes, genome])
            scores = np.append(scores, score)
            yield genome, float(score)


def _child(rng: np.random.Generator, genomes: Array, scores: Array, population: int, *, guided: bool) -> Array:
    """A crossover of two of the fittest genomes, with at least one gene mutated."""
    fittest = np.argsort(-scores)[: max(2, population // 2)]
    first, second = genomes[rng.choice(fittest, 2, replace=False)]
    probability_of_first = np.full(len(first), 0.5)
    if guided:
        correlation = (genomes - np.median(genomes, axis=0)).T @ (scores - np.median(scores))
        probability_of_first += 0.5 * np.sign(first - second) * correlation / (np.abs(correlation).max() + 1e-12)
    child = np.where(rng.random(len(first)) < probability_of_first, first, second)
    mutated = rng.random(len(child)) < _MUTATION_PROBABILITY
    mutated[rng.integers(len(child))] = True
    mutations = rng.normal(0, _MUTATION_STD, len(child))
    child[mutated] += mutations[mutated]
    return np.clip(child, 0, 1)
