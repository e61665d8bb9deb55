// The worker for kernels that run on an NVIDIA GPU.
//
//   cuda-worker DEVICE describe
//   cuda-worker DEVICE ceilings
//   cuda-worker DEVICE serve LIBRARY
#include <cstdio>
#include <exception>
#include <string>

#include "engine/worker/cuda/gpu.h"

int main(int argc, char** argv) try {
  namespace worker = kerneldb::worker;
  const std::string task = argc > 2 ? argv[2] : "";
  if (task != "describe" && task != "ceilings" && (task != "serve" || argc != 4)) {
    std::fputs("This program is started by `kerneldb run`.\n", stderr);
    return 2;
  }
  const int device = std::stoi(argv[1]);
  worker::SelectGpu(device);
  if (task == "serve") return worker::Serve(argv[3], *worker::MakeCudaBackend(device));
  task == "describe" ? worker::PrintDescription(device) : worker::PrintCeilings();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
