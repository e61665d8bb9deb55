"""The manual names every command and flag, names no others, and its tutorials run."""

import re
import subprocess

import pytest

FLAG = r"(?<![\w-])--[a-z][a-z0-9-]*"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.fixture(scope="module")
def pages(root):
    return [root / "README.md", *sorted((root / "docs").glob("*.md"))]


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
        assert named <= real, command
        assert real <= named | (filters if "Filters" in row else set()), command
        assert re.search(rf"Example:\n.*kerneldb {command}", text), command


def test_examples_use_only_real_commands_and_flags(pages, helps):
    scripts = [block for page in pages for block in blocks(page, "sh")]
    scripts += [text.split("Example:")[1] for text in helps.values()]
    for script in scripts:
        script = re.sub(r"'[^'\n]*'|#.*|\\\n", "", script)
        for command, rest in re.findall(r"(?<![\w/.-])kerneldb ([a-z]+)([^|&;\n]*)", script):
            assert set(re.findall(FLAG, rest)) <= flags_in(helps[command]), (command, rest)


def test_no_link_is_dead(pages):
    for page in pages:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in anchors, (page.name, path, anchor)


def test_the_tutorials_run(kerneldb, root):
    (kerneldb.folder / "examples").symlink_to(root / "examples")
    env = kerneldb.env | {"PATH": f"{kerneldb.program.parent}:{kerneldb.env['PATH']}"}
    for page in ("getting-started.md", "sql.md"):
        script = "".join(blocks(root / "docs" / page, "sh"))
        subprocess.run(["sh", "-ec", script], cwd=kerneldb.folder, env=env, check=True)
    for query in blocks(root / "docs/sql.md", "sql"):
        assert kerneldb.json("sql", stdin=query), query
