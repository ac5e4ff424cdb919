"""Seeded, spatially correlated, log-normal permeability."""

import numpy as np

from reservoir.model import Field, Geology, Model


def draw_permeability(model: Model, geology: Geology, seed: int | np.random.SeedSequence) -> Field:
    """A whole field whose logarithm has the covariance sigma² exp(-Σ (lag / correlation)²).

    That covariance is a product over the axes, so colouring white noise along each in turn gives
    it exactly, without the wrap-around of a spectral method.
    """
    shape = model.cells[::-1]
    if geology.sigma == 0:
        return np.full(shape, geology.median)
    field = np.random.default_rng(seed).standard_normal(shape)
    for count, spacing, length in zip(model.cells, model.spacing, geology.correlation, strict=True):
        # Consumes the last axis and puts it first, so three turns restore the order.
        field = np.tensordot(_correlation_root(count, spacing / length), field, axes=(1, 2))
    return geology.median * np.exp(geology.sigma * field)


def _correlation_root(count: int, step: float) -> Field:
    position = np.arange(count) * step
    values, vectors = np.linalg.eigh(np.exp(-(np.subtract.outer(position, position) ** 2)))
    # The symmetric root is unique, whichever signs this machine's LAPACK gives the eigenvectors.
    root: Field = (vectors * np.sqrt(values.clip(min=0))) @ vectors.T
    return root
