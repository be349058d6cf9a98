"""A report read back: its tables, and whether its chapters belong together."""

from pathlib import Path

import pandas as pd

from loclearn_lib.study.claims import CLAIM_COLUMNS
from loclearn_lib.study.records import Records, read_records

# These change no result, or none that is compared between chapters.
_HARMLESS = {"jobs", "photos", "bound_quantile"}


class Results:
    """What `loclearn study`, or notebooks that ran by themselves, wrote to a folder."""

    def __init__(self, folder: Path | str) -> None:
        self._tables = Path(folder, "tables")
        self.records = read_records(Path(folder))

    def table(self, name: str) -> pd.DataFrame | None:
        """`tables/<name>.csv` by its first column, or None if its chapter has not run."""
        path = self._tables / f"{name}.csv"
        return pd.read_csv(path, index_col=0) if path.exists() else None

    def claims(self) -> pd.DataFrame:
        """Every chapter's claims, as text."""
        names = self.records or sorted(p.name[:-11] for p in self._tables.glob("*_claims.csv"))
        return read_claims([self._tables / f"{name}_claims.csv" for name in names])


def read_claims(tables: list[Path]) -> pd.DataFrame:
    """Those of `tables` that exist, joined, with every number as it was written."""
    parts = [pd.read_csv(path, dtype=str, na_filter=False) for path in tables if path.exists()]
    return pd.concat([pd.DataFrame(columns=CLAIM_COLUMNS), *parts])


def mismatches(records: Records) -> list[str]:
    """A sentence for each way in which the chapters were not run alike."""
    on_data = {name: record for name, record in records.items() if record["data"]}
    settings = {
        "data": {c: record["data"]["name"] for c, record in on_data.items()},
        "profiles": {c: record.get("profile") or "none" for c, record in on_data.items()},
    }
    for chapter, record in on_data.items():
        if "train_split" not in record["parameters"]:  # such a chapter has other photos and setups
            settings.setdefault("photos", {})[chapter] = record["data"]["fingerprint"][:8]
            for name in record["parameters"].keys() - _HARMLESS:
                settings.setdefault(f"values of {name}", {})[chapter] = record["parameters"][name]
    sentences = []
    for what, by_chapter in sorted(settings.items()):
        groups: dict[str, list[str]] = {}
        for chapter, value in by_chapter.items():
            groups.setdefault(str(value), []).append(chapter)
        if len(groups) > 1:
            uses = "; ".join(f"{value} in {', '.join(own)}" for value, own in groups.items())
            sentences.append(f"Compare with care: the chapters ran with different {what}: {uses}.")
    return sentences
