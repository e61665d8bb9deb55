.PHONY: test-neon
test-neon:
	@.ci/install-packages neon
	tests/kernels/neon.sh $(abspath $(BUILD))/neon $(JOBS)
