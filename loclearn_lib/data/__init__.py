"""Photos, VOC folders, and the sets of the study."""

from loclearn_lib.data.labels import read_labels
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.protocol import StudyData, load_data
from loclearn_lib.data.sets import PhotoSet
from loclearn_lib.data.splits import Splits, load_splits
from loclearn_lib.data.voc import Annotated, Instance, read_voc

__all__ = [
    "Annotated",
    "Instance",
    "Photo",
    "PhotoSet",
    "Splits",
    "StudyData",
    "load_data",
    "load_splits",
    "read_labels",
    "read_voc",
]
