"""attest, flag, retract and cite."""

import pytest
from bundles import Bundle, column, make_keys, trust


@pytest.fixture
def runs(kerneldb):
    """The leader, its older run, and the runner-up."""
    bundle = Bundle()
    ids = [bundle.add(1000, day=2), bundle.add(3000), bundle.add(2000, name="slow")]
    bundle.into(kerneldb)
    return ids


def ranks(kerneldb, runs):
    found = column(kerneldb, "rank")
    return [found[run] for run in runs]


def test_attestations_and_flags_change_nothing(kerneldb, runs):
    trust(kerneldb, *make_keys(kerneldb, "key"))
    before = kerneldb.sql("SELECT * FROM results")
    assert all(row["stale"] for row in before)
    assert "No attestations yet." in kerneldb("show", runs[0]).stdout
    evidence = ["--url", "https://example.invalid/log", "--measured", "1.1ms", "--author", "me"]
    for kind in ("reproduced", "could_not_reproduce", "environment_note", "regression_observed"):
        kerneldb(
            "attest", runs[0], "--type", kind, "--note", "it's <so>", *evidence, "--sign", "key"
        )
    (flag,) = kerneldb.json("flag", runs[0], "--reason", "incorrect_result", "--note", "NaNs")
    assert kerneldb.sql("SELECT * FROM results") == before

    said = kerneldb.sql(
        "SELECT DISTINCT note, author, measured_ns, signed_by FROM run_attestations"
    )
    assert said == [{"note": "it's <so>", "author": "me", "measured_ns": 1.1e6, "signed_by": "key"}]
    page = kerneldb("show", runs[0]).stdout
    for text in ("could_not_reproduce", "1.10 ms", "signed by key", "1 open issue", flag["id"]):
        assert text in page
    assert len(kerneldb.json("show", runs[0])["attestations"]) == 4

    assert kerneldb.value("SELECT resolved FROM run_flags") == 0
    kerneldb("flag", "--resolve", flag["id"][:6])
    assert "already" in kerneldb("flag", "--resolve", flag["id"]).stdout
    assert kerneldb.value("SELECT resolved FROM run_flags") == 1
    assert "open issue" not in kerneldb("show", runs[0]).stdout
    kerneldb("flag", "--resolve", "nothing", status=1)
    kerneldb("verify")


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ([], "--note"),
        (["--note", "é" * 2001], "2,000 characters"),
        (["--note", "n", "--url", "javascript:alert(1)"], "https://"),
        (["--note", "n", "--url", "http://example.invalid"], "https://"),
        (["--note", "n", "--measured", "5.9"], "5.9ms"),
        (["--note", "n", "--measured", "nanms"], "5.9ms"),
    ],
)
def test_a_bad_attestation_is_refused(kerneldb, runs, flags, named):
    assert named in kerneldb("attest", runs[0], "--type", "reproduced", *flags, status=2).stderr
    assert kerneldb.sql("SELECT * FROM run_attestations") == []


def test_a_note_stays_text(kerneldb, runs):
    note = "\x1b[2J\n" + "é" * 1995
    kerneldb("attest", runs[0], "--type", "environment_note", "--note", note)
    assert kerneldb.value("SELECT note FROM run_attestations") == note
    assert "\x1b" not in kerneldb("show", runs[0]).stdout


def test_retracting_the_leader_reranks_and_undo_restores(kerneldb, runs):
    before = kerneldb.sql("SELECT * FROM results")
    for _ in range(2):
        kerneldb("retract", runs[0], "--note", "a shared GPU")
        assert ranks(kerneldb, runs) == [None, 2, 1]
        assert "already" in kerneldb("retract", runs[0], "--note", "again").stdout
        assert "a shared GPU" in kerneldb("show", runs[0]).stdout
        kerneldb("verify")
        kerneldb("retract", runs[0], "--undo")
        assert kerneldb.sql("SELECT * FROM results") == before
    events = kerneldb.sql("SELECT type FROM run_retractions ORDER BY created_at")
    assert [event["type"] for event in events] == ["retracted", "restored"] * 2


def test_a_whole_import_is_retracted(kerneldb, runs):
    later = Bundle()
    new = [later.add(10, day=3), later.add(20, name="third")]
    later.into(kerneldb)
    assert "Retracted 2 runs" in kerneldb("retract", "--import", 2, "--note", "n").stdout
    assert ranks(kerneldb, runs + new) == [1, None, 2, None, None]
    kerneldb("retract", "--import", 2, "--undo")
    assert ranks(kerneldb, runs + new) == [None, None, 3, 1, 2]
    assert "the latest are" in kerneldb("retract", "--import", 9, "--note", "n", status=1).stderr
    kerneldb("retract", new[0], "no-such-run", "--note", "n", status=1)
    assert not any(column(kerneldb, "retracted").values())


def test_citations(kerneldb, runs):
    digest = kerneldb.json("show", runs[0])["run_digest"]
    (cited,) = kerneldb.json("cite", runs[0])
    assert cited["permalink"] == "urn:" + digest
    assert kerneldb.json("show", cited["permalink"])["run_id"] == runs[0]
    kerneldb("config", "base-url", "https://example.invalid/k/")
    for style in ("text", "bibtex", "markdown"):
        text = kerneldb("cite", runs[0], "--style", style, "--as-of", "2025-02-03").stdout
        for part in (f"https://example.invalid/k/runs/{runs[0]}.html", digest, "2025-02-03"):
            assert part in text


def test_bibtex_stays_balanced(kerneldb):
    bundle = Bundle()
    run = bundle.add(product="}\\input{x} 100%")
    bundle.into(kerneldb)
    text = kerneldb("cite", run, "--style", "bibtex").stdout
    assert text.count("{") == text.count("}")
    assert r"\textbraceright{}\textbackslash{}input\textbraceleft{}x\textbraceright{} 100\%" in text
