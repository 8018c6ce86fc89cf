"""Compares embeddings (`looks`) by a linear discriminant, which discounts the directions in which all goods vary."""

from pathlib import Path

import numpy as np

from pickcell.core.arrays import Array

_PRINCIPAL_COMPONENTS = 64
_REGULARISING_VARIANCE = 0.003
"""A component with this variance is discounted by half, and one with far more almost wholly."""


def save_usual(looks: Array, path: Path) -> None:
    """Stores the mean of many goods' embeddings, and their weighted principal components."""
    mean = looks.mean(axis=0)
    _, singular_values, components = np.linalg.svd(looks - mean, full_matrices=False)
    variances = singular_values[:_PRINCIPAL_COMPONENTS] ** 2 / len(looks)
    weights = np.sqrt(variances / (variances + _REGULARISING_VARIANCE))
    directions = weights[:, None] * components[:_PRINCIPAL_COMPONENTS]
    np.savez(path, mean=mean, directions=directions.astype(np.float16))


def templates(products: list[Array], usual: Path) -> Array:
    """A row for each product. Its dot product is 1 with that product's mean embedding, and about 0 with other goods."""
    with np.load(usual) as stored:
        usual_mean = stored["mean"]
        directions = stored["directions"].astype(np.float32)
    product_means = np.array([embeddings.mean(axis=0) for embeddings in products])
    rows = product_means - usual_mean
    rows -= rows @ directions.T @ directions
    return rows / (rows * product_means).sum(axis=1, keepdims=True)
