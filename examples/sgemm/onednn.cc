// oneDNN's matmul, with the weights reordered at set-up into the layout that it asks for.
// It needs Debian's libdnnl-dev, and -ldnnl.
#include <dnnl.hpp>
#include <kerneldb/call.h>

class OneDnnSgemm {
 public:
  explicit OneDnnSgemm(const kerneldb::Call& call) {
    const auto b = call.Input("B");
    const dnnl::memory::desc any_layout({b.shape[0], b.shape[1]}, dnnl::memory::data_type::f32,
                                        dnnl::memory::format_tag::any);
    const dnnl::memory::desc a = Describe(call.Input("A")), c = Describe(call.Output("C"));
    dnnl::post_ops adds_to_c;
    adds_to_c.append_sum();
    dnnl::primitive_attr attributes;
    attributes.set_post_ops(adds_to_c);
#if DNNL_VERSION_MAJOR >= 3
    const dnnl::matmul::primitive_desc plan(engine_, a, any_layout, c, attributes);
#else
    const dnnl::matmul::primitive_desc plan({a, any_layout, c}, attributes, engine_);
#endif
    matmul_ = dnnl::matmul(plan);
    weights_ = dnnl::memory(plan.weights_desc(), engine_);
    dnnl::memory given = Wrap(b);
    dnnl::reorder(given, weights_).execute(stream_, given, weights_);
    stream_.wait();
  }

  void Run(const kerneldb::Call& call) {
    matmul_.execute(stream_, {{DNNL_ARG_SRC, Wrap(call.Input("A"))},
                              {DNNL_ARG_WEIGHTS, weights_},
                              {DNNL_ARG_DST, Wrap(call.Output("C"))}});
    stream_.wait();
  }

 private:
  template <class T>
  static dnnl::memory::desc Describe(const kerneldb::Tensor<T>& matrix) {
    return {{matrix.shape[0], matrix.shape[1]},
            dnnl::memory::data_type::f32,
            dnnl::memory::dims{matrix.strides[0], 1}};
  }

  template <class T>
  dnnl::memory Wrap(const kerneldb::Tensor<T>& matrix) const {
    return {Describe(matrix), engine_, const_cast<float*>(matrix.data)};
  }

  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  dnnl::matmul matmul_;
  dnnl::memory weights_;
};

KERNELDB_KERNEL(OneDnnSgemm)
