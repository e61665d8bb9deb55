"""Runs the code blocks of the manual, as a reader who pastes them would.

A page's blocks run in order, in one folder that has a copy of `examples/` and a link to `build/`.

| Block | What is done with it |
|---|---|
| sh | Run by bash. Each command must succeed, unless `# exits with N` follows it |
| sql | Run by `kerneldb sql`, and must give a row |
| python, cpp | Run or compiled; or, if its first line names a file, saved for a later block |
| text, json | Compared with what the block before printed. A transcript (`$ ...`) is not |
| text varies | A table of measured times, of which only the columns' names are compared |

A block that cannot run everywhere says why after its language: `sh needs=gpu`.
"""

import json
import os
import re
import shutil
import sys
from dataclasses import dataclass

from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "tests/cli/manifests.md"]

# Blocks with these needs never run here. Their syntax, commands and flags are still checked.
NEVER_MET = {"gpu", "network", "root", "slurm"}
# These run under `make test-torch` and `make test-datasette`.
OPTIONAL = {"pytorch", "datasette"}

# make installs packages and builds in the checkout, so it only has to find the targets.
PRELUDE = f"""set -eo pipefail
make() {{ MAKEFLAGS= command make --dry-run -C "{ROOT}" "$@" >/dev/null; }}
"""


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    needs: str | None
    text: str
    varies: bool = False

    @property
    def file_name(self):
        named = re.match(r"(?://|#) (\w+\.(?:cc|py))\n", self.text)
        return named and named[1]


def blocks_of(page):
    text = page.read_text()
    blocks = []
    for match in re.finditer(r"^```(.*?)\n(.*?)^```$", text, re.S | re.M):
        place = f"{page.name}:{len(text[: match.start()].splitlines()) + 1}"
        fence = re.fullmatch(r"(sh|sql|python|cpp|text|json)(?: needs=(\w+))?( varies)?", match[1])
        assert fence, f"{place}: there is no way to run a block of '{match[1]}'"
        assert fence[2] in {None, *NEVER_MET, *OPTIONAL}, f"{place}: unknown need"
        # What a block prints can be compared only where that block runs.
        is_output = fence[1] in ("text", "json") and blocks
        needs = blocks[-1].needs if is_output else fence[2]
        blocks.append(Block(place, fence[1], needs, match[2], varies=bool(fence[3])))
    return blocks


class Reader:
    """Someone with kerneldb on the PATH, in its folder."""

    def __init__(self, kerneldb):
        self.kerneldb = kerneldb
        self.printed = ""
        shutil.copytree(ROOT / "examples", kerneldb.folder / "examples")
        (kerneldb.folder / "build").symlink_to(kerneldb.program.parents[1])
        kerneldb.env["HOME"] = str(kerneldb.folder)
        self.put_on_path(kerneldb.program.parent)

    def put_on_path(self, folder):
        self.kerneldb.env["PATH"] = f"{folder}{os.pathsep}{self.kerneldb.env['PATH']}"

    def follow(self, block):
        if block.file_name:
            (self.kerneldb.folder / block.file_name).write_text(block.text)
        elif block.varies:
            self.varying_text(block.text, block.place)
        else:
            getattr(self, block.language)(block.text, block.place)

    def sh(self, text, place):
        expect = r'status=0; \1 || status=$?; [ "$status" -eq \2 ]'
        script = re.sub(r"^(.*?) +# exits with (\d)$", expect, text, flags=re.M)
        self.execute(["bash", "-c", PRELUDE + script], place)

    def sql(self, text, place):
        assert self.kerneldb.json("sql", stdin=text), f"{place}: no rows"

    def python(self, text, place):
        self.execute([sys.executable, "-c", text], place)

    def cpp(self, text, place):
        compiler = ["c++", "-std=gnu++20", "-fopenmp", "-fsyntax-only", "-I", "build/include"]
        self.execute([*compiler, "-x", "c++", "-"], place, stdin=text)

    def text(self, text, place):
        if not text.startswith("$ "):
            assert set(text.splitlines()) <= set(self.printed.splitlines()), (place, self.printed)

    def varying_text(self, text, place):
        header = next(line for line in text.splitlines() if len(re.findall("  +", line)) >= 3)
        printed = [sorted(line.split()) for line in self.printed.splitlines()]
        assert sorted(header.split()) in printed, (place, self.printed)

    def json(self, text, place):
        assert json.loads(self.printed[self.printed.index("{") :]) == json.loads(text), place

    def execute(self, words, place, stdin=""):
        done = self.kerneldb.execute(words, input=stdin)
        assert done.returncode == 0, f"{place}\n{done.stdout}\n{done.stderr}"
        self.printed = done.stdout
