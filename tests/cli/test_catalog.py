"""KernelIndex's catalog, made here from the records of a few published runs."""

import copy
import json
import subprocess

import pytest
from importing import json_lines
from records import API, stored_manifests


def line(table, **row):
    return {"table": table, "row": row}


@pytest.fixture(scope="module")
def catalog(new_kerneldb, data):
    origin = new_kerneldb()
    origin("import", data / "kernelbench/results/timing")

    project = {"kind": "SoftwareProject", "metadata": {"name": "p"}, "spec": {"name": 'P "\\'}}
    lines = [
        line("sources", id="s", slug="bench", name="Bench", policy={"license": "MIT"}),
        line("projects", id="p", manifest={"apiVersion": API, **project}),
    ]
    for path in sorted((data / "published").glob("*.manifest.json")):
        manifest = json.loads(path.read_text())
        name = manifest["run"]["spec"]["sourceNative"]["externalId"]
        (run,) = origin.sql("SELECT * FROM results WHERE external_id = :e", "--param", f"e={name}")
        for table, kind, key in [
            ("operations", "OperationSpec", "semanticDigest"),
            ("workloads", "WorkloadCase", "workloadDigest"),
            ("implementations", "ImplementationRevision", "implementationDigest"),
        ]:
            digest = run[table[:-1] + "_digest"]
            where = f"'sha256:' || lower(hex(digest)) = '{digest}'"
            (record,) = stored_manifests(origin, table, kind, where)
            lines.append(line(table, projectId="p", manifest=record, **{key: digest}))
        keys = {"runDigest": run["run_digest"], "comparisonKey": run["comparison_key"]}
        lines.append(line("benchmark_runs", sourceId="s", manifest=manifest, **keys))
    return lines + [line("serving_runs", id=1), line("serving_runs", id=2), line("measurements")]


def zstd(text):
    return subprocess.check_output(["zstd", "-c"], input=text.encode())


def import_bytes(kerneldb, content, *flags, status=0):
    (kerneldb.folder / "catalog").write_bytes(content)
    return kerneldb("import", "catalog", *flags, status=status)


def test_runs_keep_their_digests_and_keys(kerneldb, catalog):
    done = import_bytes(kerneldb, zstd(json_lines(catalog)), "--label", "from=index")
    assert "2 entries: serving_runs" in done.stderr
    assert "1 entry: tables" in done.stderr
    rows = [item["row"] for item in catalog if item["table"] == "benchmark_runs"]
    stored = kerneldb.sql("SELECT run_digest, comparison_key, source, project FROM leaderboard")
    assert {tuple(row.values()) for row in stored} == {
        (row["runDigest"], row["comparisonKey"], "bench", 'P "\\') for row in rows
    }
    assert json.loads(kerneldb("export", rows[0]["runDigest"]).stdout) == rows[0]["manifest"]
    assert kerneldb.value("SELECT count(*) FROM run_labels WHERE value = 'index'") == 5


def test_however_it_is_saved(kerneldb, catalog):
    text = json_lines(catalog)
    kerneldb("import", "-", stdin=text)
    for content in [
        text.encode("utf-8-sig"),
        text.replace("\n", "\r\n\r\n").encode("utf-16"),
        json_lines(catalog, sort_keys=True, separators=(",", ":")).strip().encode(),
        zstd(text[:999]) + zstd(text[999:]),
    ]:
        assert "5 were already present" in import_bytes(kerneldb, content).stdout


@pytest.mark.parametrize(
    ("number", "old", "new", "cause"),
    [
        (3, '"family": "', '"family": "x', "semanticDigest"),
        (6, '"samples": 100', '"samples": 99', "runDigest"),
        (6, '"comparisonKey": "sha256:', '"comparisonKey": "sha256:0', "comparisonKey"),
        (10, "cuda_events", "wall_clock", "protocolDigest"),
        (6, '"samples": 100', '"sample": 100', "row.manifest.run.spec.timing"),
        (6, '"samples": 100', '"samples": 1x0', "column"),
        (6, '"sourceId": "s"', '"sourceId": "t"', "no earlier line"),
        (6, '"row"', '"rows"', "row is missing"),
        (6, '"row": {', '"row": {{', "column"),
    ],
)
def test_a_changed_line_is_named(kerneldb, catalog, number, old, new, cause):
    lines = json_lines(catalog).splitlines()
    assert old in lines[number - 1]
    lines[number - 1] = lines[number - 1].replace(old, new)
    said = import_bytes(kerneldb, "\n".join(lines).encode(), status=1).stderr
    assert f"catalog: line {number}" in said
    assert cause in said
    assert not kerneldb.db.exists()


def test_truncated_zstd_and_endless_lines(kerneldb, catalog):
    text = json_lines(catalog)
    assert "truncated" in import_bytes(kerneldb, zstd(text)[:-2], status=1).stderr
    assert "16 MiB" in import_bytes(kerneldb, zstd(text + " " * 2**25), status=1).stderr


def test_a_run_retracted_at_the_source_is_skipped(kerneldb, catalog):
    lines = copy.deepcopy(catalog)
    lines[5]["row"]["retractedAt"] = "2026-08-01T00:00:00.000Z"
    done = kerneldb("import", "-", stdin=json_lines(lines))
    assert "Added 4 runs" in done.stdout
    assert "retracted" in done.stderr


def test_a_long_catalog_is_still_all_or_nothing(kerneldb, catalog):
    kerneldb("import", "-", stdin=json_lines(catalog))
    before = kerneldb.db.read_bytes()
    spec = catalog[5]["row"]["manifest"]["run"]["spec"]
    template = json.dumps(catalog[5]).replace('"runDigest"', '"unchecked"') + "\n"
    times = (f"2026-04-01T00:00:{n // 1000:02}.{n % 1000:03}Z" for n in range(22_000))
    text = json_lines(catalog) + "".join(template.replace(spec["observedAt"], t) for t in times)
    assert "line 22026" in kerneldb("import", "-", stdin=text + "{", status=1).stderr
    assert kerneldb.db.read_bytes() == before
    assert "Added 22,000 runs" in kerneldb("import", "-", stdin=text).stdout
