"""Past a limit the refusal names it, and needs little memory."""

import resource

import pytest
from conftest import memory_cap
from timings import MEAN, import_mean, timing, write_baseline


def refusal(kerneldb, *words, status=1):
    return kerneldb(*words, status=status, preexec_fn=memory_cap(200 << 20)).stderr


def aliases(levels, leaf="x"):
    lines = [f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 10)}]" for i in range(1, levels)]
    return "\n".join([f"a0: &a0 {leaf}", *lines])


@pytest.mark.parametrize(
    ("name", "start", "size", "limit"),
    [
        ("huge.json", '{\n"level1": {', 257 << 20, "256 MiB"),
        ("huge.yaml", "apiVersion: kernelindex.dev/v1alpha1\n", 257 << 20, "256 MiB"),
        ("line.jsonl", '{"table":"serving_runs","row":{}}\n{"table":"', 1 << 30, "16 MiB"),
        ("deep.json", '{"a":' * 100_000, 0, "limit of 64"),
        ("deep.yaml", "runs: " + "[" * 400 + "]" * 400, 0, "limit of 64"),
        ("laughs.yaml", "runs: []\n" + aliases(12), 0, "1,000,000 YAML nodes"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_documents(kerneldb, name, start, size, limit):
    with open(kerneldb.folder / name, "w") as file:
        file.write(start)
        file.truncate(max(size, len(start)))
    assert limit in refusal(kerneldb, "import", name)
    assert not kerneldb.db.exists()


BAD_YAML = {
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
    cap = memory_cap(600 << 20, resource.RLIMIT_DATA)
    assert message in kerneldb("import", "bad.yaml", status=1, preexec_fn=cap).stderr


def test_a_module(kerneldb):
    (kerneldb.folder / MEAN).write_text("#" * (2**20 + 1))
    path = write_baseline(kerneldb.folder / "lab", {MEAN: timing()})
    assert "1 MiB" in refusal(kerneldb, "import", path, "--problems", ".")


def test_a_note(kerneldb):
    import_mean(kerneldb, timing(), "2026-01-01")
    words = ["attest", kerneldb.json("list")[0]["run_id"], "--type", "reproduced", "--note"]
    kerneldb(*words, "é" * 2000)
    assert "2,000" in refusal(kerneldb, *words, "é" * 2001, status=2)


def test_a_workload(kerneldb):
    said = refusal(kerneldb, "run", "mean-reduction", "--device", "cpu", "--set", "dim1=1000000000")
    assert "free" in said
