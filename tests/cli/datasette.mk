# The manual's examples of Datasette, which Debian 12 lacks. It is installed into the build folder.
DATASETTE ?= $(BUILD)/datasette/bin/datasette

.PHONY: test-datasette

test-datasette: configure-tests $(DATASETTE)
	cmake --build $(BUILD) -j $(JOBS) --target kerneldb kerneldb_kernels
	KERNELDB_TEST_DATASETTE=$(abspath $(DATASETTE)) \
	  $(PYTHON) -m pytest -q tests/cli/test_manual.py -k datasette

$(BUILD)/datasette/bin/datasette:
	$(PYTHON) -m venv $(BUILD)/datasette
	$(BUILD)/datasette/bin/pip install -q --no-compile datasette==0.65.5
