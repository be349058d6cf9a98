"""What a set's own photos say about their background: water around boats, or a drawing style."""

from loclearn_lib.deep.backbone import Encoded
from loclearn_lib.deep.background import CHUNK, Background
from loclearn_lib.deep.neighbours import Neighbours

SAY = 0.1  # in the background; with 0.4, the duller parts of objects are whitened away
_SHARE = 0.35  # of each photo's patches


def surroundings(encoded: Encoded) -> Background:
    """Of the patches that the backbone attends to least, and whose like it passes over too."""
    chosen = encoded.attention.new_empty(encoded.tokens.shape[:2])
    for start in range(0, len(chosen), CHUNK):
        some = encoded.take(slice(start, start + CHUNK))
        near, own = Neighbours(some.neighbours, some.closeness), some.attention[:, :1].float()
        drawn = near.spread(near.spread(own)).maximum(own)[:, 0]
        chosen[start : start + CHUNK] = drawn <= drawn.quantile(_SHARE, dim=1, keepdim=True)
    return Background.of(encoded.tokens, chosen)
