"""The shards of a sweep."""

import pytest

SWEEP = ["mean-reduction", "--device", "cpu", "--set", "batch_size=2", "--set", "dim2=40"]


@pytest.mark.parametrize("shards", [2, 5])
def test_the_shards_cover_a_sweep_exactly_once(kerneldb, shards):
    sweep = [*SWEEP, "--set", "dim1=64,96"]
    files = [f"{i}.sqlite" for i in range(1, shards + 1)]
    for i, file in enumerate(files, 1):
        kerneldb("run", *sweep, "--shard", f"{i}/{shards}", "--db", file)
    kerneldb("merge", *files)
    jobs = [(row["workload"], row["implementation"]) for row in kerneldb.json("list")]
    assert len(jobs) == len(set(jobs)) == 4
    assert kerneldb.json("run", *sweep, "--resume") == []
    kerneldb("verify")


@pytest.mark.parametrize("shard", ["0/2", "3/2", "1", "1/2/3", "a/b", "/"])
def test_a_bad_shard_is_refused(kerneldb, shard):
    assert "from 1 to n" in kerneldb("run", *SWEEP, "--shard", shard, status=2).stderr
