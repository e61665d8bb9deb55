# The CPU kernels at full size. `make bench BENCH_FLAGS=--help` lists the choices.
.PHONY: bench
bench: all
	$(PYTHON) tests/bench/cpu/cpu_bench.py $(KERNELDB) $(BENCH_FLAGS)
