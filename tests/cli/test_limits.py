"""Past a limit the refusal names it, and needs little memory."""

import resource
import subprocess

import pytest
from timings import MEAN, import_mean, timing, write_baseline

MEMORY_CAP = 200 << 20
LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12)
)


def refusal(kerneldb, *words, status=1):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))

    done = subprocess.run(
        [kerneldb.program, *words],
        cwd=kerneldb.folder,
        env=kerneldb.env,
        preexec_fn=cap,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("name", "start", "size", "limit"),
    [
        ("huge.json", '{\n"level1": {', 257 << 20, "256 MiB"),
        ("huge.yaml", "apiVersion: kernelindex.dev/v1alpha1\n", 257 << 20, "256 MiB"),
        ("line.jsonl", '{"table":"serving_runs","row":{}}\n{"table":"', 1 << 30, "16 MiB"),
        ("deep.json", '{"a":' * 100_000, 0, "limit of 64"),
        ("deep.yaml", "runs: " + "[" * 400 + "]" * 400, 0, "limit of 64"),
        ("laughs.yaml", "runs: []\n" + LAUGHS, 0, "1,000,000"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_documents(kerneldb, name, start, size, limit):
    with open(kerneldb.folder / name, "w") as file:
        file.write(start)
        file.truncate(max(size, len(start)))
    assert limit in refusal(kerneldb, "import", name)
    assert not kerneldb.db.exists()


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
