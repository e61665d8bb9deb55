# `make test` under AddressSanitizer and UBSan, in a build folder of its own. CUDA is left out,
# because its emulator takes the place of the sanitizers' runtime.
#
# Many tests expect a program to fail, and a report would pass for that failure. So every process
# writes its reports to one folder, which must stay empty.
SANITIZE_REPORTS = $(abspath $(BUILD))/sanitize/reports

.PHONY: sanitize

sanitize: export KERNELDB_SANITIZED = 1
sanitize: export ASAN_OPTIONS = log_path=$(SANITIZE_REPORTS)/asan:handle_abort=1
sanitize: export UBSAN_OPTIONS = log_path=$(SANITIZE_REPORTS)/ubsan:print_stacktrace=1
sanitize:
	@rm -rf $(SANITIZE_REPORTS) && mkdir -p $(SANITIZE_REPORTS)
	@$(MAKE) --no-print-directory test BUILD=$(BUILD)/sanitize \
	  CMAKE_FLAGS="-DCMAKE_BUILD_TYPE=Sanitize -DKERNELDB_CUDA=OFF $(CMAKE_FLAGS)"; \
	status=$$?; \
	for report in $(SANITIZE_REPORTS)/*; do \
	  test -f "$$report" && tail -v -n +1 "$$report" && status=1; \
	done; \
	exit $$status
