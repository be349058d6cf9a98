"""How the descriptors of a set's candidates become pairwise costs."""

from dataclasses import dataclass

import numpy as np

from loclearn_lib.inference.crf import DistanceCRF
from loclearn_lib.inference.nodes import CRF
from loclearn_lib.localization.candidates import Candidates, chosen
from loclearn_lib.runtime.stored import Part


@dataclass(frozen=True)
class Potentials(Part, stored_as="localization.Potentials"):
    """Makes the CRF of a set's candidates. This one keeps the squared distances as they are.

    A subclass writes `crf`.
    """

    def crf(
        self, candidates: Candidates, unary: np.ndarray, weights: dict[str, float], rho: np.ndarray
    ) -> CRF:
        features = {cue: candidates.features[cue] for cue in weights}
        return DistanceCRF(unary, features, weights, responsibilities=rho)

    def distances_to_others(
        self, cue: str, candidates: Candidates, rho: np.ndarray, labels: np.ndarray
    ) -> np.ndarray:
        """(N, W): Σ_{m≠n} ρ_m |x − x_m|² for each window x of photo n, where photo m chose x_m."""
        x = candidates.features[cue]
        norms = np.einsum("nwd,nwd->nw", x, x)
        pulls, lengths = rho[:, None] * chosen(x, labels), rho * chosen(norms, labels)
        products = np.einsum("nwd,nd->nw", x, (pulls.sum(axis=0) - pulls).astype(np.float32))
        return (
            (rho.sum() - rho)[:, None] * norms - 2 * products + (lengths.sum() - lengths)[:, None]
        )
