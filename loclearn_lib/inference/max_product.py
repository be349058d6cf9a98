"""How LBP on probabilities, as the thesis ran it, can fail."""

import numpy as np

from loclearn_lib.inference.sparse import SparseCRF


def collapses(crf: SparseCRF, sweeps: int = 5) -> bool:
    """Whether max-product leaves some node no label, when entries that are not stored are impossible.

    One message of zero rules a label out for good.
    """
    allowed = {}
    for (n, m), table in crf.tables.items():
        allowed[n, m] = crf.table(n, m) < table.fill
        allowed[m, n] = allowed[n, m].T
    # Products of positive numbers stay positive, so it is enough to follow the zeros.
    zeros = np.zeros((len(crf), crf.offsets[-1]), bool)
    for _ in range(sweeps):
        before = zeros.sum()
        for n, m in allowed:
            received = zeros[:, crf.spans[n]]
            alive = received.sum(axis=0) == received[m]
            zeros[n, crf.spans[m]] = ~allowed[n, m][alive].any(axis=0)
        if zeros.sum() == before:
            break
    return any(zeros[:, span].any(axis=0).all() for span in crf.spans)
