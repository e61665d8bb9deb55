"""What the tests of importers share."""

import json

from conftest import ROOT
from records import schema_of, stored_manifests

SHARED_RECORDS = {
    "operations": "OperationSpec",
    "workloads": "WorkloadCase",
    "implementations": "ImplementationRevision",
    "protocols": "BenchmarkProtocol",
    "environments": "ExecutionEnvironment",
    "projects": "SoftwareProject",
}

# A trace of FlashInfer-Bench's, with its definition and its solution.
TRACE, DEFINITION, SOLUTION = map(
    json.loads, (ROOT / "tests/fuzz/seeds/published/with-parts").read_text().split("\f")
)


def json_lines(items, **options):
    """An item that is text is taken as a finished line."""
    return "".join((x if isinstance(x, str) else json.dumps(x, **options)) + "\n" for x in items)


def write_files(folder, files):
    """Anything but text or bytes is written as JSON."""
    for name, content in files.items():
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)


def pipe(kerneldb, content, *flags, status=0):
    """Imports it from standard input, and returns what was said."""
    text = content if isinstance(content, str) else json.dumps(content)
    return kerneldb("import", "-", *flags, stdin=text, status=status).stderr


def results(kerneldb, columns, condition="1"):
    rows = kerneldb.sql(f"SELECT {columns} FROM results WHERE {condition} ORDER BY {columns}")
    return [tuple(row.values()) for row in rows]


def measurements(kerneldb, condition="1"):
    rows = kerneldb.sql(
        "SELECT m.* FROM run_measurements AS m "
        f"WHERE run_id IN (SELECT run_id FROM results WHERE {condition})"
    )
    return {(row["metric"], row["statistic"]): row["value"] for row in rows}


def assert_well_formed(kerneldb, data):
    kerneldb("verify")
    for table, kind in SHARED_RECORDS.items():
        check = schema_of(kind, data)
        for manifest in stored_manifests(kerneldb, table, kind):
            check.validate(manifest)
    check = schema_of("BenchmarkRun", data)
    for row in kerneldb.sql(
        "SELECT min(run_id) AS id FROM results GROUP BY status, hardware, protocol, value IS NULL"
    ):
        check.validate(json.loads(kerneldb("export", row["id"]).stdout)["run"])
