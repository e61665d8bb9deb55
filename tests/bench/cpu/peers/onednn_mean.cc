// oneDNN's reduction primitive. It needs -ldnnl.
#include <dnnl.hpp>
#include <kerneldb/call.h>

class OneDnnMean {
 public:
  explicit OneDnnMean(const kerneldb::Call& call) {
    const auto x = call.Input("x");
    dnnl::memory::dims shape = {x.shape[0], x.shape[1], x.shape[2]};
    x_ = {shape, dnnl::memory::data_type::f32, dnnl::memory::format_tag::abc};
    shape[(call.Size("dim") + 3) % 3] = 1;
    out_ = {shape, dnnl::memory::data_type::f32, dnnl::memory::format_tag::abc};
    mean_ = dnnl::reduction({{dnnl::algorithm::reduction_mean, x_, out_, 0, 0}, engine_});
  }

  void Run(const kerneldb::Call& call) {
    mean_.execute(stream_, {{DNNL_ARG_SRC, {x_, engine_, const_cast<float*>(call.Input("x").data)}},
                            {DNNL_ARG_DST, {out_, engine_, call.Output("out").data}}});
    stream_.wait();
  }

 private:
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  dnnl::memory::desc x_, out_;
  dnnl::reduction mean_;
};

KERNELDB_KERNEL(OneDnnMean)
