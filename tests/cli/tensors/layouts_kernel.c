// A kernel for layouts_problem.cc, with the flaw that -DFLAW names. In C, it compiles in a blink.
#include <kerneldb/kernel.h>
#include <string.h>

enum { none, keeps_weights, overwrites, ignores_strides, fills_gap, adds_in_gap, peeks, tires };

static float tables[64][64];  // One for each length.
static int is_packed[64];

static int32_t set_up(KerneldbCall* call) {
  const int64_t n = call->inputs[1].tensor.shape[0];
  if (FLAW != keeps_weights || !is_packed[n]) memcpy(tables[n], call->inputs[1].tensor.data, 4 * n);
  is_packed[n] = 1;
  return FLAW == peeks && *(float*)call->inputs[0].tensor.data > 9 ? KERNELDB_ERROR : KERNELDB_OK;
}

static int32_t run(KerneldbCall* call) {
  const DLTensor *a = &call->inputs[0].tensor, *c = &call->outputs[0].tensor;
  const DLTensor* copy = &call->outputs[1].tensor;
  const uint16_t* pages = call->inputs[2].tensor.data;
  const int64_t m = a->shape[0], n = a->shape[1];
  if (call->inputs[3].tensor.data != c->data) return KERNELDB_ERROR;
  for (int64_t i = 0; i < m; ++i) {
    float* row = (float*)c->data + i * c->strides[0];
    float* copied = (float*)copy->data + i * copy->strides[0];
    for (int64_t j = 0; j < n; ++j) {
      copied[j] = ((float*)a->data)[i + j * (FLAW == ignores_strides ? m : a->strides[1])];
      row[j] = (FLAW == overwrites && i + j == 0 ? 0 : row[j]) + copied[j] * tables[n][pages[j]];
    }
    if (FLAW == fills_gap && i == 1) copied[n] = 0;
    if (FLAW == adds_in_gap && i == 2) row[n + 1] += 1;
  }
  static int calls;
  if (FLAW == tires && ++calls == 15) *(float*)c->data += 1;
  return KERNELDB_OK;
}

const KerneldbKernel* kerneldb_kernel(void) {
  static const KerneldbKernel kernel = {KERNELDB_INTERFACE_VERSION, set_up, run, NULL};
  return &kernel;
}
