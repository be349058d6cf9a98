"""`reports/voc07` is consistent, a reader can use it, and the README repeats it rightly."""

import re
from pathlib import Path

import browsing
import numpy as np
import pandas as pd
import pytest
import reading

from loclearn_lib.study import Results, mismatches

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "reports/voc07"
README = (ROOT / "README.md").read_text("utf-8")
SEALED_PHOTOS = 28, 43, 6, 36, 14


@pytest.fixture(scope="module")
def report():
    return Results(FOLDER)


def test_it_is_one_run_of_one_commit_from_an_empty_cache(report):
    records = report.records.values()
    (commit,) = {record["commit"] for record in records}
    assert re.fullmatch("[0-9a-f]{40}", commit)
    assert all(record["cold_seconds"] == record["seconds"] for record in records)
    assert not mismatches(report.records)
    assert not any(record["parameters"].get("photos") for record in records)


def test_a_setup_has_the_same_boxes_in_all_chapters():
    boxes = pd.concat(pd.read_csv(path) for path in FOLDER.glob("tables/*_boxes.csv"))
    entry = ["setup", "class", "viewpoint", "image"]
    assert boxes.duplicated(entry).any() and not boxes.drop_duplicates().duplicated(entry).any()


def test_the_thesis_is_judged_on_literal_setups_and_no_clear_difference_is_inconclusive():
    claims = pd.read_csv(FOLDER / "tables/claims.csv")
    primary = claims[(claims["weight"] == "primary") & (claims["chapter"] != "ess")]
    assert primary["claim"].str.contains(":literal").all()
    unclear = claims[(claims["verdict"] == "inconclusive") & claims["margin"].isna()]
    assert (unclear["ci_low"] <= 0).all() and (unclear["ci_high"] >= 0).all()


def test_a_reader_can_follow_its_links_and_filter_its_claims(browser):
    browsing.follow_every_link_on_a_phone(browser, FOLDER)
    browsing.use_the_filters(browser, FOLDER)


def test_each_claim_links_to_a_row_that_shows_its_number():
    reading.find_each_claim_in_its_evidence(FOLDER)


def test_its_pages_are_plain_and_lead_on():
    reading.meet_no_programmers_notation(FOLDER)
    reading.walk_from_chapter_to_chapter(FOLDER)


def test_it_lists_the_files_that_are_there(report):
    listed = {file for record in report.records.values() for file in record["files"]}
    assert listed and all((FOLDER / file).is_file() for file in listed)
    assert not any(file.startswith("notebooks/") for file in listed)  # git leaves those out


def test_each_worked_example_links_to_its_notebook(report):
    examples = 0
    for name, record in report.records.items():
        page = reading.page_of(FOLDER / f"{name}.html")
        for heading in page.xpath('//*[contains(@id, "worked-example")][self::h2 or self::h3]'):
            assert heading.getnext().xpath(".//a/@href") == [f"cells/{record['notebook']}"]
            examples += 1
    assert examples >= 6


def test_it_lists_the_photos_of_its_subset(real_data):
    listed = pd.read_csv(FOLDER / "tables/voc_photos.csv", dtype=str)["image"]
    assert sorted(listed) == sorted(x.stem for x in (real_data / "VOC2007/JPEGImages").iterdir())


def test_the_readmes_scoreboard_is_the_reports(report):
    corloc = report.setups()["corloc"]
    for name, row in report.table("deep_cues_scoreboard").iterrows():
        assert f"| {row['Method']} | {row['Given']} | {corloc[name]:.1f} |" in README


def test_the_readmes_findings_are_the_reports(report):
    claims = pd.read_csv(FOLDER / "tables/claims.csv", index_col="id")
    count = claims[claims["weight"] == "primary"]["verdict"].value_counts()
    full, learning = (claims.loc[f"baseline.f:literal{end}"] for end in ("", "_over_d:literal"))
    corloc, sealed = report.setups()["corloc"], report.table("deep_cues_sealed")["CorLoc"]
    by_class = report.table("deep_cues_sealed_by_set").iloc[: len(SEALED_PHOTOS)]
    assert claims["verdict"]["ess.structured_over_binary"] == "reproduced"
    for words in (
        f"Of the {count.sum()} main published claims, {count['reproduced']} hold,"
        f" {count['partly reproduced']} hold in direction but not in size, and"
        f" {count['not reproduced']} do not",
        f"{count['inconclusive']} is undecided, and {count['not comparable']} cannot",
        *(f"{corloc[name]:.1f}%" for name in ("d:literal", "j:literal")),
        f"{full.measured:.1f}% of the photos ({full.ci_low:.1f} to {full.ci_high:.1f})",
        f"{learning.measured:+.1f} percentage points ({learning.ci_low:+.1f} to {learning.ci_high:+.1f})",
        f"{1 / report.table('benchmarks')['ratio']['centroid']:.0f} times as fast",
        *(f"right in {corloc[name]:.1f}%" for name in ("centre", "best", "dino")),
        f"{np.average(by_class['dino'], weights=SEALED_PHOTOS):.1f}% if each photo counts once",
        "score {best:.1f}%, DINOv2 {dino:.1f}%, and the fixed box {centre:.1f}%".format_map(sealed),
        "{structured:.3f} against {plain binary:.3f}".format_map(report.table("ess_best")["mean"]),
    ):
        assert words in " ".join(README.split())
