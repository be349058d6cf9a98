"""The CRF of LocLearn, whose pairwise potentials are squared distances."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from loclearn_lib.inference.nodes import CRF, finite_array
from loclearn_lib.inference.tables import TableCRF
from loclearn_lib.runtime.errors import InputError

_MOST_KEPT_LABELS = 10_000  # of all nodes together, whose tables take 200 MB


class DistanceCRF(CRF):
    """E = Σ_n ρ_n u_n + Σ_{n<m} ρ_n ρ_m Σ_cue α_cue |x_n − x_m|²  (thesis, equations 2.1 to 2.4).

    Parameters
    ----------
    unary : N arrays of shape (W_n,); W_n may differ between nodes.
    features : {cue: N arrays of shape (W_n, D_cue)}. Float arrays are kept, not copied.
    weights : {cue: α}, none negative.
    responsibilities : the N weights ρ of the nodes, used as given; ones by default.

    Examples
    --------
    >>> DistanceCRF([[0, 1], [0]], {"x": [[[0], [3]], [[2]]]}, {"x": 1}).energy([0, 0])
    4.0
    """

    def __init__(
        self,
        unary: Iterable[ArrayLike],
        features: Mapping[str, Iterable[ArrayLike]],
        weights: Mapping[str, float],
        *,
        responsibilities: ArrayLike | None = None,
    ) -> None:
        super().__init__(unary)
        if odd := set(features) ^ set(weights):
            raise InputError(f"the cue {min(odd)!r} needs both features and a weight")
        self.weights = {cue: float(weights[cue]) for cue in features}
        for cue, weight in self.weights.items():
            if not 0 <= weight < np.inf:
                raise InputError(f"the weight of {cue!r} must be finite and not negative: {weight}")
        self.features = {cue: self._checked_features(cue, list(x)) for cue, x in features.items()}
        self.responsibilities = self._checked_responsibilities(responsibilities)
        self._distances: list[TableCRF] | None = None  # shared by those that are `reweighted`

    def reweighted(self, unary: Iterable[ArrayLike], responsibilities: ArrayLike) -> Self:
        """The same distances with other costs and ρ. Small tables are then computed only once."""
        other = copy(self)
        CRF.__init__(other, unary)
        if not np.array_equal(other.sizes, self.sizes):
            raise InputError("new unary costs must have as many labels as the old")
        other.responsibilities = self._checked_responsibilities(responsibilities)
        if self._distances is None and self.offsets[-1] <= _MOST_KEPT_LABELS:
            other._distances = []
        return other

    def restricted(self, labels: Sequence[np.ndarray]) -> "DistanceCRF":
        """With some of each node's labels."""

        def kept(arrays: list[np.ndarray]) -> list[np.ndarray]:
            return [x[some] for x, some in zip(arrays, labels, strict=True)]

        features = {cue: kept(arrays) for cue, arrays in self.features.items()}
        rho = self.responsibilities
        return DistanceCRF(kept(self.unary), features, self.weights, responsibilities=rho)

    def energy(self, labels: ArrayLike) -> float:
        """The energy in float64, by code that no solver shares."""
        labels, rho = self._checked(labels), self.responsibilities
        energy = rho @ [costs[label] for costs, label in zip(self.unary, labels, strict=True)]
        for cue, arrays in self.features.items():
            chosen = np.array([x[label] for x, label in zip(arrays, labels, strict=True)], float)
            # Σ_{n<m} ρ_n ρ_m |x_n − x_m|² = Σρ · Σ_n ρ_n |x_n − mean|², which is linear in N.
            chosen -= rho @ chosen / (rho.sum() or 1)
            energy += self.weights[cue] * rho.sum() * (rho @ np.einsum("nd,nd->n", chosen, chosen))
        return float(energy)

    def points(self, spare_columns: int = 0) -> np.ndarray:
        """All labels as (ΣW, ΣD) float32 points whose squared distances are the weighted sums.

        They are centred, since float32 products of points far from the origin lose their digits.
        """
        cues = [cue for cue, weight in self.weights.items() if weight]
        ends = np.cumsum([0, *(self.features[cue][0].shape[1] for cue in cues)])
        points = np.empty((self.offsets[-1], ends[-1] + spare_columns), np.float32)
        for cue, first, last in zip(cues, ends, ends[1:], strict=False):
            centre, scale = self.features[cue][0].mean(axis=0), self.weights[cue] ** 0.5
            for start, x in zip(self.offsets, self.features[cue], strict=False):
                centred = x - centre
                np.multiply(centred, scale, out=points[start : start + len(x), first:last])
        return points

    def to_tables(self) -> TableCRF:
        """The same energy as dense tables. Refused at once if they would not fit in memory."""
        rho = self.responsibilities
        crf = TableCRF(weight * costs for weight, costs in zip(rho, self.unary, strict=True))
        crf.tables_into(0)
        if self._distances is None:
            return self._filled(crf, rho)
        if not self._distances:
            self._distances.append(self._filled(TableCRF(self.unary), np.ones(len(self))))
        for node in range(1, len(self)):
            factors = (rho[node] * rho[:node]).astype(np.float32).repeat(self.sizes[:node])[:, None]
            np.multiply(self._distances[0].tables_into(node), factors, out=crf.tables_into(node))
        return crf

    def _filled(self, crf: TableCRF, rho: np.ndarray) -> TableCRF:
        # ρρ'|x − y|² = ρ(x, |x|², 1) · ρ'(−2y, 1, |y|²), so a matrix product writes whole tables.
        left = self.points(spare_columns=2)
        left[:, -2], left[:, -1] = np.einsum("wd,wd->w", left[:, :-2], left[:, :-2]), 1
        used = np.asarray(left.any(axis=0))
        if not used.all():  # most bins of a histogram are empty in a whole set
            used[-2:] = True
            left = left.compress(used, axis=1)
        left *= rho.astype(np.float32).repeat(self.sizes)[:, None]
        for node in range(1, len(self)):
            rows = left[self.offsets[node] : self.offsets[node + 1]]
            right = np.column_stack([-2 * rows[:, :-2], rows[:, -1], rows[:, -2]])
            np.matmul(left[: self.offsets[node]], right.T, out=crf.tables_into(node))
        return crf

    def _checked_responsibilities(self, given: ArrayLike | None) -> np.ndarray:
        rho = np.ones(len(self)) if given is None else np.array(given, float)
        if rho.shape != (len(self),):
            raise InputError(f"expected {len(self)} responsibilities, not the shape {rho.shape}")
        if not (valid := np.isfinite(rho) & (rho >= 0)).all():
            node = valid.argmin()
            raise InputError(f"node {node}: the responsibility must be finite and not negative")
        return rho

    def _checked_features(self, cue: str, given: list[ArrayLike]) -> list[np.ndarray]:
        if len(given) != len(self):
            raise InputError(
                f"node {min(len(given), len(self))}: there are {len(self)} nodes with unary costs"
                f" but {len(given)} with {cue!r} features"
            )
        arrays = [
            finite_array(x, 2, f"node {n}: the {cue!r} features") for n, x in enumerate(given)
        ]
        for node, x in enumerate(arrays):
            if x.shape != (shape := (int(self.sizes[node]), arrays[0].shape[1])):
                raise InputError(
                    f"node {node}: the {cue!r} features have shape {x.shape}, not {shape}"
                )
        return arrays
