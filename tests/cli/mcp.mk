# The test of the MCP server, whose SDK Debian 12 lacks. It is installed into the build folder.
.PHONY: test-mcp

test-mcp: configure-tests $(BUILD)/mcp/installed
	cmake --build $(BUILD) -j $(JOBS) --target kerneldb kerneldb_kernels
	KERNELDB_TEST_MCP=$(abspath $(BUILD))/mcp/bin/python \
	  $(PYTHON) -m pytest -q tests/cli/test_python_package.py -k mcp

$(BUILD)/mcp/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q --no-compile mcp==2.4.1
	touch $@
