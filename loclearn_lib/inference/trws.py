"""Sequential tree-reweighted message passing (Kolmogorov, 2006)."""

import numpy as np

from loclearn_lib.inference.nodes import Solution, is_tight
from loclearn_lib.inference.tables import MessageCRF


def trws(crf: MessageCRF, max_iter: int = 10) -> Solution:
    """An iteration passes messages forward and back. The best labelling of any iteration is kept.

    It stops early once the lower bound meets that labelling's energy.
    """
    nodes = len(crf)
    spans = [slice(*ends) for ends in zip(crf.offsets, crf.offsets[1:], strict=False)]
    floor = sum(costs.min() for costs in crf.unary)
    unary = [(costs - costs.min()).astype(np.float32) for costs in crf.unary]
    # A node shares its belief among the monotonic chains through it.
    shares = [np.float32(1 / max(node, nodes - 1 - node, 1)) for node in range(nodes)]
    messages = crf.new_messages()
    labels = np.zeros(nodes, np.int64)
    best, lowest, bound = labels, np.inf, -np.inf

    for iteration in range(1, max_iter + 1):  # noqa: B007
        given_earlier = np.zeros(crf.offsets[-1], np.float32)
        for node, span in enumerate(spans):
            ahead = unary[node] + messages[node + 1 :, span].sum(axis=0)
            labels[node] = (ahead + given_earlier[span]).argmin()
            crf.add_choice(node, labels[node], given_earlier)
            belief = ahead + messages[:node, span].sum(axis=0)
            crf.send(node, shares[node] * belief, messages, range(node + 1, nodes))
        if (energy := crf.energy(labels)) < lowest:
            best, lowest = labels.copy(), energy

        # What the backward pass takes out of beliefs and messages adds up to the bound.
        taken = floor
        for node in reversed(range(nodes)):
            belief = unary[node] + messages[:, spans[node]].sum(axis=0)
            least = belief.min()
            taken += float(least) + crf.send(
                node, shares[node] * (belief - least), messages, range(node)
            )
        bound = max(bound, float(taken))
        if is_tight(lowest, bound):
            break
    return Solution(best, lowest, min(bound, lowest), iteration, is_tight(lowest, bound))
