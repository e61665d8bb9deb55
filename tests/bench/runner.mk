.PHONY: bench-runner
bench-runner: all
	$(PYTHON) tests/bench/runner/runner_bench.py $(KERNELDB) clock
	$(PYTHON) tests/bench/runner/runner_bench.py $(KERNELDB) cost
