"""Compares looks, discounting the ways in which the looks of any goods vary. It is a linear discriminant."""

from pathlib import Path

import numpy as np

from pickcell.core.arrays import Array

_DIRECTIONS, _LEAST_VARIANCE = 64, 0.003


def save_usual(looks: Array, path: Path) -> None:
    """The mean of many goods' looks, and the directions in which they vary most."""
    _, spreads, directions = np.linalg.svd(looks - (mean := looks.mean(axis=0)), full_matrices=False)
    variances = spreads[:_DIRECTIONS] ** 2 / len(looks)
    weights = np.sqrt(variances / (variances + _LEAST_VARIANCE))[:, None]
    np.savez(path, mean=mean, directions=(weights * directions[:_DIRECTIONS]).astype(np.float16))


def templates(products: list[Array], usual: Path) -> Array:
    """A row for each product. Times a look, it gives 1 for that product's mean look and about 0 for other goods."""
    with np.load(usual) as stored:
        mean, directions = stored["mean"], stored["directions"].astype(np.float32)
    means = np.array([looks.mean(axis=0) for looks in products])
    rows = means - mean
    rows -= rows @ directions.T @ directions
    return rows / (rows * means).sum(axis=1, keepdims=True)
