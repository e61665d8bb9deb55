# For SERVE_FLAGS, see `tests/bench/serve/serve_bench.py --help`. KERNELBENCH names a checkout.
WITH_PACKAGE = PYTHONPATH=$(abspath python) $(TORCH_PYTHON) -B

.PHONY: bench-serve bench-rules
bench-serve bench-rules: all $(NEEDS_TORCH)

bench-serve:
	$(WITH_PACKAGE) tests/bench/serve/serve_bench.py $(SERVE_FLAGS)

bench-rules:
	@test -d "$(KERNELBENCH)" || { echo "Give KERNELBENCH=PATH, a checkout of it." >&2; exit 2; }
	$(WITH_PACKAGE) tests/bench/serve/rules_bench.py $(KERNELBENCH)
