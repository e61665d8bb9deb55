.PHONY: bench-imports

bench-imports: all
	$(PYTHON) tests/bench/imports/imports_bench.py $(KERNELDB)
