"""A user's boxes as label files and a gallery."""

from loclearn_lib.export.formats import FORMATS
from loclearn_lib.export.output import check_output, write_output

__all__ = ["FORMATS", "check_output", "write_output"]
