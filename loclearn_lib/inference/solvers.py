"""One entry point for all solvers."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from loclearn_lib.inference.centroid import centroid
from loclearn_lib.inference.crf import DistanceCRF
from loclearn_lib.inference.graph import GraphCRF
from loclearn_lib.inference.lbp import lbp
from loclearn_lib.inference.nodes import CRF, Solution
from loclearn_lib.inference.tables import TableCRF
from loclearn_lib.inference.trws import trws
from loclearn_lib.runtime.errors import InputError

_ON_TABLES: dict[str, Callable[..., Solution]] = {"trws": trws, "lbp": lbp}
_ON_DISTANCES: dict[str, Callable[..., Solution]] = {"centroid": centroid}
Solver = str | Callable[..., Solution]
TABLE_METHODS = tuple(_ON_TABLES)
METHODS = (*_ON_TABLES, *_ON_DISTANCES)


def solve(
    crf: CRF, method: Solver = "trws", *, max_iter: int | None = None, **options: Any
) -> Solution:
    """Find labels of low energy.

    Parameters
    ----------
    crf : a `DistanceCRF`, or for the first two methods also a CRF given by tables.
    method : "trws", which gives a lower bound; "lbp"; or "centroid", which needs no tables.
        Or a function of your own, from the CRF and the options to a `Solution`.
    max_iter : by default 10, four for each node, and 100, in that order.
    options : `patience` for "lbp"; `restarts` and `random_state` for "centroid".

    Returns
    -------
    A `Solution`.

    Examples
    --------
    >>> solve(DistanceCRF([[0, 1], [0]], {"x": [[[0], [3]], [[2]]]}, {"x": 1})).labels.tolist()
    [1, 0]
    """
    if not callable(method) and method not in METHODS:
        raise InputError(f"unknown method {method!r}: choose from {', '.join(METHODS)}")
    if max_iter is not None:
        options["max_iter"] = max_iter
    for name in {"max_iter", "patience", "restarts"} & set(options):
        if not isinstance(options[name], Integral) or options[name] < 1:
            raise InputError(f"{name} must be a whole number of at least 1, not {options[name]!r}")
    if callable(method):
        return _checked(crf, method(crf, **options))
    if method in _ON_DISTANCES:
        if not isinstance(crf, DistanceCRF):
            raise InputError(f"the method {method!r} needs a DistanceCRF, not tables")
        return _ON_DISTANCES[method](crf, **options)
    if isinstance(crf, TableCRF) and crf.edges is not None:
        graph, places = GraphCRF.ordered(crf.unary, crf.edges)
        solution = _ON_TABLES[method](graph, **options)
        return replace(solution, labels=solution.labels[places])
    if not isinstance(crf, DistanceCRF):
        return _ON_TABLES[method](crf, **options)
    solution = _ON_TABLES[method](crf.to_tables(), **options)
    # Tables are float32: report the exact energy, and keep the gap that the solver proved.
    energy, bound = crf.energy(solution.labels), solution.lower_bound
    if bound is not None:
        bound = energy - (solution.energy - bound)
    return replace(solution, energy=energy, lower_bound=bound)


def _checked(crf: CRF, solution: Any) -> Solution:
    """A user's solution, with the energy that its labels have."""
    if not isinstance(solution, Solution):
        raise InputError(f"a solver must return a Solution, not a {type(solution).__name__}")
    return replace(solution, labels=np.asarray(solution.labels), energy=crf.energy(solution.labels))
