"""What an export has written, in the words of the page."""

import shlex
from collections import Counter
from pathlib import Path
from typing import Any

from loclearn_lib.data.dataset import Dataset
from loclearn_lib.data.formats.writer import is_labelled
from loclearn_lib.export.manifest import Manifest
from loclearn_lib.tool.job import Job


def summary(out: Path, job: Job, result: Dataset) -> dict[str, Any]:
    labelled = list(filter(is_labelled, result))
    return {
        "folder": str(out.resolve()),
        "files": [name for name in Manifest.read(out).entries if name != "thumbnails"],
        "photos": len(labelled),
        "left_out": len(result) - len(labelled),
        "boxes": list(Counter(i.label for entry in result for i in entry.instances).items()),
        "split": Counter(entry.split for entry in labelled if entry.split),
        "training": _training(out.resolve(), job),
    }


def _training(out: Path, job: Job) -> str:
    """A line that trains on it, or that opens it for a trainer."""
    if "yolo" in job.formats:
        task, model = ("segment", "yolo11n-seg.pt") if job.masks else ("detect", "yolo11n.pt")
        return shlex.join(
            ["yolo", task, "train", f"data={out / 'yolo/data.yaml'}", f"model={model}"]
        )
    if "coco" in job.formats:
        name, path = next(iter(job.photos.items()))
        photos = path.resolve().parents[name.count("/")]
        return f"torchvision.datasets.CocoDetection({str(photos)!r}, {str(out / 'coco.json')!r})"
    if "voc" in job.formats:
        return f"datumaro.Dataset.import_from({str(out / 'datumaro/voc')!r}, 'voc')"
    return ""
