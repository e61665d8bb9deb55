// A kernel for narrow_problem.cc, with the flaw that -DFLAW names.
#include <kerneldb/kernel.h>
#include <stddef.h>

enum { none, rounds_down, two_steps, leaves_minus_one, reads_signed, narrows };

static int32_t run(KerneldbCall* call) {
  const uint8_t* bytes = call->inputs[0].tensor.data;
  const double* w = call->inputs[1].tensor.data;
  int8_t *signs = call->outputs[0].tensor.data, *steps = call->outputs[1].tensor.data;
  double* copy = call->outputs[2].tensor.data;
  for (int i = 0; i < 64; ++i) {
    const int is_high = (FLAW == reads_signed ? (int8_t)bytes[i] : bytes[i]) > 127;
    if (!is_high || FLAW != leaves_minus_one) signs[i] = is_high ? -1 : 100;
    steps[i] = 100 * w[i] + (FLAW == rounds_down ? 0 : FLAW == two_steps ? 2.5 : 0.5);
    copy[i] = 1e12 * (FLAW == narrows ? (float)w[i] : w[i]);
  }
  return KERNELDB_OK;
}

const KerneldbKernel* kerneldb_kernel(void) {
  static const KerneldbKernel kernel = {KERNELDB_INTERFACE_VERSION, NULL, run, NULL};
  return &kernel;
}
