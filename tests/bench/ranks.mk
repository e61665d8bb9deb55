# RANKS_FLAGS="--earlier PATH" also compares the wall time with that of another build of kerneldb.
# For the other flags, see `tests/bench/ranks/ranks_bench.py --help`.

.PHONY: bench-ranks
bench-ranks: all $(NEEDS_TORCH)
	$(PYTHON) tests/bench/ranks/ranks_bench.py $(KERNELDB) --python $(TORCH_PYTHON) $(RANKS_FLAGS)
