"""A CRF given by a table of costs for each pair of nodes, and min-sum messages through it."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import numpy as np
import psutil
from numba import njit
from numpy.typing import ArrayLike

from loclearn_lib.inference.minplus import add_dense_rows, send_dense
from loclearn_lib.inference.nodes import CRF, finite_array
from loclearn_lib.runtime.errors import InputError


class TablesTooLarge(InputError, MemoryError):
    """Dense tables would not fit in the memory that is free."""


def require_table_memory(sizes: Sequence[int]) -> None:
    """Raise `TablesTooLarge` unless tables and messages for nodes with `sizes` labels would fit."""
    entries = (sum(sizes) ** 2 - sum(size**2 for size in sizes)) // 2
    needed, free = 4 * (entries + len(sizes) * sum(sizes)), psutil.virtual_memory().available
    if needed > free:
        raise TablesTooLarge(
            f"dense tables for {len(sizes)} nodes with up to {max(sizes)} labels need"
            f" {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free;"
            ' the solver "centroid" needs no tables'
        )


class MessageCRF(CRF):
    """What TRW-S and LBP ask of a CRF.

    Messages are one (N, ΣW) array: row n holds what node n last sent to every label.
    """

    precision: type[np.floating] = np.float32

    def start(self) -> tuple[np.ndarray, np.ndarray]:
        """The (ΣW,) unary costs, each node's shifted to a minimum of zero; and empty messages."""
        unary = np.concatenate([costs - costs.min() for costs in self.unary]).astype(self.precision)
        return unary, np.zeros((len(self), len(unary)), self.precision)

    def decode(self, unary: np.ndarray, messages: np.ndarray) -> np.ndarray:
        """Labels in node order, each given the earlier choices and the later nodes' messages.

        Unlike each node's own best label, this breaks ties consistently.
        """
        costs, labels = (
            _with_later_messages(unary, messages, self.offsets),
            np.empty(len(self), int),
        )
        for node, span in enumerate(self.spans):
            labels[node] = label = int(costs[span].argmin())
            self.add_choice(node, label, costs)
        return labels

    @abstractmethod
    def send(self, node: int, belief: np.ndarray, messages: np.ndarray, to: range) -> float:
        """Set message(node → m)[j] = min_i belief[i] − message(m → node)[i] + table[i, j].

        Each message is then shifted to a minimum of zero. Returns the sum of those shifts.
        """

    @abstractmethod
    def add_choice(self, node: int, label: int, costs: np.ndarray) -> None:
        """Add to the (ΣW,) `costs` of all later nodes their pairwise cost with this label."""


class TableCRF(MessageCRF):
    """Dense float32 tables, zero until they are filled through `table` or `tables_into`.

    Each edge is stored once, with its rows contiguous. `values` is all of them, flat.
    """

    def __init__(self, unary: Iterable[ArrayLike]) -> None:
        super().__init__(unary)
        self._starts = np.concatenate([[0], (self.offsets[:-1] * self.sizes).cumsum()])
        require_table_memory(self.sizes.tolist())
        self.values = np.zeros(self._starts[-1], np.float32)

    @classmethod
    def from_tables(
        cls, unary: Iterable[ArrayLike], tables: Mapping[tuple[int, int], ArrayLike]
    ) -> Self:
        """From `{(n, m): table of shape (W_n, W_m)}`. Pairs that are left out cost nothing."""
        crf = cls(unary)
        for (n, m), costs in tables.items():
            table = finite_array(costs, 2, f"nodes {n} and {m}: the pairwise costs")
            if table.shape != (shape := crf.table(n, m).shape):
                raise InputError(
                    f"nodes {n} and {m} need a table of shape {shape}, not {table.shape}"
                )
            crf.table(n, m)[:] += table
        return crf

    def tables_into(self, node: int) -> np.ndarray:
        """A writable view of the tables from all earlier nodes, stacked: (offsets[node], W_node)."""
        return self.values[self._starts[node] : self._starts[node + 1]].reshape(
            -1, self.sizes[node]
        )

    def table(self, n: int, m: int) -> np.ndarray:
        """A writable (W_n, W_m) view of one edge's costs."""
        if n == m or not (0 <= n < len(self) and 0 <= m < len(self)):
            raise InputError(f"there is no edge between nodes {n} and {m}")
        if n > m:
            return self.table(m, n).T
        return self.tables_into(m)[self.offsets[n] : self.offsets[n + 1]]

    def energy(self, labels: ArrayLike) -> float:
        labels = self._checked(labels)
        chosen = self._starts[:-1] + (self.offsets[:-1] + labels)[:, None] * self.sizes + labels
        earlier = np.arange(len(self))[:, None] < np.arange(len(self))
        unary = sum(costs[label] for costs, label in zip(self.unary, labels, strict=True))
        return float(unary + self.values[chosen[earlier]].sum(dtype=np.float64))

    def send(self, node: int, belief: np.ndarray, messages: np.ndarray, to: range) -> float:
        return send_dense(
            self.values, self._starts, self.offsets, node, belief, messages, to.start, to.stop
        )

    def add_choice(self, node: int, label: int, costs: np.ndarray) -> None:
        add_dense_rows(self.values, self._starts, self.offsets, node, label, costs)


@njit(cache=True)
def belief_of(unary: np.ndarray, messages: np.ndarray, span: slice) -> np.ndarray:
    """A node's unary costs plus all of `messages` to it."""
    belief = unary[span].copy()
    for row in range(len(messages)):
        received = messages[row][span.start : span.stop]
        for i in range(len(belief)):
            belief[i] += received[i]
    return belief


@njit(cache=True)
def _with_later_messages(
    unary: np.ndarray, messages: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    costs = unary.copy()
    for sender in range(len(messages)):
        for i in range(offsets[sender]):
            costs[i] += messages[sender, i]
    return costs
