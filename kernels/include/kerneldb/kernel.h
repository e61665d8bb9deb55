// The interface between kerneldb and a kernel, in C99. A kernel is a shared library that exports
// kerneldb_kernel(). C++ and CUDA kernels can use <kerneldb/call.h>, which wraps this.
//
// For each workload the runner calls set_up once, run many times, and tear_down once, all on one
// thread. One process may be taken through several workloads, one after another.
//
// Later versions only append to KerneldbCall and KerneldbKernel, so a built kernel keeps working.
#ifndef KERNELDB_KERNEL_H_
#define KERNELDB_KERNEL_H_

#include <dlpack/dlpack.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KERNELDB_INTERFACE_VERSION 1
#define KERNELDB_MAX_RANK 8
#define KERNELDB_MESSAGE_SIZE 512

// What set_up and run return.
enum {
  KERNELDB_OK = 0,
  KERNELDB_UNSUPPORTED = 1,  // From set_up: the kernel was not written for these sizes.
  KERNELDB_ERROR = 2,
  KERNELDB_OUT_OF_MEMORY = 3,
};

// DLPack 1.1 has these codes for types, and older copies of its header lack them.
enum {
  KERNELDB_DL_BOOL = 6,
  KERNELDB_DL_FP8_E4M3 = 10,
  KERNELDB_DL_FP8_E5M2 = 12,
  KERNELDB_DL_FP4_E2M1 = 17,
};

// It has its strides filled in and no byte_offset, and is dense and row-major unless the operation
// says otherwise. The data is aligned to 256 bytes, and may lie elsewhere in the next call. Values
// of 4 bits lie two to a byte, the earlier in the low bits, and the shape counts values.
typedef struct KerneldbTensor {
  const char* name;
  DLTensor tensor;
} KerneldbTensor;

// A size or a scalar of the workload. Sizes are below 2^53, so they are exact.
typedef struct KerneldbParameter {
  const char* name;
  double value;
} KerneldbParameter;

typedef struct KerneldbCall {
  // Weights are inputs too. Their values change from call to call, or if the operation declares
  // them constant, from one set_up to the next. All are read-only, but for a tensor that is updated
  // in place: that is among both the inputs and the outputs, with the same data.
  const KerneldbTensor* inputs;
  // Allocated by the runner and described as the operation expects them. A kernel whose result
  // has another shape or type says so by overwriting ndim, shape (which has room for
  // KERNELDB_MAX_RANK sizes) or dtype.
  KerneldbTensor* outputs;
  const KerneldbParameter* parameters;
  int32_t input_count;
  int32_t output_count;
  int32_t parameter_count;

  int32_t threads;  // How many CPU threads the kernel may use.
  void* stream;     // The cudaStream_t that all GPU work must join. Null on the CPU.

  void* state;                          // The kernel's own, kept from set_up to tear_down.
  char message[KERNELDB_MESSAGE_SIZE];  // For the kernel to say why it did not return KERNELDB_OK.
} KerneldbCall;

typedef struct KerneldbKernel {
  int32_t version;  // KERNELDB_INTERFACE_VERSION
  // Allocates and plans, untimed. Only constant inputs have their data here. Optional.
  int32_t (*set_up)(KerneldbCall* call);
  // Timed. Writes every element of every output before it returns, or on a GPU enqueues that work.
  int32_t (*run)(KerneldbCall* call);
  // Follows a set_up that returned KERNELDB_OK. Optional.
  void (*tear_down)(KerneldbCall* call);
} KerneldbKernel;

__attribute__((visibility("default"))) const KerneldbKernel* kerneldb_kernel(void);

#ifdef __cplusplus
}
#endif

#endif  // KERNELDB_KERNEL_H_
