"""Manifests written elsewhere, in JSON or YAML, alone or in a bundle."""

import itertools
import json

import pytest
from bundles import OPERATION, PROJECT, Bundle, everything, implementation, workload
from records import API, canonical


def test_the_published_manifests_import_into_an_empty_file(kerneldb, new_kerneldb, data):
    paths = sorted((data / "published").glob("*.manifest.json"))
    kerneldb("import", *paths)
    for path in paths:
        manifest = json.loads(path.read_text())
        assert (
            kerneldb.json("export", manifest["run"]["spec"]["sourceNative"]["externalId"])
            == manifest
        )
    assert (
        sum(
            row["already_present"]
            for row in kerneldb.json("import", data / "kernelbench/results/timing")
        )
        == 5
    )
    direct = new_kerneldb()
    direct("import", data / "kernelbench/results/timing")
    assert everything(kerneldb) == everything(direct)


def test_lone_manifests_come_in_any_order(new_kerneldb):
    bundle = Bundle()
    run = bundle.add()
    entry = {part: bundle.document["runs"][0][part] for part in ("run", "protocol", "environment")}
    documents = [entry, implementation(), workload(), [OPERATION, PROJECT]]
    for order in itertools.islice(itertools.permutations(range(4)), 0, None, 7):
        kerneldb = new_kerneldb()
        for i, document in enumerate(documents):
            (kerneldb.folder / str(i)).write_text(json.dumps(document))
        assert "neither stored nor" in kerneldb("import", 0, status=1).stderr
        kerneldb("import", *order)
        assert kerneldb.sql("SELECT run_id, project FROM leaderboard") == [
            {"run_id": run, "project": "Lab"}
        ]
    one_by_one = new_kerneldb()
    for document in reversed(documents):
        one_by_one("import", "-", stdin=json.dumps(document))
    assert one_by_one.value("SELECT run_id FROM results") == run


def test_yaml_is_normalised_before_it_is_hashed(kerneldb):
    bundle = Bundle()
    run = bundle.add(1_100_000)
    entry = bundle.document["runs"][0]
    documents = [
        OPERATION,
        workload(),
        implementation(),
        entry["protocol"],
        entry["environment"],
        entry["run"],
    ]
    text = "".join(f"---\n{json.dumps(document)}\n" for document in documents)
    text = text.replace("1100000", "1.1 ms").replace('["bf16", "fp32"]', "[&a fp32, bf16, *a]")
    text += f"---\napiVersion: {API}\nkind: ServingRun\n"
    done = kerneldb("import", "-", "--project", "p", stdin=text)
    assert kerneldb.sql("SELECT run_id, project FROM results") == [{"run_id": run, "project": "p"}]
    assert "ServingRun is about serving" in done.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            '"median":1000',
            '"median":"0.5ns"',
            "runs[0].run.spec.timing.latencyNs.median: expected a duration in whole",
        ),
        ('"median":1000', '"median":-1', "median: expected at least 0"),
        ('"median":1000', '"median":NaN', "median: expected a whole number"),
        ('"median":1000', '"meidan":1000', "meidan: unknown field; did you mean"),
        ('"status":"passed"', '"status":"fine"', "status: expected one of passed"),
        ('"status":"passed",', "", "status: this field is missing"),
        ("2024-05-01T12:00:00Z", "2024-05-01T12:00:00+01:00", "observedAt: expected a time in UTC"),
        ("2024-05-01", "2999-05-01", "in the future"),
        (
            '"timer":"wall"',
            '"timer":"Wall"',
            "protocol.spec.measurement.timer: expected a lower-case",
        ),
        ('"timer":"wall"', '"timer":"cpu"', "runs[0].protocol: the digest does not match"),
        ('"shape":[64]', '"shape":[]', "workloads[0].spec.tensors.x.shape: expected at least one"),
        ('"WorkloadCase"', '"OperationSpec"', "workloads[0].kind: expected WorkloadCase"),
        ('"family":"scale"', '"family":"' + "a" * 101 + '"', "limit of 100 characters"),
        ('"bundleVersion":1', '"bundleVersion":2', "upgrade"),
        ('"trial":false', '"trial":false,"evidence":"verified"', "notes.evidence: unknown field"),
    ],
)
def test_a_fault_is_named_with_its_path(kerneldb, old, new, message):
    bundle = Bundle()
    bundle.add()
    text = canonical(bundle.document).replace(old, new)
    assert message in kerneldb("import", "-", stdin=text, status=1).stderr
    assert not kerneldb.db.exists()
