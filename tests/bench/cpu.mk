# The CPU kernels at full size. `make bench BENCH_FLAGS=--help` lists the choices. The peers use the
# PyTorch of $KERNELDB_PYTHON, or else of TORCH_PYTHON.
.PHONY: bench
bench: all $(if $(or $(KERNELDB_PYTHON),$(findstring --no-peers,$(BENCH_FLAGS))),,$(NEEDS_TORCH))
	KERNELDB_PYTHON=$${KERNELDB_PYTHON:-$(if $(NEEDS_TORCH),$(abspath $(TORCH_PYTHON)),$(TORCH_PYTHON_PATH))} \
	  $(PYTHON) tests/bench/cpu/cpu_bench.py $(KERNELDB) $(BENCH_FLAGS)
