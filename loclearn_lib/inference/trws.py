"""Sequential tree-reweighted message passing (Kolmogorov, 2006)."""

import numpy as np

from loclearn_lib.inference.messages import MessageCRF
from loclearn_lib.inference.nodes import Solution

_TOLERANCE = 1e-6  # what float32 messages can resolve


def trws(crf: MessageCRF, max_iter: int = 10) -> Solution:
    """An iteration passes messages forward and back. The best labelling of any iteration is kept.

    It stops early once the lower bound meets that labelling's energy.
    """
    nodes = len(crf)
    unary, messages = crf.start()
    floor = sum(costs.min() for costs in crf.unary)
    # A node shares its belief among the monotonic chains through it.
    shares = [1 / crf.chains(node) for node in range(nodes)]
    best, lowest, bound = np.zeros(nodes, int), np.inf, -np.inf

    for iteration in range(1, max_iter + 1):  # noqa: B007
        for node in range(nodes):
            belief = crf.belief(node, unary, messages)
            crf.send(node, shares[node] * belief, messages, range(node + 1, nodes))

        # What the backward pass takes out of beliefs and messages adds up to the bound.
        taken = floor
        for node in reversed(range(nodes)):
            belief = crf.belief(node, unary, messages)
            least = float(belief[belief.argmin()])
            taken += least + crf.send(node, shares[node] * (belief - least), messages, range(node))
        bound = max(bound, float(taken))

        labels = crf.decode(unary, messages)
        if (energy := crf.energy(labels)) < lowest:
            best, lowest = labels, energy
        if tight := bool(lowest - bound <= _TOLERANCE * abs(lowest - floor)):
            break
    return Solution(best, lowest, min(bound, lowest), iteration, tight)
