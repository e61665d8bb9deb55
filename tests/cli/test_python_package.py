"""The Python package: from the checkout, from its wheel, and as an MCP server."""

import json
import multiprocessing
import os
import pickle
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
from conftest import ROOT, SANITIZED
from runner_support import processes_of, wait_until
from serve_support import TINY_REQUEST, kernel

sys.path.append(str(ROOT / "python"))
from kerneldb import Error, Evaluator, query  # noqa: E402

MCP_PYTHON = os.environ.get("KERNELDB_TEST_MCP")
RIGHT, WRONG = kernel()["source"], kernel("return 0")["source"]


@pytest.fixture
def here(kerneldb, monkeypatch):
    """This process becomes one with the environment and folder of `kerneldb`."""
    for name, value in (kerneldb.env | {"KERNELDB_PROGRAM": str(kerneldb.program)}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("KERNELDB_DB", raising=False)
    monkeypatch.chdir(kerneldb.folder)
    return kerneldb


def test_evaluate_submit_map_and_query(here):
    db = here.folder / "own file.sqlite"
    with Evaluator(db, language="cc", campaign="usual", **TINY_REQUEST) as evaluator:
        (first,) = evaluator.evaluate(RIGHT + "// half a pair: \ud83d", campaign=None)
        assert (first["status"], first["campaign"]) == ("passed", None)
        candidates = [WRONG, {"source": RIGHT, "name": "named"}, {"impl": "cpu-tuned"}]
        found = [result for (result,) in evaluator.map(candidates, check=True)]
        assert [x["status"] for x in found] == ["incorrect_numerical", "passed", "passed"]
        assert [x["implementation"] for x in found[1:]] == ["named", "cpu-tuned"]
        with ThreadPoolExecutor(4) as pool:
            named = pool.map(lambda name: evaluator.evaluate(RIGHT, name=name, check=True), "abcd")
            assert [result["implementation"] for (result,) in named] == list("abcd")
        with pytest.raises(Error, match="did you mean 'threads'") as raised:
            evaluator.evaluate(RIGHT, thread=1)
        assert pickle.loads(pickle.dumps(raised.value)).kind == "request"
        sweep = evaluator.submit(RIGHT, set={"batch_size": 1, "dim1": [8, 9], "dim2": 4})
    assert len(sweep.result(timeout=0)) == 2
    with pytest.raises(Error, match="closed"):
        evaluator.submit(RIGHT)

    rows = query("SELECT status FROM results WHERE run_id = :run", db, run=first["run_id"])
    assert rows == [{"status": "passed"}]
    given = {"digits": "123456789012", "whole": 3, "real": 0.5}
    assert query("SELECT " + ", ".join(f":{x} AS {x}" for x in given), db, **given) == [given]
    with pytest.raises(Error, match="no such table"):
        query("SELECT * FROM nowhere", db)


def test_odd_arguments_fail_their_own_request_alone(here):
    with Evaluator(language="cc", check=True, **TINY_REQUEST) as evaluator:
        for members in ({"source": ROOT}, {"source": b"int x;"}, {"seed": object()}):
            with pytest.raises(TypeError):
                evaluator.submit(**members)
        unreadable = evaluator.submit(RIGHT, label={1: "a", "1": "b"})
        assert unreadable.exception(timeout=60).kind == "request"
        assert evaluator.evaluate(RIGHT, seed=numpy.int64(1))[0]["status"] == "passed"


def test_ctrl_c_leaves_the_server_to_the_caller(kerneldb):
    script = f"""
import kerneldb, os, signal, time
with kerneldb.Evaluator(impl="cpu-tuned", check=True, **{TINY_REQUEST}) as evaluator:
    evaluator.evaluate()
    try:
        os.killpg(0, signal.SIGINT)
        time.sleep(60)
    except KeyboardInterrupt:
        print(evaluator.evaluate()[0]["status"])
"""
    env = {"PYTHONPATH": str(ROOT / "python"), "KERNELDB_PROGRAM": str(kerneldb.program)}
    words = [
        sys.executable,
        "-B",
        "-c",
        "import signal; signal.signal(2, signal.default_int_handler)" + script,
    ]
    done = kerneldb.execute(words, env=kerneldb.env | env, start_new_session=True)
    assert done.stdout == "passed\n", done.stderr


def test_a_fork_of_the_client_does_not_keep_it_from_closing(here):
    with Evaluator():
        fork = multiprocessing.get_context("fork").Process(target=time.sleep, args=[60])
        fork.start()
    assert fork.is_alive()
    fork.kill()
    fork.join()


def test_a_server_that_ends_fails_what_is_waiting(here):
    with pytest.raises(Error, match="status 2"), Evaluator(jobs=4096) as evaluator:
        evaluator.evaluate(RIGHT)
    evaluator = Evaluator(language="cc", **TINY_REQUEST)
    hanging = evaluator.submit(kernel('fclose(fopen("started", "w")); pause()')["source"])
    wait_until((here.folder / "started").exists)
    evaluator.close(wait=False)
    assert hanging.exception(timeout=0).kind == "machine"
    wait_until(lambda: processes_of(here) == [os.getpid()])


@pytest.mark.skipif(SANITIZED, reason="the sanitizers' libraries must be the first to be loaded")
def test_the_wheel_works_in_a_fresh_environment(kerneldb, root):
    def run(*words, **options):
        done = kerneldb.execute(words, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    build = {"KERNELDB_BUILD": str(kerneldb.program.parents[1])}
    hatch = [sys.executable, "-B", "-m", "hatchling", "build", "-t", "wheel"]
    run(*hatch, "-d", kerneldb.folder, cwd=root, env=kerneldb.env | build)
    (wheel,) = kerneldb.folder.glob("*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", "fresh")
    python = kerneldb.folder / "fresh/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-index", wheel)

    kerneldb.env = {k: v for k, v in kerneldb.env.items() if k != "KERNELDB_PROGRAM"}
    kerneldb.env["PATH"] = os.defpath
    script = f"""
import kerneldb
with kerneldb.Evaluator(**{TINY_REQUEST}) as evaluator:
    (result,) = evaluator.evaluate({RIGHT!r}, language="cc", against="cpu-tuned")
print(result["status"], len(kerneldb.query("SELECT * FROM results")))
"""
    assert run(python, "-c", script) == "passed 2\n"
    kerneldb.program = python.with_name("kerneldb")
    assert len(kerneldb.json("leaderboard")) == 2
    (program,) = kerneldb.folder.glob("fresh/lib/*/site-packages/kerneldb/prefix/bin/kerneldb")
    assert "site-packages" in next(x for x in run("ldd", program).splitlines() if "sqlite3" in x)
    assert "install 'mcp" in kerneldb.execute([python.with_name("kerneldb-mcp")]).stderr
    manual = kerneldb.folder / "fresh/share/doc/kerneldb"
    assert (manual / "docs/tuning.md").exists()
    kerneldb("import", manual / "examples/demo/timings")


CLIENT = """
import asyncio, json, os, sys
from mcp import ClientSession, StdioServerParameters, stdio_client

async def main(arguments):
    start = ["-c", "from kerneldb.mcp import main; main()", "--db", "mcp.sqlite"]
    server = StdioServerParameters(command=sys.executable, args=start, env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as client:
        await client.initialize()
        found = {"tools": [tool.name for tool in (await client.list_tools()).tools]}

        async def call(tool, **arguments):
            reply = await client.call_tool(tool, arguments)
            return reply.content[0].text if reply.is_error else json.loads(reply.content[0].text)

        found["evaluate"] = await call("evaluate", **arguments)
        found["show"] = await call("show", run=found["evaluate"]["run_id"])
        found["leaderboard"] = await call("leaderboard", op="mean")
        found["sql"] = await call("sql", statement="SELECT count(*) AS n FROM results")
        found["write"] = await call("sql", statement="DELETE FROM runs")
        found["refused"] = await call("evaluate", **arguments | {"op": "mean"})
        print(json.dumps(found))

asyncio.run(main(json.load(sys.stdin)))
"""


@pytest.mark.skipif(not MCP_PYTHON, reason="run `make test-mcp`")
def test_the_mcp_server_answers_the_sdks_client(kerneldb):
    kerneldb.env |= {"PYTHONPATH": str(ROOT / "python"), "KERNELDB_PROGRAM": str(kerneldb.program)}
    arguments = kernel() | {"op": "mean-reduction", "sizes": TINY_REQUEST["set"], "name": "mine"}
    done = kerneldb.execute([MCP_PYTHON, "-B", "-c", CLIENT], input=json.dumps(arguments))
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert found["tools"] == ["evaluate", "leaderboard", "show", "sql"]
    for tool in ("evaluate", "show", "leaderboard"):
        assert (found[tool]["implementation"], found[tool]["rank"]) == ("mine", 1)
    assert found["sql"] == {"n": 1}
    assert "read" in found["write"]
    assert "no built-in operation 'mean'" in found["refused"]
    wait_until(lambda: not processes_of(kerneldb))
