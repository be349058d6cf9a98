"""The COCO and VOC labels once more, in the folders that Datumaro and CVAT insist on."""

import json
from collections.abc import Collection
from pathlib import Path

from loclearn_lib.data.dataset import UNNAMED, Dataset
from loclearn_lib.data.formats import coco, voc
from loclearn_lib.data.formats.common import class_numbers, label_stems, made


def write_datumaro(folder: Path, dataset: Dataset, formats: Collection[str]) -> None:
    splits = sorted({entry.split for entry in dataset}) or [""]
    if "coco" in formats:
        for split in splits:
            coco.write(
                folder / f"coco/annotations/instances_{split or 'default'}.json", dataset, split
            )
        (folder / "coco/images").mkdir()
    if "voc" in formats:
        voc.write(folder / "voc/Annotations", dataset)
        stems = label_stems(dataset)
        for split in splits:
            listed = (stems[entry.name] for entry in dataset if entry.split == split)
            # A line that starts with # would be a comment.
            ids = "".join(f"{'./' * stem.startswith(('#', ' '))}{stem}\n" for stem in listed)
            made(folder / f"voc/ImageSets/Main/{split or 'default'}.txt").write_text(ids, "utf-8")
        labels = [label or UNNAMED for label in class_numbers(dataset)]
        (folder / "voc/dataset_meta.json").write_text(json.dumps({"labels": labels}), "ascii")
