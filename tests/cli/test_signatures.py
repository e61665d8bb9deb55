"""Keys, signatures and the evidence levels that follow from them."""

import base64
import hashlib
import json
import stat

import pytest
from bundles import Bundle, column, make_keys, openssl, shell, signed_bytes, trust
from runner_support import MEAN


@pytest.fixture
def keys(kerneldb):
    return make_keys(kerneldb, "a", "b", "c")


def test_keys_are_pem_files_and_the_private_one_stays_private(kerneldb):
    (made,) = kerneldb.json("key", "generate", "k")
    key = kerneldb.folder / "k"
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert not kerneldb.db.exists()
    assert openssl("pkey", "-in", key, "-pubout") == (kerneldb.folder / "k.pub").read_bytes()
    public = openssl("pkey", "-in", key, "-pubout", "-outform", "DER")
    assert made["fingerprint"] == "sha256:" + hashlib.sha256(public).hexdigest()
    secret = key.read_text()
    assert "never overwritten" in kerneldb("key", "generate", "k", status=1).stderr
    assert key.read_text() == secret

    bundle = Bundle()
    run = bundle.add()
    bundle.into(kerneldb)
    assert "private key" in kerneldb("key", "trust", "k", "--name", "k", status=1).stderr
    attest = ["attest", run, "--type", "reproduced", "--note", "n", "--sign"]
    assert "public key" in kerneldb(*attest, "k.pub", status=1).stderr
    openssl("genpkey", "-algorithm", "ed448", "-out", kerneldb.folder / "other")
    assert "Ed25519" in kerneldb(*attest, "other", status=1).stderr
    kerneldb(*attest, "k")
    seed = base64.b64decode(secret.splitlines()[1])[-32:]
    assert seed not in kerneldb.db.read_bytes()


def test_a_key_has_one_name_and_a_name_one_key(kerneldb, keys):
    Bundle().into(kerneldb)
    trust(kerneldb, keys[0], keys[0])
    assert "already" in kerneldb("key", "trust", "a.pub", "--name", "twin", status=1).stderr
    assert "another key" in kerneldb("key", "trust", "b.pub", "--name", "a", status=1).stderr
    kerneldb("key", "revoke", "a")
    kerneldb("key", "trust", "b.pub", "--name", "a")
    assert sorted(row["status"] for row in kerneldb.json("key", "list")) == ["revoked", "trusted"]
    kerneldb("key", "revoke", "nobody", status=1)


def test_levels_follow_trust_and_revocation(kerneldb, keys):
    bundle = Bundle()
    runs = [
        bundle.add(1000, keys=keys[:1]),
        bundle.add(1050, keys=keys[1:2], driver="2"),
        bundle.add(1001),
        bundle.add(1002, keys=keys[:1], samples="not on record"),
    ]
    bundle.into(kerneldb)

    def levels():
        found = column(kerneldb, "evidence")
        plain = shell(kerneldb, "SELECT run_id, evidence FROM results").splitlines()
        assert dict(line.split("|") for line in plain) == found
        return [found[run] for run in runs]

    rest = ["reproducible", "reported"]
    assert levels() == ["reproducible", "reproducible", *rest]
    trust(kerneldb, keys[0])
    assert levels() == ["verified", "reproducible", *rest]
    trust(kerneldb, keys[1])
    assert levels() == ["replicated", "replicated", *rest]
    assert len(kerneldb.json("list", "--evidence", "replicated")) == 2
    kerneldb("retract", runs[1], "--note", "n")
    assert levels()[0] == "verified"
    kerneldb("retract", runs[1], "--undo")
    kerneldb("key", "revoke", "a")
    assert levels() == ["reproducible", "verified", *rest]
    assert "revoked" in kerneldb("show", runs[0]).stdout
    kerneldb("verify")


@pytest.mark.parametrize(
    "other",
    [{"ns": 1051}, {"ns": 950}, {"flags": "-O3"}, {"source": "x"}, {"n": 65}, {"product": "Die"}],
)
def test_a_run_that_is_unlike_replicates_nothing(kerneldb, keys, other):
    bundle = Bundle()
    bundle.add(keys=keys[:1])
    bundle.add(keys=keys[1:2], day=2, **other)
    bundle.into(kerneldb)
    trust(kerneldb, *keys)
    assert set(column(kerneldb, "evidence").values()) == {"verified"}


def test_neither_one_key_twice_nor_one_run_twice_replicates(kerneldb, keys):
    bundle = Bundle()
    bundle.add(keys=keys[:1])
    bundle.add(keys=keys[:1], day=2)
    bundle.add(keys=keys, n=128)
    bundle.into(kerneldb)
    trust(kerneldb, *keys)
    assert set(column(kerneldb, "evidence").values()) == {"verified"}


