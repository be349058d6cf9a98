"""Photos, VOC folders, and the sets of the study."""

from loclearn_lib.data.photos import Photo
from loclearn_lib.data.protocol import StudyData, load_data
from loclearn_lib.data.sets import PhotoSet
from loclearn_lib.data.voc import Annotated, Instance, read_voc

__all__ = ["Annotated", "Instance", "Photo", "PhotoSet", "StudyData", "load_data", "read_voc"]
