"""The training photos on which two kinds of training can be compared."""

from dataclasses import replace

import numpy as np

from loclearn_lib.boxes import area
from loclearn_lib.data.dataset import Dataset


def equal_examples(train: Dataset, label: str, seed: int = 0) -> Dataset:
    """Each photo's largest object that is not difficult, and as many photos without the class."""
    showing, lacking = [], []
    for entry in train.of_class(label):
        if clear := [i for i in entry.objects if not i.difficult]:
            largest = max(clear, key=lambda i: float(area(np.array(i.box))))
            showing.append(replace(entry, instances=(largest,)))
        elif not entry.instances:
            lacking.append(entry)
    picks = np.random.default_rng(seed).permutation(len(lacking))[: len(showing)]
    return Dataset(showing + [lacking[k] for k in np.sort(picks)], train.name)
