# The CPU kernels at full size. `make bench BENCH_FLAGS=--help` lists the choices. The peers use the
# PyTorch of $KERNELDB_PYTHON, or else that of `make test-torch`.
.PHONY: bench
bench: all $(if $(or $(KERNELDB_PYTHON),$(findstring --no-peers,$(BENCH_FLAGS))),,$(BUILD)/torch/installed)
	KERNELDB_PYTHON=$${KERNELDB_PYTHON:-$(abspath $(BUILD))/torch/bin/python} \
	  $(PYTHON) tests/bench/cpu/cpu_bench.py $(KERNELDB) $(BENCH_FLAGS)
