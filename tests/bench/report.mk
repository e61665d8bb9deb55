.PHONY: bench-report
bench-report: all
	$(PYTHON) tests/bench/report/report_bench.py $(KERNELDB) $(KERNELDB_TEST_DATA)
