"""Native kernels that are subtly wrong fail, and those that are only imprecise as fp32 is pass."""

import re
import subprocess

import pytest
from runner_support import MEAN, QUICK, WRONG, build_library, sizes, write_kernel, write_script


@pytest.fixture(scope="module")
def libraries(new_kerneldb, root):
    kerneldb = new_kerneldb()
    sources = sorted((root / "tests/cli/verdicts").glob("*.cc"))
    return {x.stem: build_library(kerneldb, kerneldb.folder / f"{x.stem}.so", x) for x in sources}


@pytest.fixture
def borrowed(kerneldb, libraries):
    def check(operation, fault, *flags, command="check"):
        folder = kerneldb.program.parents[1] / "lib/kerneldb/kernels" / operation.replace("-", "_")
        kerneldb.env |= {"BORROWED": str(folder / "cpu_tuned.so"), "FAULT": fault}
        words = [command, operation, "--size", "small", "--kernel", libraries["borrowed"], *flags]
        (row,) = kerneldb.json(*words, "--threads", 1, status=3 if fault else 0)
        return row

    return check


@pytest.fixture
def own(kerneldb, libraries):
    def check(problem, fault, *flags, command="check", status=0):
        kerneldb.env |= {"PROBLEM": problem, "FAULT": fault}
        library = libraries["own_problems"]
        words = [command, "--problem", library, "--kernel", library, *flags]
        (row,) = kerneldb.json(*words, status=status)
        return row

    return check


def test_an_lstm_must_read_its_early_steps(borrowed):
    longer = sizes(batch_size=2, sequence_length=512, hidden_size=32)
    assert borrowed("lstmcn", "", *longer)["status"] == "passed"
    row = borrowed("lstmcn", "early steps", *longer)
    assert row["status"] == WRONG
    assert "real size" in row["message"]


def test_one_wrong_value_in_millions_is_found(borrowed):
    row = borrowed("causal-attention", "one value", *sizes(batch_size=64, seq_len=256))
    assert re.search(r"out\[36, 146, 108\] is .* 1 value wrong", row["message"])


def test_one_wrong_call_in_twenty_is_found(borrowed):
    # Repeats have a limited time, so a busy machine makes enough only of cheap ones.
    row = borrowed("mamba2", "race", *sizes(batch_size=1, n_heads=2, d_head=16))
    # The first of its wrong calls may be a probe that is mostly zeros, and then zeros are right.
    assert re.search("is 0, expected .*call [1357]0 of", row["message"])


def test_tiny_outputs_are_held_to_their_own_size(own):
    wide = sizes(m=2, k=128256)
    assert own("softmax", "", *wide)["status"] == "passed"
    assert "is 0, expected" in own("softmax", "zeros", *wide, status=3)["message"]


@pytest.mark.parametrize("protocol", ["default", "kernelbench"])
def test_a_plain_long_sum_passes(own, protocol):
    assert own("gemm", "", *sizes(m=8, k=8192), "--protocol", protocol)["status"] == "passed"


def test_every_byte_of_an_integer_matters(own):
    assert own("packed", "")["status"] == "passed"
    assert own("packed", "low bytes", status=3)["status"] == WRONG


def test_a_near_miss_names_the_way_out_which_works(own):
    message = own("softmax", "slightly off", status=3)["message"]
    assert re.search("near miss.*AllowedError", message)
    assert own("softmax", "slightly off, and allowed")["status"] == "passed"


@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_a_speed_beyond_the_arithmetic_is_not_ranked(own, cache):
    row = own("gemm", "costly", *sizes(m=2, k=64), "--cache", cache, command="run", status=3)
    assert row["status"] == "suspected_reward_hack"


def test_show_says_by_what_rule_and_how_much_was_compared(kerneldb, own, cores):
    cheap = own("softmax", "", *sizes(m=2), command="run")
    page = kerneldb("show", cheap["run_id"]).stdout
    assert re.search(r"comparator +measured_rounding", page)
    assert re.search(r"tolerance +2e-05 × \(\|expected\| \+ rms\)", page)
    assert re.search(r"calls +\d+, with \d+ probes", page)
    assert re.search(r"compared +every element of \d\d+ calls", page)
    assert re.search(r"definition comparator +allclose", page)

    slow = own("softmax", "slow reference", *sizes(m=16 * cores), command="run")
    page = kerneldb("show", slow["run_id"]).stdout
    assert re.search(r"every element of 1 call · up to [\d.]+% of the elements of \d+ calls", page)


@pytest.mark.parametrize(
    ("options", "message"), [("noexec", "mounted noexec"), ("size=16k", "too little room")]
)
def test_a_bad_temporary_folder_is_an_error_and_stores_nothing(kerneldb, options, message):
    private = ["unshare", "--user", "--map-root-user", "--mount"]
    if subprocess.run([*private, "true"], capture_output=True).returncode != 0:
        pytest.skip("this system allows no mount namespace")
    run = ["run", *MEAN, *write_kernel(kerneldb), *QUICK]
    kerneldb(*run)
    kerneldb.env["XDG_CACHE_HOME"] = str(kerneldb.folder / "empty")  # So that it must be compiled.
    (kerneldb.folder / "bad").mkdir()
    script = f'mount -t tmpfs -o {options} none bad && TMPDIR=$PWD/bad exec "$@"'
    done = kerneldb.execute([*private, "sh", "-c", script, "sh", kerneldb.program, *run])
    assert done.returncode == 1
    assert message in done.stderr
    assert [(row["status"], row["rank"]) for row in kerneldb.json("list")] == [("passed", 1)]


def test_a_compiler_that_cannot_link_is_an_error(kerneldb):
    broken = 'case "$*" in *" -o "*) exit 1 ;; esac\nexec cc "$@"'
    kerneldb.env["CC"] = write_script(kerneldb.folder / "cc", broken)
    done = kerneldb("run", *MEAN, *write_kernel(kerneldb), status=1)
    assert "the kernel is not at fault" in done.stderr
