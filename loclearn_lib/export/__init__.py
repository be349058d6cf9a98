"""A user's boxes as label files and a gallery."""

from loclearn_lib.export.output import check_output, write_result
from loclearn_lib.runtime.lazy import released_names

__all__ = ["check_output", "write_result"]
__all__ += ["FORMATS", "write_output"]  # in released.py
__getattr__ = released_names(__name__, __all__)
