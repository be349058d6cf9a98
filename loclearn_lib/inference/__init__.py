"""The CRF and its solvers. Nothing here knows about photos."""

from loclearn_lib.inference.crf import DistanceCRF
from loclearn_lib.inference.max_product import collapses
from loclearn_lib.inference.nodes import CRF, Solution
from loclearn_lib.inference.solvers import solve
from loclearn_lib.inference.sparse import SparseCRF, SparseTable
from loclearn_lib.inference.tables import TableCRF, TablesTooLarge

__all__ = [
    "CRF",
    "DistanceCRF",
    "Solution",
    "SparseCRF",
    "SparseTable",
    "TableCRF",
    "TablesTooLarge",
    "collapses",
    "solve",
]
