"""Bundles and source, out and in."""

import json

import pytest
from bundles import SOURCE, Bundle, everything
from records import digest, schema_of, sha256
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


def test_lines_may_be_spaced_anew_but_not_be_of_a_later_version(mixed, kerneldb):
    lines = mixed("export", "--bundle", "--format", "jsonl").stdout.splitlines()
    text = "".join(json.dumps(json.loads(line)) + "\r\n" for line in lines)
    later = text.replace('"bundleVersion": 1', '"bundleVersion": 2')
    assert "upgrade" in kerneldb("import", "-", stdin=later, status=1).stderr
    kerneldb("import", "-", stdin=text.replace('"end": true', '"end": false'), status=1)
    kerneldb("import", "-", "--accept-retractions", stdin=text)
    assert everything(kerneldb) == everything(mixed)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("cuda_events", "wall_clock", "runs[0].protocol: the digest does not match"),
        ('"timer":', '"timer"', "not valid JSON"),
        ('"status":', '"status"', "not valid JSON"),
        ('"protocol":', '"protocol":null,"protocol":', 'duplicate key "protocol"'),
        ('"protocol":', '"protocols":', "did you mean 'protocol'"),
    ],
)
def test_each_line_is_checked_though_it_repeat_the_others(kerneldb, old, new, cause):
    for day in (1, 2):
        import_mean(kerneldb, timing(day), f"2026-01-0{day}")
    *lines, run, end = kerneldb("export", "--bundle", "--format", "jsonl").stdout.splitlines()
    text = "\n".join([*lines, run.replace(old, new), end])
    said = kerneldb("import", "-", "--db", "other.sqlite", stdin=text, status=1).stderr
    assert f"line {len(lines) + 1}" in said
    assert cause in said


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
        kinds.add(manifest["kind"])
        schema_of(manifest["kind"], data).validate(manifest)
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


def test_binary_artifacts_survive(kerneldb):
    bundle = Bundle()
    bundle.add(samples="\0é")
    bundle.document["artifacts"] = [{"digest": sha256("\0é"), "base64": "AMOp"}]
    bundle.into(kerneldb)
    assert kerneldb.json("export", "--bundle")["artifacts"] == [
        {"digest": sha256("\0é"), "text": "\0é"}
    ]
