"""KernelBench's published timings get KernelIndex's digests, ranks and pages."""

import csv
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from records import digest

PAGES = [
    "14_Gemm_Divide_Sum_Scaling",
    "37_LSTMCn",
    "43_MinGPTCausalAttention",
    "48_Mean_reduction_over_a_dimension",
    "49_Mamba2ReturnFinalState",
]
NOTICE = "Not re-observed recently."
RANKS = "SELECT external_id, run_digest, rank FROM results ORDER BY external_id"


def test_every_expected_row_matches(published, data):
    counts = "SELECT count(*) AS runs, count(DISTINCT comparison_key) AS groups FROM results"
    assert published.sql(counts) == [{"runs": 1000, "groups": 500}]
    runs = {run["external_id"]: run for run in published.json("list")}
    with open(data / "kernelbench/expected.tsv") as table:
        expected = list(csv.DictReader(table, delimiter="\t"))
    assert len(expected) == 496
    for row in expected:
        assert {name: str(runs[row["external_id"]][name]) for name in row} == row


def test_importing_again_changes_nothing(published, data):
    before = published.db.read_bytes()
    summary = published.json("import", data / "kernelbench/results/timing")
    assert [(file["added"], file["already_present"]) for file in summary] == [(0, 250)] * 4
    assert published.db.read_bytes() == before


def test_renamed_copies_in_another_order_give_the_same_runs(published, data, new_kerneldb):
    other = new_kerneldb()
    for path in sorted((data / "kernelbench/results/timing").glob("*/*.json"), reverse=True):
        shutil.copyfile(path, other.folder / "download.json")
        other("import", "download.json")
    assert other.sql(RANKS) == published.sql(RANKS)


@pytest.mark.parametrize("name", PAGES)
def test_export_and_show_agree_with_the_page(published, data, name):
    manifest = json.loads((data / f"published/{name}.manifest.json").read_text())
    run = manifest["run"]["spec"]["sourceNative"]["externalId"]
    assert json.loads(published("export", run).stdout) == manifest

    page = (data / f"published/{name}.page.txt").read_text()
    shown = published("show", run, "--as-of", "2026-12-01").stdout
    for pattern in [
        r"Rank \d in its comparison group .*",
        r"(?<=\nworkload).*",
        r"(?<=comparison key)sha256:\w+",
        r"(?<=\n)sha256:\w+",
        r"(?<=latency · mean).*",
        r"(?<=latency · max).*",
        r"(?<=\ngpu).*",
        r"(?<=\nsource).*",
        r"Marked passed.*",
        r"Not re-observed.*",
    ]:
        assert re.search(pattern, page).group() in shown
    assert "not comparable" in shown
    assert NOTICE not in published("show", run, "--as-of", "2026-04-01").stdout


def test_staleness_follows_the_date_and_the_setting(published):
    assert published.json("stale", "--as-of", "2026-04-01") == []
    assert published.json("stale", "--as-of", "2026-09-01T08:38:15Z") == []
    assert len(published.json("stale", "--as-of", "2026-09-01T08:38:16Z")) == 1000
    published("config", "stale-days", "20")
    assert published.value("SELECT count(*) FROM stale_results", "--as-of", "2026-04-01") == 1000


def test_every_exported_run_hashes_to_its_digest(published):
    runs = published.json("list")
    with ThreadPoolExecutor(2) as pool:
        manifests = pool.map(lambda run: published.json("export", run["run_id"]), runs)
        for run, manifest in zip(runs, manifests, strict=True):
            for part in ("run", "protocol", "environment"):
                assert digest(manifest[part]) == run[f"{part}_digest"]
