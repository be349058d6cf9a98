"""A user's boxes as label files and a gallery."""

from loclearn_lib.export.output import check_output, write_result

__all__ = ["check_output", "write_result"]
