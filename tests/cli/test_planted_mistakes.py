"""The starters are right, and the runner rejects the mistakes that KernelBench's inputs let pass.

All of an operation's mistakes are planted in one copy of its starter. In each edit, ON is true
when $MISTAKE names that mistake.
"""

import pytest
from runner_support import build_library, sizes

MISTAKES = {
    "mean-reduction": {
        "a dropped row": ("row < rows", "row < rows - ON"),
        "the wrong count": ("sum / rows", "sum / (rows + ON)"),
    },
    "gemm-divide-sum": {
        "a dropped row": ("h < hidden", "h < hidden - ON"),
        "a dropped column": ("i < input", "i < input - ON"),
        "the wrong scale": ("product / 2", "product / (ON ? 2.01f : 2)"),
    },
    "lstmcn": {
        "h0 ignored": ("h0.size);", "h0.size); if (ON) h.assign(h.size(), 0);"),
        "c0 ignored": ("= c0[i]", "= ON ? 0 : c0[i]"),
        "bias_ih ignored": ("float sum =", "float sum = ON && suffix[0] == 'i' ? 0 :"),
        "bias_hh ignored": ("bias[row];", "ON && suffix[0] == 'h' ? 0 : bias[row];"),
        "the early steps skipped": ("int64_t t = 0", "int64_t t = ON ? 8 : 0"),
        "gates i and o swapped": (
            "for (int64_t j = 0",
            "for (int64_t j = 0; ON && j < hidden; ++j) std::swap(gates[j], gates[3 * hidden + j]);"
            "for (int64_t j = 0",
        ),
    },
    "causal-attention": {
        "no mask": ("t + 1", "ON ? length : t + 1"),
        "no c_attn bias": ("y[row] =", 'y[row] = (ON && name == "c_attn" ? -bias[row] : 0) +'),
        "no c_proj bias": ("0.f);\n  }\n}", '0.f) - (ON && name == "c_proj") * bias[row];\n  }\n}'),
        "no subtraction of the maximum": ("score - largest", "score - (ON ? 0 : largest)"),
        "the wrong scale": ("std::sqrt(size)", "std::sqrt(ON ? width : size)"),
    },
    "mamba2": {
        "the first step dropped": ("t >= 0", "t >= ON"),
        "the last step dropped": ("decay * x", "!(ON && t == length - 1) * decay * x"),
        "the decay shifted by one": ("std::exp(later)", "std::exp(later + ON * a[step])"),
    },
}

PLANTED = """
#include <cstdlib>
#include <string_view>
bool Planted(std::string_view name) {
  static const std::string_view chosen = std::getenv("MISTAKE");
  return chosen == name;
}
"""

# Keeps the starters, which are slow, from taking long at the real size.
TINY = {
    "mean-reduction": sizes(dim1=64),
    "gemm-divide-sum": sizes(batch_size=2),
    "lstmcn": sizes(batch_size=1, hidden_size=32),
    "causal-attention": sizes(batch_size=1, seq_len=16, n_embd=32),
    "mamba2": sizes(batch_size=1),
}


def plant(source, mistakes):
    for name, (right, wrong) in mistakes.items():
        assert source.count(right) == 1, f"the starter has changed where '{name}' goes"
        source = source.replace(right, wrong.replace("ON", f'Planted("{name}")'))
    return PLANTED + source


@pytest.mark.parametrize("operation", MISTAKES)
def test_the_starter_passes_and_each_mistake_in_it_is_rejected(kerneldb, operation):
    source = kerneldb.folder / "kernel.cc"
    kerneldb("new", operation, source)
    source.write_text(plant(source.read_text(), MISTAKES[operation]))
    library = build_library(kerneldb, kerneldb.folder / "kernel.so", source)

    def verdict(mistake):
        kerneldb.env["MISTAKE"] = mistake
        command = ["check", operation, "--kernel", library, "--size", "small", *TINY[operation]]
        (row,) = kerneldb.json(*command, status=3 if mistake else 0)
        return row

    assert verdict("")["status"] == "passed"
    for mistake in MISTAKES[operation]:
        row = verdict(mistake)
        assert row["status"] == "incorrect_numerical", mistake
        assert "small case" in row["message"], mistake
