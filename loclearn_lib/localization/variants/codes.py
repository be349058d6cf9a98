"""Binary LocLearn (thesis, section 4.3): some cues' distances are read from their codes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from loclearn_lib.cues.cue import Cue, Remembered
from loclearn_lib.data.photos import Photo
from loclearn_lib.distances.lsbc import LSBC, exact_distances, thesis_distances
from loclearn_lib.distances.popcount import hamming
from loclearn_lib.inference.codes import add_coded
from loclearn_lib.inference.crf import DistanceCRF
from loclearn_lib.inference.nodes import CRF
from loclearn_lib.localization.candidates import Candidates, chosen
from loclearn_lib.localization.potentials import Potentials
from loclearn_lib.runtime.errors import InputError

_CAP_QUANTILE = 0.99


@dataclass
class BinaryCodes(Cue, stored_as="distances.BinaryCodes"):
    """A fitted cue whose descriptors are replaced by their packed codes as soon as they are made."""

    cue: Cue
    n_bits: int = 256
    kappa: float = 1.0
    random_state: int = 0

    @property
    def name(self) -> str:
        return self.cue.name

    def describe(self, photo: Photo, windows: np.ndarray) -> np.ndarray:
        floats = self.cue.describe(photo, windows)
        return _encoder(floats.shape[1], self.n_bits, self.kappa, self.random_state).encode(floats)


@lru_cache(maxsize=2)
def _encoder(dimensions: int, n_bits: int, kappa: float, seed: int) -> LSBC:
    return LSBC(n_bits, kappa, seed).fit(np.zeros((1, dimensions)))


@dataclass(frozen=True)
class Codes(Potentials, stored_as="localization.Codes"):
    """The descriptors of `cue` become codes of `bits` bits, at the bandwidth `kappa`.

    Distances come from equation 4.4 or, with `exact`, from the exact inverse up to a fitted `cap_`.

    Parameters
    ----------
    bits, kappa : the length of a code, and the bandwidth of its kernel.
    exact, cap_ : whether distances come from the exact inverse, up to a cap that `fit` sets.
    cue : the name of the cue that is encoded, or the names of several.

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
    cue: str | Sequence[str] = "gist"
    cap_: float | None = None

    @property
    def names(self) -> list[str]:
        return [self.cue] if isinstance(self.cue, str) else list(self.cue)

    def fitted(self, known: Candidates) -> Self:
        """With a high quantile of the squared distances between meta-training photos as the cap."""
        self._require(list(known.features))
        halves = (np.array_split(np.concatenate(known.features[x])[::4], 2) for x in self.names)
        caps = (np.quantile(cdist(*two, "sqeuclidean"), _CAP_QUANTILE) for two in halves)
        return replace(self, cap_=float(max(caps)))

    def encoded(self, cues: Sequence[Cue], seed: int, remember: bool = False) -> list[Cue]:
        """The cues, with these encoded. A sweep is quicker if it can `remember` the floats."""
        self._require([cue.name for cue in cues])
        return [
            BinaryCodes(Remembered(cue) if remember else cue, self.bits, self.kappa, seed)
            if cue.name in self.names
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
        others = {cue: weight for cue, weight in weights.items() if cue not in self.names}
        features = {cue: candidates.features[cue] for cue in others}
        tables = DistanceCRF(unary, features, others, responsibilities=rho).to_tables()
        for cue in self.names:
            codes = np.concatenate(candidates.features[cue])
            add_coded(tables, codes, weights[cue] * self.distances, rho)
        return tables

    def distances_to_others(
        self, cue: str, candidates: Candidates, rho: np.ndarray, labels: np.ndarray
    ) -> np.ndarray:
        if cue not in self.names:
            return super().distances_to_others(cue, candidates, rho, labels)
        codes = candidates.features[cue]
        counts = hamming(np.concatenate(codes), chosen(codes, labels)).reshape(*codes.shape[:2], -1)
        return np.einsum("nwm,nm->nw", self.distances[counts], rho - np.diag(rho))

    def _require(self, cues: list[str]) -> None:
        if missing := set(self.names) - set(cues):
            raise InputError(f"this model has no cue {min(missing)!r} to encode")
