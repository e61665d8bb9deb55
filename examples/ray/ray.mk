.PHONY: ray-example

# Ray's ports have no password, and it asks cloud providers' metadata addresses where it is, even
# with its usage reports off. So the cluster gets a network of its own, with only a loopback.
ray-example: all $(BUILD)/ray/installed $(NEEDS_TORCH)
	PYTHONPATH=$(abspath python):$(abspath examples/ray) \
	  KERNELDB_PYTHON=$(TORCH_PYTHON_PATH) \
	  unshare --user --map-root-user --net sh -c 'ip link set lo up && exec "$$@"' sh \
	  $(BUILD)/ray/bin/python -B examples/ray/one_node.py

$(BUILD)/ray/installed:
	@.ci/install-packages ray
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q ray
	touch $@
