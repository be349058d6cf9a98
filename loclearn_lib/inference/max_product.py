"""LBP on probabilities, as the thesis ran it. It is here to show how it fails."""

from itertools import product

import numpy as np

from loclearn_lib.inference.sparse import SparseCRF


def collapses(crf: SparseCRF, sweeps: int = 5) -> bool:
    """Whether max-product leaves some node no label, when entries that are not stored are impossible.

    One message of zero rules a label out for good.

    Parameters
    ----------
    crf, sweeps : a `SparseCRF` with an infinite fill, and how long to pass messages.

    Returns
    -------
    True if it does.

    Examples
    --------
    >>> from loclearn_lib.inference import SparseTable
    >>> empty = SparseTable(np.zeros(2, int), np.empty(0, int), np.empty(0), np.inf)
    >>> collapses(SparseCRF([[0], [0]], {(0, 1): empty}))
    True
    """
    factors = {}
    for (n, m), table in crf.tables.items():
        costs = crf.table(n, m)
        factors[n, m] = np.where(costs < table.fill, np.exp(-costs), 0).astype(np.float32)
        factors[m, n] = factors[n, m].T
    messages = np.ones((len(crf), crf.offsets[-1]))
    for _, (n, m) in product(range(sweeps), factors):
        received = np.delete(messages[:, crf.spans[n]], m, axis=0).prod(axis=0)
        alive = (belief := np.exp(crf.unary[n].min() - crf.unary[n]) * received) > 0
        message = (belief[alive, None] * factors[n, m][alive]).max(axis=0, initial=0)
        messages[n, crf.spans[m]] = message / (message.max() or 1)
    return any((messages[:, span] == 0).any(axis=0).all() for span in crf.spans)
