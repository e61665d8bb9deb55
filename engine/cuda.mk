DEVICE ?= cuda

.PHONY: cuda-build gpu-check dist

cuda-build: all
	@test -x $(BUILD)/bin/gpu-check || { echo "$(BUILD) was configured without CUDA." \
	  "Put nvcc, 12 or later, on the PATH and run 'make clean'." >&2; exit 1; }

gpu-check: cuda-build
	$(BUILD)/bin/gpu-check --out $(BUILD) $(DEVICE)

dist: cuda-build
	@.ci/install-packages dist
	engine/gpu_check/make-archive $(BUILD) $(BUILD)/kerneldb-linux-$(shell uname -m).tar.gz
