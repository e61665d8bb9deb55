"""Many workloads in one command, and flags and sources for one kernel alone."""

import shlex

import pytest
from runner_support import MEAN, QUICK, rerun, write_kernel, write_script

PLAIN = "batch_size,dim1,dim2\n2,9,5\n1,7,3\n"
SAVED = {
    "plain": PLAIN.encode(),
    "excel": (
        "\ufeffsep=;\r\nMy shapes;;\r\nBatch_Size; dim1;dim2\r\n2;9,0;5\r\n;;\r\n1;7;3\r\n"
    ).encode(),
    "utf-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "named": b',layer,batch_size,dim1,dim2\n0,"up, gate",2,9,5\n1,d\xf6wn,1,7,3\n2,again,2,9,5',
    "jsonl": b'{"batch_size":2,"dim1":9,"dim2":5,"name":"up"}\r\n\n'
    b'{"dim2":3,"dim1":"7","batch_size":1}',
}
BUILT_IN = ["check", "mean-reduction", "--impl", "cpu-baseline", "--shapes", "shapes"]


def workloads(kerneldb, content, *flags):
    (kerneldb.folder / "shapes").write_bytes(content)
    return [row["workload"] for row in kerneldb.json(*BUILT_IN, *flags)]


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_each_line_once(kerneldb, name):
    assert workloads(kerneldb, SAVED[name]) == [
        "batch_size=2 dim1=9 dim2=5 dim=1",
        "batch_size=1 dim1=7 dim2=3 dim=1",
    ]


def test_set_picks_lines_that_have_its_value_and_else_gives_it_to_all(kerneldb):
    assert workloads(kerneldb, SAVED["plain"], "--set", "dim1=7") == [
        "batch_size=1 dim1=7 dim2=3 dim=1"
    ]
    assert workloads(kerneldb, SAVED["plain"], "--set", "dim1=4") == [
        "batch_size=2 dim1=4 dim2=5 dim=1",
        "batch_size=1 dim1=4 dim2=3 dim=1",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no line of sizes"),
        ("2,9,5\n", "needs a header"),
        ("dim1,dmi2\n2,9\n", "line 2: mean-reduction has no size or scalar 'dmi2'"),
        ("dim1,dim2\n2,9\n3,\n", "line 3: dim2 is '', which is no plain number"),
        ("dim1;dim2\n2;4,096\n", "line 2: dim2 is '4,096'"),
        ("dim1,dim2\n2,4k\n", "line 2: dim2 is '4k'"),
        ("dim1,dim2\n2,4,096\n", "line 2: it has more cells than the header"),
        ("dim1,dim2\n2,many\n", "line 2: dim2 is no number"),
        ("dim1,dim2\n2,0\n", "line 2: dim2 must be a whole number from 1"),
        ("dim1,DIM1\n2,3\n", "gives dim1 twice"),
        ("dim1,dtype\n2,bf16\n", "give --dtype"),
        ('dim1,dim2\n2,"9\n', "quote"),
        ('{"dim1": 2}\n{"dim1": [2]}', "line 2: dim1 must be one number"),
        ('{"dim1": 2}\n{"dim1"', "line 2"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(kerneldb, text, cause):
    (kerneldb.folder / "shapes").write_text(text)
    assert cause in kerneldb(*BUILT_IN, status=1).stderr


def test_each_kernel_is_built_once_for_all_shapes_and_counts_of_threads(kerneldb):
    kerneldb.env["CC"] = write_script(kerneldb.folder / "cc", 'echo "$*" >>calls\nexec cc "$@"')
    (kerneldb.folder / "shapes.csv").write_text(PLAIN)
    kernel = write_kernel(kerneldb, before='printf("threads=%d\\n", call->threads)')
    rows = kerneldb.json(
        *["run", "mean-reduction", "--shapes", "shapes.csv", "--threads", "1,2", *kernel, *QUICK],
    )
    assert [(row["workload"], row["threads"], row["log"].split()[0]) for row in rows] == [
        (f"batch_size = {shape} · fp32", threads, f"threads={threads}")
        for shape in ("2 · dim1 = 9 · dim2 = 5", "1 · dim1 = 7 · dim2 = 3")
        for threads in (1, 2)
    ]
    assert (kerneldb.folder / "calls").read_text().count("-shared") == 1


def test_a_kernel_has_flags_and_sources_of_its_own_and_can_be_rerun(kerneldb):
    write_kernel(kerneldb, "my src/mine.c", before='int answer(void); printf("%d\\n", answer())')
    (kerneldb.folder / "lib").mkdir()
    (kerneldb.folder / "lib/answer.h").write_text("#define BASE 40\n")
    (kerneldb.folder / "lib/answer.c").write_text(
        '#include "answer.h"\nint answer(void) { return BASE + MORE; }\n'
    )
    words = shlex.join(["my src/mine.c", "lib/answer.c"])
    both = ["--kernel", f"{words} -DMORE=1", "--kernel", f"{words} -DMORE=2 --name=two"]

    def answers(command, *flags):
        rows = kerneldb.json(command, *MEAN, *both, *flags)
        return rows, [(row["implementation"], row["log"].split()[0]) for row in rows]

    runs, said = answers("run", *QUICK)
    assert said == [("mine[lib/answer.c -DMORE=1]", "41"), ("two", "42")]
    (kerneldb.folder / "lib/answer.h").write_text("#define BASE 50\n")
    assert [answer for _, answer in answers("check")[1]] == ["51", "52"]

    again = rerun(kerneldb, runs[1]["run_id"])
    assert (again["status"], again["revision"]) == ("passed", runs[1]["revision"])
    assert kerneldb.json("show", again["run_id"])["log"].split()[0] == "42"
    missing = kerneldb("check", *MEAN, "--kernel", "'my src/mine.c' absent.c", status=1)
    assert "absent.c" in missing.stderr


def test_a_starter_problem_takes_a_starter_kernel(kerneldb):
    first = shlex.split(kerneldb("new", "problem", "scale.cc").stdout)
    second = shlex.split(kerneldb(*first[1:]).stdout)
    (row,) = kerneldb.json("check", *second[2:], "--set", "rows=3")
    assert (row["operation"], row["status"]) == ("scale", "passed")
