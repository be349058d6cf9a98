"""Binary GIST LocLearn (thesis, section 4.3): one cue's distances are read from its codes."""

from dataclasses import dataclass

import numpy as np

from loclearn_lib.distances.lsbc import BinaryCodes, exact_distances, thesis_distances
from loclearn_lib.distances.popcount import hamming
from loclearn_lib.inference.crf import DistanceCRF
from loclearn_lib.inference.nodes import CRF
from loclearn_lib.localization.candidates import Candidates
from loclearn_lib.localization.loclearn import LocLearn
from loclearn_lib.localization.loop import Potentials
from loclearn_lib.runtime.errors import InputError


@dataclass(frozen=True)
class HammingPotentials(Potentials):
    """The descriptors of `cue` are packed codes; h differing bits cost `distances[h]`."""

    cue: str
    distances: np.ndarray

    def crf(
        self, candidates: Candidates, unary: np.ndarray, weights: dict[str, float], rho: np.ndarray
    ) -> CRF:
        others = {cue: weight for cue, weight in weights.items() if cue != self.cue}
        features = {cue: candidates.features[cue] for cue in others}
        tables = DistanceCRF(unary, features, others, responsibilities=rho).to_tables()
        codes = candidates.features[self.cue]
        for node in range(1, len(codes)):
            counts = hamming(codes[node], np.concatenate(codes[:node])).T
            costs = (weights[self.cue] * rho[node] * self.distances).astype(np.float32).take(counts)
            costs *= rho[:node].astype(np.float32).repeat(codes.shape[1])[:, None]
            tables.tables_into(node)[:] += costs
        return tables


def with_binary_codes(
    model: LocLearn, cue: str, n_bits: int, kappa: float, cap: float | None = None
) -> LocLearn:
    """A fitted model with one cue encoded under the model's seed, and the same weights.

    Distances come from equation 4.4 or, given the squared distance `cap`, from the exact inverse.
    """
    if cue not in [own.name for own in model.cues]:
        raise InputError(f"this model has no cue {cue!r} to encode")
    if model.learning or model.voting:
        raise InputError("learning and voting need descriptors, not binary codes")
    cues = [
        BinaryCodes(own, n_bits, kappa, model.random_state) if own.name == cue else own
        for own in model.cues
    ]
    distances = (
        thesis_distances(n_bits, kappa) if cap is None else exact_distances(n_bits, kappa, cap)
    )
    return model.but(cues=cues, potentials=HammingPotentials(cue, distances))
