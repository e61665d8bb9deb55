"""Bundles and lone manifests, out and in."""

import itertools
import json
import re
import resource
import subprocess

import jsonschema
import pytest
from bundles import (
    API,
    OPERATION,
    PROJECT,
    SOURCE,
    Bundle,
    canonical,
    digest,
    everything,
    implementation,
    sha256,
    workload,
)
from runner_support import MEAN
from timings import import_mean, timing


@pytest.fixture(scope="module")
def mixed(new_kerneldb):
    """Runs from the runner, an importer and a bundle, with something said about them."""
    kerneldb = new_kerneldb()
    kerneldb("run", *MEAN, "--host", "höst", "--label", "a b=\x7f\n")
    import_mean(kerneldb, timing(), "2024-01-01", "--campaign", "c")
    import_mean(kerneldb, {"error": "out of memory"}, "2024-01-02", "--trial")
    bundle = Bundle()
    kerneldb.retracted = bundle.add(sample=3)
    bundle.into(kerneldb)
    kerneldb(
        "attest", kerneldb.retracted, "--type", "reproduced", "--note", "n", "--measured", "1us"
    )
    (flag,) = kerneldb.json("flag", kerneldb.retracted, "--reason", "other", "--note", "n")
    kerneldb("flag", "--resolve", flag["id"])
    kerneldb("retract", kerneldb.retracted, "--note", "n")
    return kerneldb


def manifests_in(bundle):
    yield from bundle["projects"] + bundle["operations"] + bundle["workloads"]
    yield from (entry["manifest"] for entry in bundle["implementations"])
    yield from (
        entry[part] for entry in bundle["runs"] for part in ("run", "protocol", "environment")
    )


@pytest.mark.parametrize("form", ["json", "jsonl"])
def test_a_bundle_survives_the_round_trip(mixed, kerneldb, form):
    text = mixed("export", "--bundle", "--format", form).stdout
    kerneldb("import", "-", "--accept-retractions", stdin=text)
    assert kerneldb("export", "--bundle", "--format", form).stdout == text
    assert everything(kerneldb) == everything(mixed)
    assert kerneldb("leaderboard").stdout == mixed("leaderboard").stdout
    assert kerneldb.json("import", "-", stdin=text)[0]["added"] == 0
    kerneldb("verify")
    cut = text[: text.rindex("\n", 0, -1) + 1]
    assert "truncated" in kerneldb("import", "-", stdin=cut, status=1).stderr


def test_the_published_timings_survive_the_round_trip(published, new_kerneldb):
    for flags in ([], ["--plain"]):
        text = published("export", "--bundle", *flags).stdout
        receiver = new_kerneldb()
        receiver("import", "-", stdin=text)
        assert receiver("export", "--bundle", *flags).stdout == text
        assert everything(receiver) == everything(published)


def test_every_exported_manifest_satisfies_its_schema(mixed, data):
    kinds = set()
    for manifest in manifests_in(json.loads(mixed("export", "--bundle").stdout)):
        kinds.add(name := re.sub("(?<=.)(?=[A-Z])", "-", manifest["kind"]).lower())
        schema = json.loads((data / f"schemas/{name}.v1alpha1.schema.json").read_text())
        jsonschema.validators.validator_for(schema)(schema).validate(manifest)
    assert len(kinds) == 7


def test_a_plain_bundle_is_a_submission_of_what_counts(mixed):
    done = mixed("export", "--bundle", "--plain")
    plain = json.loads(done.stdout)
    assert list(plain) == ["projects", "operations", "workloads", "implementations", "runs"]
    assert [list(entry) for entry in plain["runs"]] == [["run", "protocol", "environment"]] * 3
    assert {tuple(entry) for entry in plain["implementations"]} == {("projectSlug", "manifest")}
    assert "left out 2 runs" in done.stderr
    assert mixed.json("export", digest(plain["runs"][0]["run"])) == plain["runs"][0]