@pytest.mark.parametrize(
    "forgery",
    [
        "UPDATE signatures SET run = 2",
        "UPDATE signatures SET run = 2, seal = (SELECT seal FROM runs WHERE id = 2), value = 1001",
        "UPDATE signatures SET signature = zeroblob(64)",
        "UPDATE signatures SET public_key = (SELECT public_key FROM keys WHERE name = 'b')",
        "UPDATE signatures SET value = 5",
        "UPDATE runs SET value = 5",
        "UPDATE runs SET value = 5, median_ns = 5",
        "UPDATE provenances SET host = 'node2'",
        "UPDATE environments SET hardware = 'Slow chip'",
        "UPDATE entrants SET name = 'mine'",
    ],
)
def test_a_forgery_in_the_file_raises_no_level(kerneldb, keys, forgery):
    bundle = Bundle()
    signed = bundle.add(keys=keys[:1])
    bundle.add(1001, day=2)
    bundle.into(kerneldb)
    trust(kerneldb, *keys)
    assert kerneldb.json("show", signed)["evidence"] == "verified"
    shell(kerneldb, forgery)
    assert set(column(kerneldb, "evidence").values()) == {"reproducible"}
    assert kerneldb.json("show", signed)["evidence"] == "reproducible"
    assert kerneldb.json("list", "--evidence", "verified") == []
    kerneldb("verify", status=3)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('"median": 1000', '"median": 900', "latencyNs.median"),
        ("2024-05-01", "2024-05-09", "observedAt"),
        ('"node1"', '"node2"', "notes.host"),
        ('"ci": "7"', '"ci": "8"', "notes.labels.ci"),
        ('"trial": false', '"trial": true', "notes.trial"),
        ('"name": "fast"', '"name": "mine"', "entrant"),
        ("void kernel", "void kernal", "digest does not match"),
        ("[1000,1001]", "[1000,1000]", "digest does not match"),
        ('"Chip"', '"Die"', "digest does not match"),
    ],
)
def test_a_signed_bundle_that_was_edited_is_refused(kerneldb, keys, old, new, named):
    bundle = Bundle()
    bundle.add(keys=keys[:1])
    Bundle().into(kerneldb)
    edited = json.dumps(bundle.document).replace(old, new)
    assert named in kerneldb("import", "-", stdin=edited, status=1).stderr
    assert kerneldb.json("list") == []


def test_an_envelope_on_another_run_is_refused(kerneldb, keys):
    bundle = Bundle()
    bundle.add(keys=keys[:1])
    assert "signed" in bundle.into(kerneldb, "--label", "k=v", status=1).stderr
    bundle.add(500)
    first, second = bundle.document["runs"]
    second["envelopes"] = first["envelopes"]
    assert "runs[1].envelopes[0]" in bundle.into(kerneldb, status=1).stderr


def test_only_a_trusted_signature_replaces_stored_notes(kerneldb, keys):
    mine, theirs = Bundle(), Bundle()
    run = mine.add(host="mine")
    theirs.add(host="theirs", keys=keys[:1], trial=True)
    mine.into(kerneldb)
    assert "ignored 1 signature" in theirs.into(kerneldb).stderr
    assert (column(kerneldb, "host"), column(kerneldb, "rank")) == ({run: "mine"}, {run: 1})
    trust(kerneldb, keys[0])
    theirs.into(kerneldb)
    shown = kerneldb.json("show", run)
    assert (shown["host"], shown["rank"], shown["evidence"]) == ("theirs", None, "verified")
    kerneldb("verify")


def test_openssl_verifies_what_the_runner_signs(kerneldb, new_kerneldb, keys):
    flags = ["--impl", "cpu-tuned", "--host", "h", "--campaign", "c", "--label", "k=v"]
    (run,) = kerneldb.json("run", *MEAN, *flags, "--sign", "a")
    assert run["evidence"] == "reproducible"
    kerneldb("attest", run["run_id"], "--type", "reproduced", "--note", "n", "--sign", "a")
    text = kerneldb("export", "--bundle").stdout
    bundle = json.loads(text)
    for envelope in (bundle["statements"][0]["envelope"], *bundle["runs"][0]["envelopes"]):
        payload = base64.b64decode(envelope["payload"])
        message, signature = kerneldb.folder / "message", kerneldb.folder / "signature"
        message.write_bytes(signed_bytes(envelope["payloadType"], payload))
        signature.write_bytes(base64.b64decode(envelope["signatures"][0]["sig"]))
        files = ["-inkey", f"{keys[0]}.pub", "-in", message, "-sigfile", signature]
        openssl("pkeyutl", "-verify", "-rawin", "-pubin", *files)
    notes = json.loads(payload)["notes"]
    assert (notes["host"], notes["campaign"], notes["labels"]) == ("h", "c", {"k": "v"})

    receiver = new_kerneldb()
    receiver("import", "-", stdin=text)
    trust(receiver, keys[0])
    assert receiver.value("SELECT evidence FROM results") == "verified"
    assert receiver.value("SELECT signed_by FROM run_attestations") == "a"
    assert receiver("export", "--bundle").stdout == text
    shell(receiver, "UPDATE statements SET note = 'other'")
    assert receiver.value("SELECT signed_by FROM run_attestations") is None
