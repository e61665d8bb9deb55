# A thin front for CMake. Each target installs the Debian packages that it lacks.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
# Debian's own Python, which sees the python3-* packages.
PYTHON ?= /usr/bin/python3

KERNELDB = $(BUILD)/bin/kerneldb
CONFIGURE = cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS)
# A Python that has PyTorch. Unless one is named, tests/cli/torch.mk installs it.
TORCH_PYTHON ?= $(BUILD)/torch/bin/python
TORCH_PYTHON_PATH = $$(realpath -s $$(command -v $(TORCH_PYTHON)))
NEEDS_TORCH = $(if $(filter file,$(origin TORCH_PYTHON)),$(BUILD)/torch/installed)
LINTERS = $(BUILD)/linters/bin
SOURCES = $(shell find base db engine examples kernels query tests -regex '.*\.\(h\|cc\|cu\|cuh\)')

SCRIPTS = query/completion.bash $(shell grep -rlIE '^.!/.*[/ ](ba)?sh$$' .ci engine examples packaging tests \
  --exclude='*.py' --exclude='*.cc')
TIDY = run-clang-tidy-19 -quiet -j $(JOBS) -p $(BUILD) -config-file .clang-tidy

export KERNELDB_PROGRAM = $(abspath $(KERNELDB))
ifdef KERNELDB_TEST_DATA
override KERNELDB_TEST_DATA := $(abspath $(KERNELDB_TEST_DATA))
export KERNELDB_TEST_DATA
endif

.PHONY: all configure configure-tests deb wheel demo test lint format clean

all: configure
	cmake --build $(BUILD) -j $(JOBS)

configure:
	@.ci/install-packages build
	@test -f $(BUILD)/build.ninja -a -z "$(CMAKE_FLAGS)" || $(CONFIGURE)

# Where there is no GPU, the CUDA parts are left for a later `make`.
demo: configure
	cmake --build $(BUILD) -j $(JOBS) \
	  --target $(if $(shell nvidia-smi -L 2>/dev/null | grep GPU),all,kerneldb kerneldb_cpu_kernels)
	@examples/demo/demo.sh $(KERNELDB)

deb: all
	@.ci/install-packages deb
	cd $(BUILD) && cpack

wheel: all
	@.ci/install-packages wheel
	KERNELDB_BUILD=$(abspath $(BUILD)) $(PYTHON) -m hatchling build -t wheel -d $(BUILD)

configure-tests:
	@.ci/install-packages build test wheel
	$(CONFIGURE) -DKERNELDB_TESTS=ON -DKERNELDB_WERROR=ON

test: configure-tests
	cmake --build $(BUILD) -j $(JOBS)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error
	$(PYTHON) -m pytest -q -n $(JOBS)

$(LINTERS)/ruff:
	@.ci/install-packages lint
	$(PYTHON) -m venv $(BUILD)/linters
	$(LINTERS)/pip install -q ruff==0.8.6 mypy==1.14.1

# clang-tidy reads the .cu files as the emulator compiles them. In them a loop over an
# index, under `#pragma unroll`, is the idiom.
lint: configure-tests $(LINTERS)/ruff
	@.ci/install-packages lint
	@clang-format-19 --dry-run -Werror $(SOURCES)
	$(LINTERS)/ruff check .
	$(LINTERS)/ruff format --check .
	$(LINTERS)/mypy
	shellcheck $(SCRIPTS)
	$(TIDY) '\.(cc|cxx)$$'
	cmake --build $(BUILD) --target emulated_sources
	$(TIDY) -checks=-modernize-loop-convert '/emulated/.*\.cpp$$'

format: $(LINTERS)/ruff
	@clang-format-19 -i $(SOURCES)
	$(LINTERS)/ruff format .

clean:
	rm -rf $(BUILD)

# Targets that belong to one part of the project lie beside it.
include $(wildcard engine/*.mk examples/*/*.mk tests/*/*.mk)
