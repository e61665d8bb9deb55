"""The manual names every command and flag, names no others, and its examples work."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT
from manual import NEVER_MET, OPTIONAL, PAGES, Reader, blocks_of
from timings import write_baseline
from torch_support import PYTHON, needs_torch

FLAG = r"(?<![\w-])--[a-z][a-z0-9-]*"
DATASETTE = os.environ.get("KERNELDB_TEST_DATASETTE")
MARKS = {
    None: [],
    "pytorch": needs_torch,
    "datasette": pytest.mark.skipif(not DATASETTE, reason="run `make test-datasette`"),
}


@pytest.fixture(scope="module")
def helps(new_kerneldb):
    kerneldb = new_kerneldb()
    commands = re.findall(r"^  ([a-z]+)  ", kerneldb("--help").stdout, re.M)
    assert {"import", "verify"} <= set(commands)
    return {command: kerneldb(command, "--help").stdout for command in commands}


def flags_in(help_text):
    return set(re.findall(rf"^  (?:-\w, )?({FLAG})", help_text, re.M))


def test_every_command_and_flag_is_documented(root, helps):
    page = (root / "docs/commands.md").read_text()
    rows = dict(re.findall(r"^\| `([a-z]+)[ `](.*)$", page, re.M))
    shared = flags_in(helps["verify"])
    filters = flags_in(helps["list"]) - shared
    assert shared | filters <= set(re.findall(FLAG, page.split("## Record")[0]))
    assert rows.keys() == helps.keys()
    for command, text in helps.items():
        row = rows[command] + rows["run"] * ("Those of `run`" in rows[command])
        named, real = set(re.findall(FLAG, row)), flags_in(text) - shared
        own = set(re.findall(FLAG, rows[command])) if command == "serve" else named
        assert own <= real, command
        assert real <= named | (filters if "Filters" in row else set()), command
        assert re.search(rf"Example:\n.*kerneldb {command}", text), command


def test_what_cannot_run_here_is_sound(kerneldb, root, helps):
    unrun = [b for page in PAGES for b in blocks_of(page) if b.needs in NEVER_MET]
    reader = Reader(kerneldb)
    for block in unrun:
        assert block.language == "sh", block.place
        subprocess.run(["bash", "-n"], input=block.text, text=True, check=True)
        reader.sh("\n".join(re.findall(r"^make .*", block.text, re.M)), block.place)
    scripts = [block.text for block in unrun] + [(root / "examples/ci/benchmarks.yml").read_text()]
    for script in scripts:
        script = re.sub(r"'[^'\n]*'|#.*|\\\n", "", script)
        for command, rest in re.findall(r"^ *kerneldb ([a-z]+)([^|&;\n]*)", script, re.M):
            assert set(re.findall(FLAG, rest)) <= flags_in(helps[command]), (command, rest)


def prose_of(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.S | re.M)


def test_no_example_is_outside_a_block():
    for page in PAGES:
        assert not re.search(r"^ {4}(kerneldb|make) |^ +```|^~~~", prose_of(page), re.M), page.name


def test_no_link_is_dead():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in anchors, (page.name, path, anchor)


def readings():
    """Each page without what is optional, and again with each such thing that it needs."""
    for page in PAGES:
        needs = {block.needs for block in blocks_of(page)}
        for need in [None] * (None in needs) + sorted(needs & OPTIONAL):
            name = f"{page.stem}-{need}" if need else page.stem
            yield pytest.param(page, need, id=name, marks=MARKS[need])


@pytest.mark.parametrize(("page", "need"), list(readings()))
def test_a_pages_examples_work(kerneldb, page, need):
    reader = Reader(kerneldb)
    if need == "pytorch":
        kerneldb.env["KERNELDB_PYTHON"] = PYTHON
        kerneldb.env |= {"PYTHONPATH": str(ROOT / "python"), "PYTHONDONTWRITEBYTECODE": "1"}
    if need == "datasette":
        reader.put_on_path(Path(DATASETTE).parent)
    blocks = blocks_of(page)
    for i, block in enumerate(blocks):
        if block.file_name:
            assert any(block.file_name in later.text for later in blocks[i + 1 :]), block.place
        if block.needs in (None, need):
            reader.follow(block)


# What the examples of --help take for granted, beyond the demo's timings.
BEFORE_HELP = """
kerneldb import examples/demo/timings --observed-at 2026-03-05T08:38:15Z
kerneldb run mamba2 --impl cpu-tuned --size small
kerneldb key generate lab.key
mkdir shards && cp kerneldb.sqlite shards/1.sqlite && cp kerneldb.sqlite theirs.sqlite
for side in base head; do
  n=$((n + 1))
  echo '{"benchmarks": [{"name": "a", "real_time": 100'$n'}]}' |
    kerneldb import - --label side=$side
done
for model in my_model other_model; do
  echo '{"48": {"compiled": true, "correctness": true, "runtime": 3,
                "metadata": {"hardware": "NVIDIA H100 PCIe"}}}' |
    kerneldb import - --level 1 --campaign $model
done
"""


def test_the_example_in_each_help_works(kerneldb, helps):
    reader = Reader(kerneldb)
    reader.sh(BEFORE_HELP, "the preparation")
    write_baseline(kerneldb.folder / "results/timing/my_h100", {"19_ReLU.py": {"mean": 5}})
    # `new` writes the kernel that `check` and `run` take.
    for command in sorted(helps, key=lambda name: name != "new"):
        reader.sh(helps[command].split("Example:")[1], f"{command} --help")
