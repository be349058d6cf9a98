"""Locality-sensitive binary codes (Raginsky and Lazebnik, 2009), and distances read back from them."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from loclearn_lib.runtime.errors import InputError

CEILING = 4 / np.pi**2  # the expected share of differing bits between points infinitely far apart


class LSBC(TransformerMixin, BaseEstimator):
    """Bit i is cos(x · r_i + b_i) + t_i > 0, with r ~ N(0, κI), b ~ U(0, 2π), t ~ U(−1, 1).

    `transform` packs the bits into (n, ⌈n_bits / 8⌉) bytes. Under one seed, a longer code starts
    with the shorter one.

    Parameters
    ----------
    n_bits, kappa, random_state : the length, the bandwidth κ and the seed.

    Examples
    --------
    >>> LSBC(16).fit_transform(np.eye(3)).shape
    (3, 2)
    """

    def __init__(self, n_bits: int = 256, kappa: float = 1.0, random_state: int | None = 0) -> None:
        self.n_bits = n_bits
        self.kappa = kappa
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Draw the projections. Only the number of columns of `X` matters."""
        if self.n_bits < 1 or not 0 < self.kappa < np.inf:
            raise InputError(
                f"n_bits and kappa must be positive, not {self.n_bits} and {self.kappa}"
            )
        shape = self.n_bits, validate_data(self, X).shape[1]
        normal, uniform = np.random.default_rng(self.random_state).spawn(2)
        self.directions_ = normal.standard_normal(shape, np.float32) * np.float32(self.kappa**0.5)
        drawn = uniform.uniform((0, -1), (2 * np.pi, 1), (self.n_bits, 2))
        self.phases_, self.thresholds_ = drawn.T.astype(np.float32, order="C")
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self.encode(validate_data(self, X, dtype=np.float32, reset=False))

    def encode(self, rows: np.ndarray) -> np.ndarray:
        """`transform` without its checks."""
        angles = rows @ self.directions_.T
        return np.packbits(np.cos(angles + self.phases_) + self.thresholds_ > 0, axis=1)


def expected_share(squared_distance: ArrayLike, kappa: float) -> np.ndarray:
    """The expected share of differing bits: (8/π²) Σ_m (1 − exp(−κ m² d² / 2)) / (4m² − 1)."""
    m = np.arange(1, 3000)
    decay = np.exp(-kappa / 2 * np.multiply.outer(squared_distance, m**2))
    # The terms' ones add up to ½ exactly. Past the last term, the decay is taken to stay as it is.
    return CEILING * (1 - 2 * decay @ (1 / (4 * m**2 - 1)) - decay[..., -1] / (2 * m[-1] + 1))


def thesis_distances(n_bits: int, kappa: float) -> np.ndarray:
    """Equation 4.4: the squared distance for each Hamming distance from 0 to `n_bits`.

    From half the bits on, the logarithm's argument is clamped to the machine epsilon, as published.
    """
    shares = np.arange(n_bits + 1) / n_bits
    return -2 / kappa * np.log(np.maximum(1 - 2 * shares, np.finfo(float).eps))


def exact_distances(n_bits: int, kappa: float, cap: float) -> np.ndarray:
    """The inverse of `expected_share` for each Hamming distance, up to the squared distance `cap`.

    The curve levels off, so shares near its ceiling have no useful inverse.
    """
    distances = np.linspace(0, np.sqrt(min(cap, 50 / kappa)), 512)  # beyond that the curve is flat
    shares = np.arange(n_bits + 1) / n_bits
    return np.interp(shares, expected_share(distances**2, kappa), distances, right=cap**0.5) ** 2
