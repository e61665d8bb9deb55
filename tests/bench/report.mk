.PHONY: bench-report bench-catalog
bench-report: all
	$(PYTHON) tests/bench/report/report_bench.py $(KERNELDB) $(KERNELDB_TEST_DATA)

bench-catalog: all
	$(PYTHON) tests/bench/report/catalog_bench.py $(KERNELDB) $(CATALOG) $(EARLIER)
