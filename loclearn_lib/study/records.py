"""`run.json`: how each chapter of a report was run, and which files it owns."""

import json
import platform
import re
from importlib import metadata
from pathlib import Path
from typing import Any

import joblib
import psutil

from loclearn_lib.runtime.errors import InputError

FORMAT = 1
Records = dict[str, dict[str, Any]]


def read_records(report: Path) -> Records:
    """The records of the chapters in a report folder; none if it has no `run.json`."""
    path = report / "run.json"
    if not path.exists():
        return {}
    try:
        run = json.loads(path.read_bytes())
        if run["format"] > FORMAT:
            raise InputError(f"{path} is from a newer loclearn: upgrade, or name another folder")
        return {name: record for name, record in run["chapters"].items() if record["files"]}
    except (json.JSONDecodeError, UnicodeError, LookupError, TypeError, AttributeError):
        raise InputError(f"{path} is not a study's record: name another folder") from None


def write_records(report: Path, records: Records) -> None:
    run = json.dumps({"format": FORMAT, "chapters": records}, indent=2, default=str)
    (report / "run.json").write_text(run + "\n", "utf-8")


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
