"""verify and merge, which make the same checks of a file."""

import itertools
import shutil

import pytest
from bundles import Bundle, column, everything, make_keys, shell, trust
from timings import import_mean, timing

# Each edit, and the table in which it must be noticed.
EDITS = [
    ("UPDATE runs SET value = 1 WHERE id = 1", "runs"),
    ("UPDATE runs SET median_ns = 1, value = 1 WHERE id = 1", "runs"),
    ("UPDATE runs SET observed_at = observed_at + 1 WHERE id = 1", "runs"),
    ("UPDATE runs SET observed_at = observed_at + 1 WHERE id = 3", "runs"),
    ("UPDATE runs SET status = 'timeout' WHERE id = 1", "runs"),
    ("UPDATE runs SET trial = 1 WHERE id = 1", "runs"),
    ("UPDATE runs SET entrant = 2 WHERE id = 1", "runs"),
    ("UPDATE runs SET message = 'm' WHERE id = 1", "runs"),
    ("UPDATE provenances SET host = 'elsewhere' WHERE id = 1", "runs"),
    ("UPDATE provenances SET campaign = 'c' WHERE id = 1", "runs"),
    ("UPDATE labels SET value = '8'", "runs"),
    ("DELETE FROM labels", "runs"),
    ("UPDATE measurements SET value = 1", "runs"),
    ("INSERT INTO measurements VALUES (1, 0, 1, 5, NULL)", "runs"),
    ("UPDATE native_metrics SET figures = json_set(figures, '$[0]', 1)", "runs"),
    ("UPDATE native_metrics SET figures = json_insert(figures, '$[#]', 1)", "runs"),
    ("UPDATE native_metrics SET figures = json_set(figures, '$[0]', 'x')", "runs"),
    ("UPDATE native_metrics SET figures = '['", "runs"),
    ("UPDATE texts SET text = text || 'x' WHERE id IN (SELECT tail FROM external_ids)", "runs"),
    ("UPDATE texts SET text = text || 'x' WHERE id IN (SELECT names FROM native_metrics)", "runs"),
    ("UPDATE metrics SET unit = 'us'", "runs"),
    ("DELETE FROM protocols", "runs"),
    ("UPDATE operations SET title = 'Other'", "operations"),
    ("UPDATE operations SET spec = '{'", "operations"),
    ("UPDATE workload_axes SET value = 1", "workloads"),
    ("UPDATE workload_tensors SET shape = '[1]'", "workloads"),
    ("UPDATE environments SET hardware = 'Other'", "environments"),
    ("UPDATE environments SET spec = replace(spec, 'Chip', 'Die')", "environments"),
    ("UPDATE entrants SET name = name || 'x'", "implementations"),
    ("UPDATE projects SET name = 'Other'", "projects"),
    ("UPDATE artifacts SET content = 'x' WHERE id = 1", "implementations"),
    ("UPDATE artifacts SET content = 'x' WHERE id = 2", "artifacts"),
    ("UPDATE statements SET note = 'other'", "statements"),
]
# Edits to what a merge never reads, since it derives these itself.
DERIVED_EDITS = [
    ("UPDATE standings SET rank = 1", "standings"),
    ("DELETE FROM standings WHERE run = 1", "standings"),
    ("UPDATE standings SET observed_at = observed_at + 1", "standings"),
    ("UPDATE comparison_groups SET key = zeroblob(32)", "comparison_groups"),
    ("DROP VIEW leaderboard; CREATE VIEW leaderboard AS SELECT * FROM results", "schema"),
]


@pytest.fixture(scope="module")
def original(new_kerneldb):
    kerneldb = new_kerneldb()
    bundle = Bundle()
    kerneldb.first = bundle.add()
    bundle.add(2000, name="slow")
    bundle.into(kerneldb)
    import_mean(kerneldb, timing(), "2024-01-01")
    kerneldb("attest", kerneldb.first, "--type", "reproduced", "--note", "n")
    return kerneldb


@pytest.fixture
def copy(kerneldb, original):
    shutil.copy(original.db, kerneldb.db)
    return kerneldb


