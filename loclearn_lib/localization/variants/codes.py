"""Binary GIST LocLearn (thesis, section 4.3): one cue's distances are read from its codes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numba import njit
from scipy.spatial.distance import cdist

from loclearn_lib.cues.cue import Cue, Remembered
from loclearn_lib.distances.lsbc import BinaryCodes, exact_distances, thesis_distances
from loclearn_lib.distances.popcount import hamming
from loclearn_lib.inference.crf import DistanceCRF
from loclearn_lib.inference.nodes import CRF
from loclearn_lib.localization.candidates import Candidates, chosen
from loclearn_lib.localization.potentials import Potentials
from loclearn_lib.runtime.errors import InputError

_CAP_QUANTILE = 0.99
_NODES_AT_ONCE = 16  # their counts stay in the processor's cache


@dataclass(frozen=True)
class Codes(Potentials, stored_as="localization.Codes"):
    """The descriptors of `cue` become codes of `bits` bits, at the bandwidth `kappa`.

    Distances come from equation 4.4 or, with `exact`, from the exact inverse up to a fitted `cap_`.

    Parameters
    ----------
    bits, kappa : the length of a code, and the bandwidth of its kernel.
    exact, cap_ : whether distances come from the exact inverse, up to a cap that `fit` sets.
    cue : the name of the cue that is encoded.

    Examples
    --------
    >>> from loclearn_lib import setup
    >>> from loclearn_lib.data import load_data
    >>> model, fish = setup("classic"), load_data(test_photos=3).test_sets[0]
    >>> model.but(codes=Codes(64, cue="hog")).candidates(fish.photos).features["hog"].shape
    (3, 100, 8)
    """

    bits: int = 256
    kappa: float = 1.0
    exact: bool = False
    cue: str = "gist"
    cap_: float | None = None

    def fitted(self, known: Candidates) -> Self:
        """With a high quantile of the squared distances between meta-training photos as the cap."""
        windows = np.concatenate(known.features[self.cue])[::4]
        distances = cdist(*np.array_split(windows, 2), "sqeuclidean")
        return replace(self, cap_=float(np.quantile(distances, _CAP_QUANTILE)))

    def encoded(self, cues: Sequence[Cue], seed: int, remember: bool = False) -> list[Cue]:
        """The cues, with this one's encoded. A sweep is quicker if it can `remember` the floats."""
        if self.cue not in [cue.name for cue in cues]:
            raise InputError(f"this model has no cue {self.cue!r} to encode")
        return [
            BinaryCodes(Remembered(cue) if remember else cue, self.bits, self.kappa, seed)
            if cue.name == self.cue
            else cue
            for cue in cues
        ]

    @property
    def distances(self) -> np.ndarray:
        """The squared distance for each number of differing bits."""
        if not self.exact:
            return thesis_distances(self.bits, self.kappa)
        if self.cap_ is None:
            raise ValueError("this LocLearn has gained exact codes: fit it again")
        return exact_distances(self.bits, self.kappa, self.cap_)

    def crf(
        self, candidates: Candidates, unary: np.ndarray, weights: dict[str, float], rho: np.ndarray
    ) -> CRF:
        others = {cue: weight for cue, weight in weights.items() if cue != self.cue}
        features = {cue: candidates.features[cue] for cue in others}
        tables = DistanceCRF(unary, features, others, responsibilities=rho).to_tables()
        codes, distances = candidates.features[self.cue], self.distances
        for node in range(1, len(codes)):
            for other in range(0, node, _NODES_AT_ONCE):
                some = slice(other, min(other + _NODES_AT_ONCE, node))
                counts = hamming(np.concatenate(codes[some]), codes[node])
                factors = (weights[self.cue] * rho[node] * rho[some]).repeat(codes.shape[1])
                _add(tables.tables_into(node)[other * codes.shape[1] :], counts, distances, factors)
        return tables

    def distances_to_others(
        self, cue: str, candidates: Candidates, rho: np.ndarray, labels: np.ndarray
    ) -> np.ndarray:
        if cue != self.cue:
            return super().distances_to_others(cue, candidates, rho, labels)
        codes = candidates.features[cue]
        counts = hamming(np.concatenate(codes), chosen(codes, labels)).reshape(*codes.shape[:2], -1)
        return np.einsum("nwm,nm->nw", self.distances[counts], rho - np.diag(rho))


@njit(cache=True)
def _add(table: np.ndarray, counts: np.ndarray, distances: np.ndarray, factors: np.ndarray) -> None:
    for i in range(len(counts)):
        for j in range(counts.shape[1]):
            table[i, j] += factors[i] * distances[counts[i, j]]
