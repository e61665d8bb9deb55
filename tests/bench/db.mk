.PHONY: bench-db

# RUNS chooses the sizes: make bench-db RUNS="10000 100000"
bench-db: all configure-tests
	cmake --build $(BUILD) -j $(JOBS) --target bare_inserts
	$(PYTHON) tests/bench/db/bench.py $(KERNELDB) $(BUILD)/tests/bench/db/bare_inserts $(RUNS)
