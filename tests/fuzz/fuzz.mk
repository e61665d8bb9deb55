# libFuzzer on the targets of targets.h: make fuzz FUZZ_SECONDS=600 FUZZ_TARGETS="bundle yaml"
FUZZ_SECONDS ?= 60
FUZZ_TARGETS ?= $(notdir $(wildcard tests/fuzz/seeds/*))

.PHONY: fuzz

fuzz:
	@.ci/install-packages build test fuzz
	cmake -S . -B $(BUILD)/fuzz -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Fuzz \
	  -DCMAKE_CXX_COMPILER=clang++-19 -DKERNELDB_TESTS=ON -DKERNELDB_CUDA=OFF $(CMAKE_FLAGS)
	cmake --build $(BUILD)/fuzz -j $(JOBS) --target fuzzer
	@printf '%s\n' $(FUZZ_TARGETS) | xargs -n 1 -P $(JOBS) tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS)
