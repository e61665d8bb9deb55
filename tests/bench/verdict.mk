# KERNELBENCH names a checkout of KernelBench. For VERDICT_FLAGS, see
# `tests/bench/verdict/verdict_bench.py --help`.
.PHONY: bench-verdict
bench-verdict: all $(NEEDS_TORCH)
	@test -d "$(KERNELBENCH)" || { echo "Give KERNELBENCH=PATH, a checkout of it." >&2; exit 2; }
	$(TORCH_PYTHON) -B tests/bench/verdict/verdict_bench.py $(KERNELDB) $(KERNELBENCH) $(VERDICT_FLAGS)
