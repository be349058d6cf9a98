"""A CRF given by a table of costs for each of its edges."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Self

import numpy as np
import psutil
from numpy.typing import ArrayLike

from loclearn_lib.inference.graph import edge_energy
from loclearn_lib.inference.messages import MessageCRF
from loclearn_lib.inference.minplus import add_dense_rows, send_dense
from loclearn_lib.inference.nodes import finite_array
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


class TableCRF(MessageCRF):
    """Float32 tables, zero until they are filled through `table` or `tables_into`.

    It holds only the `edges` that were named, until `values` or `tables_into` asks for all. Those
    are then stored flat, each edge once with its rows contiguous, and `edges` is None.

    Parameters
    ----------
    unary : each node's costs. `from_tables` takes the edges too.

    Examples
    --------
    >>> TableCRF.from_tables(np.zeros((3, 2)), {(0, 1): np.eye(2)}).energy([1, 1, 0])
    1.0
    """

    def __init__(self, unary: Iterable[ArrayLike]) -> None:
        super().__init__(unary)
        self._starts = np.concatenate([[0], (self.offsets[:-1] * self.sizes).cumsum()])
        self.edges: dict[tuple[int, int], np.ndarray] | None = {}

    @cached_property
    def values(self) -> np.ndarray:
        require_table_memory(self.sizes.tolist())
        edges, self.edges = self.edges or {}, None
        values = vars(self)["values"] = np.zeros(self._starts[-1], np.float32)
        for edge, costs in edges.items():
            self.table(*edge)[:] = costs
        return values

    @classmethod
    def from_tables(
        cls, unary: Iterable[ArrayLike], tables: Mapping[tuple[int, int], ArrayLike]
    ) -> Self:
        """From `{(n, m): table of shape (W_n, W_m)}`. Pairs that are left out cost nothing."""
        crf = cls(unary)
        if 2 * len(tables) == len(crf) * (len(crf) - 1):
            crf.tables_into(0)  # fully connected, where flat tables are quicker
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
        if self.edges is not None:
            return self.edges.setdefault((n, m), np.zeros(self.sizes[[n, m]], np.float32))
        return self.tables_into(m)[self.offsets[n] : self.offsets[n + 1]]

    def energy(self, labels: ArrayLike) -> float:
        labels = self._checked(labels)
        if self.edges is not None:
            return edge_energy(self.unary, self.edges, labels)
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
