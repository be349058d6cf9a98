"""`loclearn study`: check everything, run the chapters aside, and only then touch the report."""

import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import nbformat

from loclearn_lib.runtime.cache import cache_dir
from loclearn_lib.runtime.cluster import connect
from loclearn_lib.runtime.errors import DEEP_HINT, InputError
from loclearn_lib.runtime.files import require_writable
from loclearn_lib.study.execute import ChapterFailed, execute
from loclearn_lib.study.inputs import data_of, without_absent_classes
from loclearn_lib.study.pages import chapter_page, for_the_front_page, title_and_summary
from loclearn_lib.study.parameters import PLACES
from loclearn_lib.study.plan import Planned, plan
from loclearn_lib.study.records import Records, environment
from loclearn_lib.study.report import open_report, preview, publish, require_room
from loclearn_lib.study.sources import Sources

_OVERVIEW = "overview"


def run_study(
    chapters: Sequence[str], profile: str | None, overrides: Mapping[str, Any], out: Path | None
) -> Path:
    """Run the chapters into the report folder `out`, and return the path of its index."""
    if "out" in overrides:
        raise InputError("name the report's folder with --out, not with -p out")
    if profile is None and overrides.get("data", "demo") != "demo":
        profile = "voc07-quick"
    sources = Sources.nearest()
    planned = plan(sources, chapters, profile, overrides)
    out = out or Path("reports", _folder_name(profile))
    require_writable(cache_dir(), "the cache", "; set LOCLEARN_CACHE")
    for address in {chapter.parameters.get("scheduler", "") for chapter in planned} - {""}:
        connect(address).close()
    if profile in ("voc07", "voc07-quick"):
        for chapter in planned:
            chapter.parameters.update(without_absent_classes(chapter.parameters, overrides))
    inputs = {chapter.name: _describe_data(chapter) for chapter in planned}
    earlier = open_report(out)
    if _OVERVIEW in (earlier.keys() & sources.notebooks()) - inputs.keys():  # or it would be stale
        planned += plan(sources, [_OVERVIEW], None, {})
    for chapter in planned:
        if chapter.name not in earlier:
            require_room(out, chapter.name, chapter.notebook.name, earlier)

    if not chapters:
        for name in sources.notebooks().keys() - inputs.keys():
            print(f"{name}: left out; to run it, {DEEP_HINT}", file=sys.stderr)

    records: Records = {}
    with tempfile.TemporaryDirectory(prefix="loclearn-") as temporary:
        (staged := Path(temporary, "staged")).mkdir()
        for chapter in planned:
            if "report" in chapter.parameters:
                chapter.parameters["report"] = tempfile.mkdtemp(dir=temporary)
                preview(staged, records, out, Path(chapter.parameters["report"]))
            record = _run_chapter(chapter, inputs.get(chapter.name), staged)
            records[chapter.name] = record | {"profile": profile and Path(profile).resolve().name}
        publish(staged, records, out, list(sources.notebooks()))
    return out / "index.html"


def _folder_name(profile: str | None) -> str:
    name = Path(profile or "demo").resolve().name
    # A checkout publishes reports/voc07, and a default run draws photos that are not ours to publish.
    return "voc07-local" if name == "voc07" else name


def _describe_data(chapter: Planned) -> dict[str, str] | None:
    if "data" not in chapter.parameters:
        return None
    # Chapters take the first so many of one list of negatives, and must name the same data alike.
    negatives = max(chapter.parameters.get("negative_photos", 0), 100)
    data = data_of(chapter.parameters | {"negative_photos": negatives})
    return {"name": data.name, "fingerprint": data.digest()}


def _run_chapter(chapter: Planned, data: dict[str, str] | None, staged: Path) -> dict[str, Any]:
    print(f"{chapter.name}: running {chapter.notebook}", file=sys.stderr)
    before = set(staged.rglob("*"))
    executed = staged / "notebooks" / chapter.notebook.name
    executed.parent.mkdir(exist_ok=True)
    try:
        usage = execute(
            chapter.name, chapter.notebook, executed, chapter.parameters | {"out": str(staged)}
        )
    except ChapterFailed as error:
        (cache_dir() / "failed-notebooks").mkdir(exist_ok=True)
        kept = shutil.copy(executed, cache_dir() / "failed-notebooks")
        raise ChapterFailed(f"{error} (the notebook so far: {kept})") from None
    print(f"{chapter.name}: done in {usage.seconds:.0f} s", file=sys.stderr)

    notebook = nbformat.read(executed, as_version=4)
    record = {
        "notebook": chapter.notebook.name,
        **title_and_summary(notebook, chapter.name),
        **for_the_front_page(notebook),
        "parameters": {k: v for k, v in chapter.parameters.items() if k not in PLACES},
        "seeds": chapter.parameters.get("seeds") or [chapter.parameters.get("seed", 0)],
        "data": data,
        "seconds": round(usage.seconds, 1),
        "peak_memory_gb": round(usage.peak_bytes / 1e9, 2),
        **environment(),
    }
    (staged / f"{chapter.name}.html").write_text(chapter_page(notebook, record), "utf-8")
    written = (path for path in set(staged.rglob("*")) - before if path.is_file())
    return record | {"files": sorted(path.relative_to(staged).as_posix() for path in written)}
