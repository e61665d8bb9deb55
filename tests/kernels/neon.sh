#!/bin/sh
# Builds the CPU kernels' tests for 64-bit Arm, and runs them under qemu.
#   tests/kernels/neon.sh FOLDER JOBS
set -eu
folder=$1 root=$1/root

# Debian's Arm libraries are unpacked into the folder, so the machine's own stay as they are.
apt_for_arm() {
  apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64 -o Debug::NoLocking=1 \
    -o Dir::State::lists="$folder/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$folder" "$@"
}
if [ ! -f "$folder/unpacked" ]; then
  mkdir -p "$folder/lists/partial" "$folder/archives/partial"
  apt_for_arm update
  # shellcheck disable=SC2046 # Each word is a package.
  apt_for_arm install --download-only --no-install-recommends libgomp1 libasan8 \
    $(.ci/install-packages --list build test | grep -E -- '-dev$' | grep -vx dpkg-dev)
  for package in "$folder"/archives/*.deb; do dpkg -x "$package" "$root"; done
  find "$root" -type l -lname '/*' | while read -r link; do
    ln -sfn "$root$(readlink "$link")" "$link"
  done
  touch "$folder/unpacked"
fi

cmake -S . -B "$folder/build" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=None \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_SYSROOT="$root" \
  -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
  -DCMAKE_LIBRARY_ARCHITECTURE=aarch64-linux-gnu \
  -DCMAKE_CROSSCOMPILING_EMULATOR="qemu-aarch64;-L;$root" -DKERNELDB_CUDA=OFF -DKERNELDB_TESTS=ON
cmake --build "$folder/build" -j "$2" --target cpu_kernels_test

# LeakSanitizer needs ptrace, which qemu lacks.
ASAN_OPTIONS=detect_leaks=0 qemu-aarch64 -L "$root" "$folder/build/tests/kernels/cpu_kernels_test"