def test_an_honest_file_verifies(original):
    assert "3 runs" in original("verify").stdout
    assert original.json("verify") == []


@pytest.mark.parametrize(("edit", "table"), EDITS + DERIVED_EDITS)
def test_an_edit_is_named_and_is_never_merged(copy, original, new_kerneldb, edit, table):
    shell(copy, edit)
    found = copy.json("verify", status=3)
    assert table in {row["table"] for row in found}
    if table == "runs" and edit.endswith("id = 1"):
        assert original.first in {row["row"] for row in found}

    target = new_kerneldb()
    if (edit, table) in DERIVED_EDITS:
        target("merge", copy.db)
        assert everything(target) == everything(original)
    else:
        assert str(copy.db) in target("merge", copy.db, status=1).stderr
        assert not target.db.exists()


@pytest.mark.parametrize("damage", ["cut", "zeroed", "text", "missing", "foreign"])
def test_a_damaged_source_leaves_the_target_unchanged(kerneldb, original, damage):
    import_mean(kerneldb, timing(7), "2024-01-01")
    before = kerneldb.db.read_bytes()
    whole, bad = original.db.read_bytes(), kerneldb.folder / "bad.sqlite"
    half = len(whole) // 2
    contents = {"cut": whole[:half], "zeroed": whole[:half] + bytes(half), "text": b"text" * 99}
    contents["foreign"] = whole[:68] + b"ELSE" + whole[72:]
    if damage in contents:
        bad.write_bytes(contents[damage])
    assert "bad.sqlite" in kerneldb("merge", original.db, bad, status=1).stderr
    assert kerneldb.db.read_bytes() == before


def test_merging_is_idempotent_and_its_order_does_not_matter(new_kerneldb):
    sources = [new_kerneldb() for _ in range(3)]
    for i, source in enumerate(sources):
        (key,) = make_keys(source, "key")
        bundle = Bundle()
        shared = bundle.add(500, name="shared", host=f"node{i}", trial=i == 2)
        bundle.add(700, name="cosigned", keys=[key])
        own = bundle.add(1000 * (i + 1), day=i + 1, keys=[key])
        bundle.into(source)
        source("attest", shared, "--type", "reproduced", "--note", f"from {i}")
        source("flag", own, "--reason", "other", "--note", "n")
        source("retract", shared, "--note", "n")
    sources[2]("retract", shared, "--undo")

    states = []
    for order in itertools.permutations(source.db for source in sources):
        target = new_kerneldb()
        for path in order:
            target("merge", path, "--accept-retractions")
        states.append((everything(target), target("export", "--bundle").stdout))
    assert all(state == states[0] for state in states)
    assert [len(rows) for rows in states[0][0].values()] == [5, 5, 3, 3, 4, 6]
    assert column(target, "rank")[shared] == 1

    again = target.json("merge", *order, target.db, "--accept-retractions")
    assert [row["added"] for row in again] == [0, 0, 0, 0]
    assert everything(target) == states[0][0]
    target("verify")


@pytest.mark.parametrize("command", ["merge", "import"])
def test_keys_settings_and_retractions_stay_behind(copy, original, new_kerneldb, command):
    (key,) = make_keys(copy, "key")
    trust(copy, key)
    copy("config", "stale-days", 1)
    other = next(run for run, rank in column(copy, "rank").items() if rank == 2)
    copy("retract", original.first, "--note", "n", "--sign", key)
    copy("retract", other, "--note", "n")
    copy("export", "--bundle", "-o", "bundle.json")
    path = copy.db if command == "merge" else copy.folder / "bundle.json"

    target = new_kerneldb()

    def retracted():
        return {run for run, is_so in column(target, "retracted").items() if is_so}

    assert "ignored 2 retractions" in target(command, path).stderr
    assert (retracted(), target.json("key", "list")) == (set(), [])
    assert target("config", "stale-days").stdout == "180\n"
    trust(target, key)
    target(command, path)
    assert retracted() == {original.first}
    target(command, path, "--accept-retractions")
    assert retracted() == {original.first, other}
    target("verify")
