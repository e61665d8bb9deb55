# RANKS_FLAGS="--earlier PATH" also compares the wall time with that of another build of kerneldb.
# For the other flags, see `tests/bench/ranks/ranks_bench.py --help`.
TORCH_PYTHON ?= $(BUILD)/torch/bin/python

.PHONY: bench-ranks
bench-ranks: all $(if $(filter file,$(origin TORCH_PYTHON)),$(BUILD)/torch/installed)
	$(PYTHON) tests/bench/ranks/ranks_bench.py $(KERNELDB) --python $(TORCH_PYTHON) $(RANKS_FLAGS)
