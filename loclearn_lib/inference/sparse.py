"""A CRF whose tables store some entries, and give all others of an edge one value: its fill."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numba import from_dtype, njit
from numba.typed import List
from numpy.typing import ArrayLike

from loclearn_lib.inference.messages import MessageCRF
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.summary import summarised


@summarised
class SparseTable(NamedTuple):
    """Row i stores `values[starts[i]:starts[i + 1]]` at those `columns`, which ascend.

    Parameters
    ----------
    starts, columns, values : compressed rows, as in SciPy's CSR.
    fill : the cost of every other entry; it may be infinite.
    """

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    fill: float


class SparseCRF(MessageCRF):
    """From `{(n, m): table}` for every n < m. A message costs O(stored entries + W), and a sort.

    An infinite fill becomes a cost above that of any labelling with no missing pair. Solvers then
    first minimise the number of missing pairs, where a true infinity would leave all labels tied.

    Parameters
    ----------
    unary, tables : each node's costs, and a `SparseTable` for each pair.
    """

    precision = np.float64  # beside such a fill, float32 would round the other costs away

    def __init__(
        self, unary: Iterable[ArrayLike], tables: Mapping[tuple[int, int], SparseTable]
    ) -> None:
        super().__init__(unary)
        edges = [(n, m) for m in range(len(self)) for n in range(m)]
        if odd := set(edges) ^ set(tables):
            n, m = min(odd)
            raise InputError(f"nodes {n} and {m}: every n < m needs a table, and no other pair")
        ranges = {edge: self._checked_range(*edge, tables[edge]) for edge in edges}
        spread = sum(map(np.ptp, self.unary)) + sum(high - low for low, high in ranges.values())
        self.tables = {}
        self.forbids = bool(tables) and all(table.fill == np.inf for table in tables.values())
        self._limits = np.empty((len(edges), 3))  # each edge's fill, least and greatest cost
        for k, (edge, (low, high)) in enumerate(ranges.items()):
            fill = tables[edge].fill
            fill = fill if fill < np.inf else high + (2 * spread or 1.0)
            self.tables[edge] = tables[edge]._replace(fill=float(fill))
            self._limits[k] = fill, min(low, fill), max(high, fill)
        self._rows = tuple(
            _listed([t[part] for t in self.tables.values()], part) for part in range(3)
        )

    def table(self, n: int, m: int) -> np.ndarray:
        """One edge as a dense, filled (W_n, W_m) array, for n < m. No solver asks for it."""
        starts, columns, values, fill = self.tables[n, m]
        dense = np.full((self.sizes[n], self.sizes[m]), fill)
        dense[np.arange(self.sizes[n]).repeat(np.diff(starts)), columns] = values
        return dense

    def energy(self, labels: ArrayLike) -> float:
        labels = self._checked(labels)
        unary = sum(costs[label] for costs, label in zip(self.unary, labels, strict=True))
        return float(unary + _pairwise_energy(*self._rows, self._limits, labels))

    def send(self, node: int, belief: np.ndarray, messages: np.ndarray, to: range) -> float:
        return _send(
            *self._rows, self._limits, self.offsets, node, belief, messages, to.start, to.stop
        )

    def add_choice(self, node: int, label: int, costs: np.ndarray) -> None:
        _add_rows(*self._rows, self._limits, self.offsets, node, label, costs)

    def _checked_range(self, n: int, m: int, table: SparseTable) -> tuple[float, float]:
        """The least and the greatest finite cost of an edge."""
        starts, columns, values, fill = table
        if len(starts) != self.sizes[n] + 1 or not _is_ordered(
            starts, columns, len(values), self.sizes[m]
        ):
            raise InputError(
                f"nodes {n} and {m}: the table's rows or columns do not fit their labels"
            )
        ends = [values.min(), values.max()] if len(values) else []
        ends += [fill] if fill != np.inf else []
        if not np.isfinite(ends).all():
            raise InputError(f"nodes {n} and {m}: the pairwise costs hold NaN or infinite values")
        return float(min(ends, default=0)), float(max(ends, default=0))


def _listed(arrays: list, part: int) -> List:
    """One part of all tables, for kernels to loop over. Arrays of one type are not copied."""
    kind = np.result_type(*{x.dtype for x in arrays} or [(int, int, float)[part]])
    listed = List.empty_list(from_dtype(kind)[::1])
    for x in arrays:
        listed.append(np.require(x, kind, ["C", "W"]))
    return listed


@njit(cache=True, inline="always")
def _edge(n: int, m: int) -> int:
    """The place of the edge n < m."""
    return m * (m - 1) // 2 + n


@njit(cache=True, nogil=True)
def _is_ordered(starts: np.ndarray, columns: np.ndarray, count: int, width: int) -> bool:
    if (
        starts[0] != 0
        or not starts[-1] == count == len(columns)
        or (starts[1:] < starts[:-1]).any()
    ):
        return False
    faults = 0
    for i in range(len(starts) - 1):
        row = columns[starts[i] : starts[i + 1]]
        for k in range(1, len(row)):
            faults += row[k] <= row[k - 1]
        faults += len(row) > 0 and (row[0] < 0 or row[-1] >= width)
    return faults == 0


@njit(cache=True)
def _pairwise_energy(
    starts: List, columns: List, values: List, limits: np.ndarray, labels: np.ndarray
) -> float:
    total = 0.0
    for m in range(len(labels)):
        for n in range(m):
            e = _edge(n, m)
            first, end = starts[e][labels[n]], starts[e][labels[n] + 1]
            at = first + np.searchsorted(columns[e][first:end], labels[m])
            total += values[e][at] if at < end and columns[e][at] == labels[m] else limits[e, 0]
    return total


@njit(cache=True)
def _add_rows(
    starts: List,
    columns: List,
    values: List,
    limits: np.ndarray,
    offsets: np.ndarray,
    node: int,
    label: int,
    costs: np.ndarray,
) -> None:
    for other in range(node + 1, len(offsets) - 1):
        e = _edge(node, other)
        row = np.full(offsets[other + 1] - offsets[other], limits[e, 0])
        stored = slice(starts[e][label], starts[e][label + 1])
        for column, value in zip(columns[e][stored], values[e][stored]):  # noqa: B905
            row[column] = value
        costs[offsets[other] : offsets[other + 1]] += row


@njit(cache=True)
def _send(
    starts: List,
    columns: List,
    values: List,
    limits: np.ndarray,
    offsets: np.ndarray,
    node: int,
    belief: np.ndarray,
    messages: np.ndarray,
    first: int,
    last: int,
) -> float:
    shifts = 0.0
    for other in range(first, last):
        if other != node:
            e = _edge(min(node, other), max(node, other))
            table = starts[e], columns[e], values[e], limits[e, 0], limits[e, 1], limits[e, 2]
            cavity = belief - messages[other, offsets[node] : offsets[node + 1]]
            message = messages[node, offsets[other] : offsets[other + 1]]
            if node < other:
                shifts += _to_columns(*table, cavity, message)
            else:
                shifts += _to_rows(*table, cavity, message)
    return shifts


@njit(cache=True)
def _contenders(cavity: np.ndarray, spread: float) -> np.ndarray:
    """The labels, cheapest first, that can attain a minimum of a table whose costs span `spread`."""
    near = np.flatnonzero(cavity <= cavity.min() + spread)
    return near[np.argsort(cavity[near])]


@njit(cache=True, nogil=True)
def _to_columns(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    fill: float,
    low: float,
    high: float,
    cavity: np.ndarray,
    message: np.ndarray,
) -> float:
    """message[j] = min_i cavity[i] + table[i, j], less its minimum, which is returned.

    A column takes the fill from the cheapest row that does not store it. Taking it from the
    cheapest row of all would be wrong where a stored entry lies above the fill.
    """
    message[:] = np.inf
    waiting, count = np.arange(len(message)), len(message)
    stored_by = np.full(len(message), -1)
    for turn, i in enumerate(_contenders(cavity, high - low)):
        if turn % 16 == 0 and cavity[i] + low >= message.max():
            break  # no later row can lower anything
        stored, costs = columns[starts[i] : starts[i + 1]], values[starts[i] : starts[i + 1]]
        for k in range(len(stored)):
            message[stored[k]] = min(message[stored[k]], cavity[i] + costs[k])
        for k in range(len(stored) if count else 0):
            stored_by[stored[k]] = i
        still = 0
        for j in waiting[:count]:
            if stored_by[j] == i:
                waiting[still] = j
                still += 1
            else:
                message[j] = min(message[j], cavity[i] + fill)
        count = still
    lowest = message.min()
    message -= lowest
    return lowest


@njit(cache=True, fastmath={"nnan", "nsz"})
def _least_stored(stored: np.ndarray, costs: np.ndarray, cavity: np.ndarray) -> float:
    """min_k cavity[stored[k]] + costs[k], in four chains so that no comparison waits for the last."""
    a = b = c = d = np.inf
    whole = len(stored) // 4
    for k in range(whole):
        a = min(a, cavity[stored[4 * k]] + costs[4 * k])
        b = min(b, cavity[stored[4 * k + 1]] + costs[4 * k + 1])
        c = min(c, cavity[stored[4 * k + 2]] + costs[4 * k + 2])
        d = min(d, cavity[stored[4 * k + 3]] + costs[4 * k + 3])
    for k in range(4 * whole, len(stored)):
        a = min(a, cavity[stored[k]] + costs[k])
    return min(a, b, c, d)


@njit(cache=True, nogil=True)
def _to_rows(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    fill: float,
    low: float,
    high: float,
    cavity: np.ndarray,
    message: np.ndarray,
) -> float:
    """message[i] = min_j cavity[j] + table[i, j], less its minimum, which is returned."""
    order = _contenders(cavity, high - low)
    stored_by = np.full(len(cavity), -1)
    for i in range(len(message)):
        stored, costs = columns[starts[i] : starts[i + 1]], values[starts[i] : starts[i + 1]]
        best = _least_stored(stored, costs, cavity)
        if cavity[order[0]] + fill < best:
            for k in range(len(stored)):
                stored_by[stored[k]] = i
            for j in order:
                if stored_by[j] != i:
                    best = min(best, cavity[j] + fill)
                    break
        message[i] = best
    lowest = message.min()
    message -= lowest
    return lowest
