"""One set's photos and windows: small enough to send to a worker, or to key the cache."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from loclearn_lib.cues.cue import Cue
from loclearn_lib.data.photos import Photo
from loclearn_lib.localization.candidates import Candidates
from loclearn_lib.objectness.proposer import Proposals
from loclearn_lib.runtime.cache import Arrays, cached


@dataclass(frozen=True)
class Problem:
    """Each photo's proposals, and those of photos without the class where learning needs them."""

    photos: Sequence[Photo]
    proposals: Sequence[Proposals]
    negatives: Sequence[Photo] = ()
    negative_proposals: Sequence[Proposals] = ()

    def describe(self, cues: Sequence[Cue]) -> tuple[Candidates, Arrays]:
        """The candidates, and each cue's (M, D) negative descriptors."""
        negatives = (
            _negatives(self.negatives, self.negative_proposals, cues) if self.negatives else {}
        )
        return Candidates.describe(self.photos, self.proposals, cues), negatives


@cached
def _negatives(
    photos: Sequence[Photo], proposals: Sequence[Proposals], cues: Sequence[Cue]
) -> Arrays:
    features = Candidates.describe(photos, proposals, cues).features
    return {cue: np.concatenate(x) for cue, x in features.items()}
