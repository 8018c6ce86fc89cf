"""Finds the enrolled product that an item is, by its embedding and its size."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from pickcell.config.enrolled import Size
from pickcell.core.arrays import Array
from pickcell.perception.goods.enrolled import Product
from pickcell.perception.goods.large_model import LargeModel
from pickcell.perception.model import SHIPPED

USUAL_LOOKS = SHIPPED / "usual_looks.npz"
_STORED_COMPONENTS = 192
_REGULARISING_VARIANCE = 0.002
"""A direction in which goods vary less than this is hardly discounted."""
_PRODUCTS_FOR_A_QUARTER = 100
"""With so many products, their own spread makes up a quarter of what is discounted."""
_NEAREST_PHOTO_WEIGHT = 1 / 3
"""The rest of a likeness comes from the mean of the product's photos."""
_CROWD = 4
_CROWD_WEIGHT = 0.5
"""An item that is like many products is probably none of them, so the next best likenesses count against it."""
_LEAST_LEAD = 0.02
"""Over the best product of another class."""
_LEAST_LIKENESS = 0.33
_LEAST_LIKENESS_WITH_SIZE = 0.28
_LEAST_PARCEL_LIKENESS = 0.8
_LEAST_PARCEL_LIKENESS_WITH_SIZE = 0.55
"""Any two cartons are far more alike than any two products."""
_SCORE_SCALE = 0.04
"""Of the logistic curve that turns a likeness into a score."""
_INDISTINGUISHABLE = 0.7
"""The likeness of two products' mean looks from which they cannot be told apart."""


class Match(NamedTuple):
    product: Product
    score: float
    """Above 0.5, the item is more likely this product than not."""


def save_usual(embeddings: Array, phrases: Array, path: Path) -> None:
    """Stores the mean of many goods' embeddings, and the directions in which they and the classes' words vary."""
    mean = embeddings.mean(axis=0)
    phrase_spread = phrases - phrases.mean(axis=0)
    deviations = np.concatenate([embeddings - mean, 2**0.5 * phrase_spread])
    _, singular_values, directions = np.linalg.svd(deviations, full_matrices=False)
    components = singular_values[:, None] * directions / len(deviations) ** 0.5
    np.savez(path, mean=mean, components=components[:_STORED_COMPONENTS].astype(np.float16))


class Gallery:
    """Compares embeddings after whitening, which discounts what all goods vary in, such as light, pose and kind."""

    def __init__(self, products: list[Product], model: LargeModel) -> None:
        self._products = products
        embeddings = np.concatenate([product.embeddings for product in products])
        self._mean, self._whitening = _whitening(embeddings, len(products))
        self._photos = self._whitened(embeddings)
        self._first_photos = np.cumsum([0, *(len(product.looks) for product in products[:-1])])
        self._means = _unit(np.add.reduceat(self._photos, self._first_photos))
        self._is_parcel = [product.looks_like_a_parcel(model) for product in products]
        self._goods = np.array([product.goods for product in products])

    def may_hold(self, size: Size | None) -> bool:
        """Whether an item of this size could be one of the products."""
        return any(product.has_size(size) is not False for product in self._products)

    def match(self, embeddings: Array, size: Size | None) -> Match | None:
        """The likeliest product for an item's photos. None if its size rules all out, or two classes are as likely."""
        likenesses = self._likenesses(_unit(self._whitened(embeddings).sum(axis=0)))
        order = np.argsort(-likenesses)
        possible = (index for index in order if self._products[index].has_size(size) is not False)
        best = next(possible, None)
        if best is None:
            return None
        rival = next((index for index in possible if self._goods[index] != self._goods[best]), None)
        if rival is not None and likenesses[best] - likenesses[rival] < _LEAST_LEAD:
            return None
        crowd = likenesses[order[order != best][:_CROWD]].clip(0).sum() / _CROWD
        excess = likenesses[best] - _CROWD_WEIGHT * crowd - self._least_likeness(best, size)
        return Match(self._products[best], float(1 / (1 + np.exp(-excess / _SCORE_SCALE))))

    def double_of(self, product: Product) -> Product | None:
        """One of another class from which neither look nor size tells this product of the gallery."""
        likenesses = self._means @ self._means[self._products.index(product)]
        for other, likeness in zip(self._products, likenesses, strict=True):
            if other.goods == product.goods or likeness < _INDISTINGUISHABLE:
                continue
            if not (other.sizes and product.sizes) or any(map(other.has_size, product.sizes)):
                return other
        return None

    def _least_likeness(self, index: int, size: Size | None) -> float:
        has_size = self._products[index].has_size(size)
        if self._is_parcel[index]:
            return _LEAST_PARCEL_LIKENESS_WITH_SIZE if has_size else _LEAST_PARCEL_LIKENESS
        return _LEAST_LIKENESS_WITH_SIZE if has_size else _LEAST_LIKENESS

    def _likenesses(self, look: Array) -> Array:
        nearest = np.maximum.reduceat(self._photos @ look, self._first_photos)
        return _NEAREST_PHOTO_WEIGHT * nearest + (1 - _NEAREST_PHOTO_WEIGHT) * (self._means @ look)

    def _whitened(self, embeddings: Array) -> Array:
        return _unit((embeddings - self._mean) @ self._whitening)


def _whitening(embeddings: Array, products: int) -> tuple[Array, Array]:
    """The mean and the matrix. The more products a site has, the more its own photos count beside the usual ones."""
    with np.load(USUAL_LOOKS) as stored:
        usual_mean = stored["mean"]
        components = stored["components"].astype(np.float32)
    share = (products / (products + _PRODUCTS_FOR_A_QUARTER)) ** 2
    mean = (1 - share) * usual_mean + share * embeddings.mean(axis=0)
    deviations = embeddings - mean
    covariance = (1 - share) * components.T @ components + share * deviations.T @ deviations / len(deviations)
    variances, directions = np.linalg.eigh(covariance)
    return mean, directions / np.sqrt(variances + _REGULARISING_VARIANCE)


def _unit(rows: Array) -> Array:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)
