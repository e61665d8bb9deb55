# The tests that need PyTorch. `make test-torch TORCH_PYTHON=PATH` uses a Python that has it;
# otherwise PyTorch for the CPU is installed into the build folder, once.

.PHONY: test-torch

test-torch: configure-tests $(NEEDS_TORCH)
	cmake --build $(BUILD) -j $(JOBS)
	KERNELDB_TEST_PYTHON=$(TORCH_PYTHON_PATH) \
	  $(PYTHON) -m pytest -q -n $(JOBS) -m torch

# pip installs the build that its index offers, which may bring gigabytes of CUDA libraries.
$(BUILD)/torch/installed:
	rm -rf $(@D)
	if command -v micromamba >/dev/null; then \
	  micromamba create -q -y -p $(abspath $(@D)) -c conda-forge python=3.12 pytorch-cpu numpy; \
	else \
	  .ci/install-packages torch && $(PYTHON) -m venv $(@D) && $(@D)/bin/pip install -q torch numpy; \
	fi
	touch $@
