"""`kerneldb-mcp`: the evaluator as tools for a model, over standard input and output.

`evaluate` runs whatever code the model writes, with your rights. kerneldb is no sandbox.
"""

import argparse
import asyncio
import contextlib
import sys
from collections.abc import Iterator
from typing import Any, Literal

from kerneldb.evaluator import Evaluator
from kerneldb.program import Error, ask, query

try:
    from mcp.server.mcpserver import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    sys.exit("kerneldb-mcp needs the MCP SDK; install it with: pip install 'mcp>=2,<3'")

Row = dict[str, Any]

# Digests would only fill the model's context, and so would a long log or table.
COLUMNS = {"run_id", "operation", "workload", "implementation", "hardware", "status", "message"}
COLUMNS |= {"latency_ms", "rank", "speedup", "verdict", "roofline_fraction", "stage"}
COLUMNS |= {"diagnostics", "mismatch", "custom_share", "operators"}
LONGEST_LOG = 4000
MOST_ROWS = 200


def brief(row: Any) -> Row:
    shown = {name: value for name, value in row.items() if name in COLUMNS and value is not None}
    return shown | ({"log": row["log"][-LONGEST_LOG:]} if row.get("log") else {})


@contextlib.contextmanager
def telling_the_model() -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise ToolError(error.message) from None


class Tools:
    def __init__(self, evaluator: Evaluator, db: str | None) -> None:
        self.evaluator, self.db = evaluator, db

    async def evaluate(
        self,
        source: str,
        language: Literal["py", "cc", "cu"] = "py",
        problem: str | None = None,
        op: str | None = None,
        sizes: dict[str, float] | None = None,
        size: Literal["small", "full"] | None = None,
        against: str | None = None,
        name: str | None = None,
        parent: str | None = None,
        check: bool = False,
    ) -> list[Row]:
        """Checks and times a kernel, and records the run. A failure comes with its diagnostics.

        `source` is a PyTorch module that defines ModelNew, or a C++ or CUDA kernel. Give either
        `problem`, the path of a KernelBench-style file, or `op`, a built-in operation. `sizes`
        changes its constants. `against` (torch-eager, leader, or a run_id) gives a speedup.
        `parent` is the run_id of the kernel that this one improves on. With `check`, it is only
        checked, and nothing is recorded.
        """
        options = {"language": language, "problem": problem, "op": op, "set": sizes, "size": size}
        options |= {"against": against, "name": name, "parent": parent}
        given = {key: value for key, value in options.items() if value is not None}
        with telling_the_model():
            future = self.evaluator.submit(source, check=check, **given)
            return [brief(row) for row in await asyncio.wrap_future(future)]

    def leaderboard(self, op: str | None = None, limit: int = 20) -> list[Row]:
        """The ranked runs, best first, of the operations whose names have `op` in them."""
        with telling_the_model():
            rows = ask("leaderboard", {"db": self.db, "op": op, "limit": limit})
        return [brief(row) for row in rows[:MOST_ROWS]]

    def show(self, run: str) -> Row:
        """One run, by its run_id: its verdict, why it has its rank, and its ancestors."""
        with telling_the_model():
            page = ask("show", {"db": self.db}, "--", run)
        lineage = [brief(row) for row in page["lineage"][:MOST_ROWS]]
        return brief(page) | {"rank_reason": page["rank_reason"], "lineage": lineage}

    def sql(self, statement: str) -> list[Row]:
        """The first 200 rows of read-only SQLite. The main views are results, leaderboard,
        run_findings, run_diagnostics, run_operators and run_lineage, which all have a run_id."""
        with telling_the_model():
            return query(statement, self.db)[:MOST_ROWS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", help="the database")
    parser.add_argument("--device", help="as in `kerneldb serve`")
    parser.add_argument("--problem", help="the problem of a request that names none")
    parser.add_argument("--campaign", help="notes the runs as part of a campaign")
    flags = {name: x for name, x in vars(parser.parse_args()).items() if x is not None}
    with Evaluator(**flags) as evaluator:
        tools, server = Tools(evaluator, flags.get("db")), MCPServer("kerneldb")
        for tool in (tools.evaluate, tools.leaderboard, tools.show, tools.sql):
            server.add_tool(tool)
        server.run("stdio")
        evaluator.close(wait=False)
