"""What every CRF has: nodes, each with its labels' unary costs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.summary import summarised


@summarised
@dataclass(frozen=True)
class Solution:
    """A label for each node, and its energy. No labelling lies below `lower_bound`, if there is one.

    `converged` is False where the solver was stopped by its limit on iterations.

    Parameters
    ----------
    labels, energy : an integer for each node, and their cost.
    lower_bound, iterations, converged : what the solver knows beyond that.
    """

    labels: np.ndarray
    energy: float
    lower_bound: float | None = None
    iterations: int = 1
    converged: bool = True

    @property
    def certified(self) -> bool:
        """Whether the bound proves these labels optimal, to the precision of float32 tables."""
        return self.lower_bound is not None and self.converged


class CRF(ABC):
    """A conditional random field. Laid end to end, node n's labels are `spans[n]`."""

    def __init__(self, unary: Iterable[ArrayLike]) -> None:
        self.unary = [
            finite_array(costs, 1, f"node {node}: the unary costs").astype(np.float64)
            for node, costs in enumerate(unary)
        ]
        if not self.unary:
            raise InputError("a CRF needs at least one node")
        self.sizes = np.array([len(costs) for costs in self.unary])
        if not self.sizes.all():
            raise InputError(f"node {self.sizes.argmin()} has no labels")
        self.offsets = np.concatenate([[0], self.sizes.cumsum()])
        self.spans = [slice(*ends) for ends in pairwise(self.offsets.tolist())]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self):,} nodes with up to {self.sizes.max():,} labels)"

    def __len__(self) -> int:
        return len(self.unary)

    @abstractmethod
    def energy(self, labels: ArrayLike) -> float:
        """The cost of one label for each node."""

    def _checked(self, labels: ArrayLike) -> np.ndarray:
        labels = np.asarray(labels)
        if labels.shape != (len(self),) or labels.dtype.kind not in "iu":
            raise InputError(f"expected {len(self)} integer labels, one for each node")
        if (outside := (labels < 0) | (labels >= self.sizes)).any():
            node = outside.argmax()
            raise InputError(
                f"node {node} has {self.sizes[node]} labels, so no label {labels[node]}"
            )
        return labels.astype(np.int64)


def finite_array(values: ArrayLike, dimensions: int, what: str) -> np.ndarray:
    """`values` as floats, uncopied where they already are. `what` names them in errors."""
    try:
        array = np.asarray(values)
        if array.dtype != np.float32:
            array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        raise InputError(f"{what} are not an array of numbers") from None
    if array.ndim != dimensions:
        raise InputError(f"{what} must be {dimensions}-D, not of shape {array.shape}")
    if not np.isfinite(array).all():
        raise InputError(f"{what} hold NaN or infinite values")
    return array
