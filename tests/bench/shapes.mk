# EARLIER names another build of kerneldb, which is given one shape at a time.
.PHONY: bench-shapes
bench-shapes: all
	$(PYTHON) tests/bench/shapes/shapes_bench.py $(KERNELDB) $(EARLIER)
