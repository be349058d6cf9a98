"""A report folder: `run.json` says which files each chapter owns, so a rerun replaces only those."""

import json
import platform
import re
import shutil
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
import psutil

from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.files import require_writable, uninterrupted
from loclearn_lib.study.claims import CLAIM_COLUMNS
from loclearn_lib.study.pages import index_page, with_navigation

FORMAT = 1
Records = dict[str, dict[str, Any]]


def open_report(out: Path) -> Records:
    """The records of the chapters already in `out`, which is made if need be and must be writable."""
    require_writable(out, "the report")
    path = out / "run.json"
    if not path.exists():
        if (out / "index.html").exists():
            raise InputError(
                f"{out} holds an index.html that is not a study's: name another folder"
            )
        return {}
    try:
        run = json.loads(path.read_bytes())
        if run["format"] > FORMAT:
            raise InputError(f"{path} is from a newer loclearn: upgrade, or name another folder")
        return {name: record for name, record in run["chapters"].items() if record["files"]}
    except (json.JSONDecodeError, UnicodeError, LookupError, TypeError, AttributeError):
        raise InputError(f"{path} is not a study's record: name another folder") from None


def environment() -> dict[str, Any]:
    """The hardware, and the versions of loclearn and of the packages that it names."""
    needs = [need for need in metadata.requires("loclearn") or () if "extra ==" not in need]
    packages = ["loclearn", *(re.split(r"[^\w-]", need)[0] for need in needs)]
    return {
        "packages": {"python": platform.python_version()}
        | {package: metadata.version(package) for package in packages},
        "hardware": {
            "system": f"{platform.system()} {platform.machine()}",
            "processor": _processor(),
            "cores": joblib.cpu_count(),
            "memory_gb": round(psutil.virtual_memory().total / 1e9, 1),
        },
    }


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", listing.read_text()) if listing.exists() else None
    return found[1] if found else platform.processor()


def publish(staged: Path, fresh: Records, out: Path, chapters: list[str]) -> None:
    """Move the files of the `fresh` chapters from `staged` into `out`, with a new index.

    `chapters` names all that the study has. Everything is written beside the report first, so that
    all that touches it is a row of renames.
    """
    earlier = open_report(out)
    kept = {name: r for name, r in earlier.items() if (out / f"{name}.html").exists()}
    records = dict(sorted((kept | fresh).items(), key=lambda item: item[1]["notebook"]))
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as name:
        partial = Path(name)
        shutil.copytree(staged, partial, dirs_exist_ok=True)
        homes = {chapter: partial if chapter in fresh else out for chapter in records}
        _write_shared_files(partial, homes, records, [c for c in chapters if c not in records])
        new = {path.relative_to(partial) for path in partial.rglob("*") if path.is_file()}
        replaced = {file for chapter in fresh for file in earlier.get(chapter, {}).get("files", ())}
        stale = [path for path in out.glob("*/*") if path.relative_to(out).as_posix() in replaced]
        with uninterrupted():
            for file in sorted(new, key=lambda file: file.name != "run.json"):
                (out / file).parent.mkdir(exist_ok=True)
                (partial / file).replace(out / file)
            for path in stale:
                if path.relative_to(out) not in new:
                    path.unlink()


def _write_shared_files(
    partial: Path, homes: dict[str, Path], records: Records, missing: list[str]
) -> None:
    tables = [home / "tables" / f"{chapter}_claims.csv" for chapter, home in homes.items()]
    parts = [pd.read_csv(path, dtype=str, na_filter=False) for path in tables if path.exists()]
    claims = pd.concat([pd.DataFrame(columns=CLAIM_COLUMNS), *parts])
    (partial / "tables").mkdir(exist_ok=True)
    claims.to_csv(partial / "tables" / "claims.csv", index=False, lineterminator="\n")
    pages = {f"{c}.html": (home / f"{c}.html").read_text("utf-8") for c, home in homes.items()}
    pages["index.html"] = index_page(records, claims, missing)
    for file, page in pages.items():
        (partial / file).write_text(with_navigation(page, records, file), "utf-8")
    run = json.dumps({"format": FORMAT, "chapters": records}, indent=2, default=str)
    (partial / "run.json").write_text(run + "\n", "utf-8")
