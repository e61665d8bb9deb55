#include <dnnl.h>
#include <kerneldb/call.h>

void OneDnn(const kerneldb::Call& call) {
  const int64_t m = call.Size("M"), n = call.Size("N"), k = call.Size("K");
  dnnl_sgemm('N', 'N', m, n, k, 1, call.Input("A").data, k, call.Input("B").data, n, 0,
             call.Output("C").data, n);
}

KERNELDB_KERNEL(OneDnn)
