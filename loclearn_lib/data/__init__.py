"""Photos, datasets in every format, and the sets of the study."""

from loclearn_lib.data.annotations import Annotated, Instance
from loclearn_lib.data.dataset import Dataset
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.protocol import StudyData, load_data
from loclearn_lib.data.reading import read_dataset
from loclearn_lib.data.sets import PhotoSet
from loclearn_lib.data.splits import Splits, load_splits
from loclearn_lib.data.voc_folder import read_voc

__all__ = [
    "Annotated",
    "Dataset",
    "Instance",
    "Photo",
    "PhotoSet",
    "Splits",
    "StudyData",
    "load_data",
    "load_splits",
    "read_dataset",
    "read_voc",
]
