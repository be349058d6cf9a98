"""A finished chapter in the cache: it is not run again while its code, parameters and data stay the same.

This holds for the shipped chapters, which read nothing else. A user's notebook may, so it always runs.
"""

import json
from collections.abc import Collection
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from loclearn_lib.data.protocol import find_data, read_data
from loclearn_lib.runtime.cache import Entry
from loclearn_lib.runtime.extras import wanted_device
from loclearn_lib.runtime.library_code import script_code
from loclearn_lib.study.cells import code_of, read_notebook
from loclearn_lib.study.plan import Planned
from loclearn_lib.study.records import environment
from loclearn_lib.study.sources import Sources

_BESIDE_THE_DATA = {"raccoons": "raccoon", "wild": "wild"}  # where an empty parameter looks
_PARAMETERS = Path(__file__).parents[1] / "tool" / "shipped"
_OPTIONAL_PACKAGES = ("torch", "transformers", "pytoulbar2")


def finished_chapter(chapter: Planned) -> Entry | None:
    """Where its files are kept. The overview reads the report, and a cluster may run other code."""
    given = chapter.parameters
    shipped = chapter.notebook.resolve() in map(
        Path.resolve, Sources.shipped().notebooks().values()
    )
    if not shipped or "data" not in given or given.get("scheduler") or given.get("model"):
        return None
    folder = find_data(given["data"])[1]
    inputs = [_PARAMETERS, given.get("dino_parameters") and Path(given["dino_parameters"])]
    for name, usual in _BESIDE_THE_DATA.items():
        if name in given:
            place = Path(given[name] or folder.parent / usual)
            inputs += [place, place.with_name(f"{place.name}-more")]
    lists = [(path.name, path.read_bytes()) for path in sorted(folder.glob("ImageSets/Main/*.txt"))]
    data = [(entry.name, entry.photo.digest, repr(entry.instances)) for entry in read_data(folder)]
    code = script_code("\n".join(code_of(read_notebook(chapter.notebook).cells)))
    return Entry("chapter", chapter.name, code, given, inputs, lists, data, _machine())


def keep(entry: Entry, staged: Path, record: dict[str, Any]) -> None:
    files = {file: np.fromfile(staged / file, np.uint8) for file in record["files"]}
    entry.write(files | {"record": np.array(json.dumps(record, default=str))})


def restore(entry: Entry, staged: Path) -> dict[str, Any] | None:
    """Its record, once its files are in `staged`."""
    if not (arrays := entry.read()):
        return None
    record = json.loads(arrays.pop("record").item())
    for file, content in arrays.items():
        (staged / file).parent.mkdir(exist_ok=True)
        content.tofile(staged / file)
    return record


def _machine() -> Collection:
    versions = {name: metadata.version(name) for name in _OPTIONAL_PACKAGES if find_spec(name)}
    return environment(), versions, wanted_device()