def test_a_bundle_has_only_what_was_chosen(mixed):
    for choice in ([mixed.retracted], ["--source", "lab"], ["--op", "scale", "--limit", 5]):
        bundle = mixed.json("export", "--bundle", *choice)
        assert [
            len(bundle[part]) for part in ("runs", "operations", "artifacts", "statements")
        ] == [1, 1, 1, 4]
    mixed("export", mixed.retracted, "--op", "scale", status=2)


def test_source_is_written_out(mixed, tmp_path):
    mixed("export", mixed.retracted, "--source", tmp_path)
    assert (tmp_path / "kernel.cc").read_text() == SOURCE
    (tmp_path / "kernel.cc").write_text("my edits")
    assert "exists" in mixed("export", mixed.retracted, "--source", tmp_path, status=1).stderr
    (tuned,) = mixed.json("list", "--impl", "cpu-tuned")
    files = [
        row["file"] for row in mixed.json("export", tuned["run_id"], "--source", tmp_path / "t")
    ]
    assert sorted(files) == sorted(str(p) for p in (tmp_path / "t").rglob("*") if p.is_file())
    assert files[0].endswith("cpu_tuned.cc")
    imported = mixed.json("list", "--source", "kernelbench")[0]["run_id"]
    assert (
        "not in this database" in mixed("export", imported, "--source", tmp_path, status=1).stderr
    )


@pytest.mark.parametrize("path", ["../up.cc", "{folder}/up.cc", ".git/config", "link/up.cc"])
def test_source_stays_within_its_folder(kerneldb, path):
    bundle = Bundle()
    run = bundle.add()
    bundle.document["implementations"][0]["files"][0]["path"] = path.format(folder=kerneldb.folder)
    bundle.into(kerneldb)
    out = kerneldb.folder / "out"
    out.mkdir()
    (out / "link").symlink_to(kerneldb.folder)
    kerneldb("export", run, "--source", out, status=0 if path == "../up.cc" else 1)
    assert not (kerneldb.folder / "up.cc").exists()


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


def test_binary_artifacts_survive(kerneldb):
    bundle = Bundle()
    bundle.add(samples="\0é")
    bundle.document["artifacts"] = [{"digest": sha256("\0é"), "base64": "AMOp"}]
    bundle.into(kerneldb)
    assert kerneldb.json("export", "--bundle")["artifacts"] == [
        {"digest": sha256("\0é"), "text": "\0é"}
    ]


def aliases(levels, leaf="x"):
    lines = [f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 10)}]" for i in range(1, levels)]
    return "\n".join([f"a0: &a0 {leaf}", *lines])


BAD_YAML = {
    "aliases": (aliases(12), "1,000,000 YAML nodes"),
    "long aliases": (aliases(5, "x" * 100_000), "256 MiB"),
    "nesting": ("a: " + "[" * 65 + "]" * 65, "limit of 64"),
    "endless nesting": ("[" * 20_000_000, "limit of 64"),
    "nesting by alias": ("a: &a " + "[" * 60 + "]" * 60 + "\nb: [[[[[*a]]]]]", "limit of 64"),
    "cycle": ("a: &a [*a]", "within what it refers to"),
    "duplicate": ("a: 1\nb: 2\na: 3", 'line 3, column 1: duplicate key "a"'),
    "tag": ("a: !!python/object:os.system x", "not allowed"),
    "syntax": ("a: [1\nb: 2", "not valid YAML"),
    "comma": (",", "not valid YAML"),
    "foreign": ("a: 1", "no known format"),
}


@pytest.mark.parametrize("name", BAD_YAML)
def test_bad_yaml_is_refused_in_little_memory(kerneldb, name):
    text, message = BAD_YAML[name]
    (kerneldb.folder / "bad.yaml").write_text(text)
    done = subprocess.run(
        [kerneldb.program, "import", "bad.yaml"],
        cwd=kerneldb.folder,
        env=kerneldb.env,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (600 << 20, 600 << 20)),
    )
    assert done.returncode == 1
    assert message in done.stderr
