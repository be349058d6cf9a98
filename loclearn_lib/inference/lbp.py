"""Loopy belief propagation, in its min-sum form: on costs, which are logarithms."""

import numpy as np

from loclearn_lib.inference.nodes import Solution
from loclearn_lib.inference.tables import MessageCRF

_TOLERANCE = 1e-4  # of the largest message


def lbp(crf: MessageCRF, max_iter: int | None = None, damping: float = 0.0) -> Solution:
    """Nodes send in turn until no message moves, for at most `max_iter` sweeps (4N by default).

    A message keeps the share `damping` of its old value. The best labelling of any sweep is kept.
    """
    spans = [slice(*ends) for ends in zip(crf.offsets, crf.offsets[1:], strict=False)]
    unary = [(costs - costs.min()).astype(np.float32) for costs in crf.unary]
    messages = crf.new_messages()
    labels = np.zeros(len(crf), np.int64)
    best, lowest, converged = labels, np.inf, False

    for iteration in range(1, (max_iter or 4 * len(crf)) + 1):  # noqa: B007
        before = messages.copy()
        for node, span in enumerate(spans):
            crf.send(node, unary[node] + messages[:, span].sum(axis=0), messages, range(len(crf)))
            messages[node] += damping * (before[node] - messages[node])
        # Each choice is conditioned on the earlier ones, so that ties are broken consistently.
        given_earlier = np.zeros(crf.offsets[-1], np.float32)
        for node, span in enumerate(spans):
            ahead = unary[node] + messages[node + 1 :, span].sum(axis=0)
            labels[node] = (ahead + given_earlier[span]).argmin()
            crf.add_choice(node, labels[node], given_earlier)
        if (energy := crf.energy(labels)) < lowest:
            best, lowest = labels.copy(), energy
        if converged := bool(np.abs(messages - before).max() <= _TOLERANCE * messages.max()):
            break
    return Solution(best, lowest, None, iteration, converged)
