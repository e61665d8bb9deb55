.PHONY: slurm-example

slurm-example: all
	@.ci/install-packages slurm
	examples/slurm/one_node.sh $(KERNELDB)
