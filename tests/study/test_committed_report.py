"""`reports/voc07` is consistent, a reader can use it, and the README repeats it rightly."""

import re
from pathlib import Path

import browsing
import pandas as pd
import pytest

from loclearn_lib.study import Results, mismatches

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "reports/voc07"
README = (ROOT / "README.md").read_text("utf-8")


@pytest.fixture(scope="module")
def report():
    return Results(FOLDER)


def test_its_chapters_ran_alike_and_name_their_commits(report):
    assert all(re.fullmatch("[0-9a-f]{40}", x["commit"]) for x in report.records.values())
    assert not mismatches(report.records)
    assert not any(record["parameters"].get("photos") for record in report.records.values())


def test_a_setup_has_the_same_boxes_in_every_chapter():
    boxes = pd.concat(map(pd.read_csv, FOLDER.glob("tables/*_boxes.csv")))
    entry = ["setup", "class", "viewpoint", "image"]
    assert boxes.duplicated(entry).any() and not boxes.drop_duplicates().duplicated(entry).any()


def test_a_reader_can_follow_its_links_and_filter_its_claims(browser):
    browsing.follow_every_link_on_a_phone(browser, FOLDER)
    browsing.use_the_filters(browser, FOLDER)


def test_the_readmes_table_is_the_reports(report):
    rows = re.findall(r"^\| [^|]+ \| `(.+?)` \| ([\d.]+) \|", README, re.MULTILINE)
    assert len(rows) == len(re.findall(r"\| [\d.]+ \|[ \d]*\|$", README, re.MULTILINE)) > 5
    assert [f"{report.setups()['corloc'][name]:.1f}" for name, _ in rows] == [x for _, x in rows]


def test_the_readmes_findings_are_the_reports(report):
    claims = pd.read_csv(FOLDER / "tables/claims.csv", index_col="id")
    primary = claims[claims["weight"] == "primary"]["verdict"]
    learning = claims.loc["baseline.f:literal_over_d:literal"]
    mended = report.table("baseline_right_positives_points").loc["d:literal"].iloc[-1]
    controls = report.table("sets_controls")
    owed = controls["true sets"] - controls["shuffled"]
    speed, detectors = 1 / report.table("benchmarks")["ratio"], report.table("ess_best")["mean"]
    raccoons, sealed = (report.table(f"deep_cues_{x}")["CorLoc"] for x in ("raccoons", "sealed"))
    for words in (
        f"Of the {len(primary)} claims",
        *(f"{count} {verdict}" for verdict, count in primary.value_counts().items()),
        f"{learning.measured:+.1f} ({learning.ci_low:+.1f} to {learning.ci_high:+.1f})",
        f"right boxes gain {mended['gain in CorLoc (points)']:.1f}",
        *(f"`{name}` gains {owed[name]:.1f}" for name in ("d", "dino")),
        f"{speed['centroid']:.0f} times as fast at 100",
        f"{speed['centroid_large']:.0f} times as fast at 1,000",
        f"{detectors['structured']:.3f} against {detectors['plain binary']:.3f}",
        f"mean AP50 of {report.table('instances_ap50')['3 pinned']['mean']:.0f}]",
        f"and {report.table('instances_things')['AP50']['mean']:.0f} from one choice",
        f"reach {detectors['best']:.3f}",
        f"{raccoons['dino']:.1f} on 200 web photos",
        f"central box scores {raccoons['centre']:.1f}",
        *(f"`{name}` {sealed[name]:.1f}" for name in ("centre", "best", "classic", "dino")),
    ):
        assert words in " ".join(README.split())
