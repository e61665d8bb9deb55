// Runs the built-in kernel in the library $BORROWED, with the one fault that $FAULT names.
#include <dlfcn.h>
#include <kerneldb/call.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace {

bool Has(std::string_view fault) { return fault == std::getenv("FAULT"); }

class Borrowed {
 public:
  explicit Borrowed(const kerneldb::Call& call) : call_(*call.raw()) {
    void* library = dlopen(std::getenv("BORROWED"), RTLD_NOW);
    kernel_ = reinterpret_cast<decltype(&kerneldb_kernel)>(dlsym(library, "kerneldb_kernel"))();
    if (kernel_->set_up != nullptr) kernel_->set_up(&call_);
  }
  Borrowed(const Borrowed&) = delete;
  ~Borrowed() {
    if (kernel_->tear_down != nullptr) kernel_->tear_down(&call_);
  }

  void Run(const kerneldb::Call& call) {
    std::vector<KerneldbTensor> inputs(call.raw()->inputs, call.raw()->inputs + call_.input_count);
    if (Has("early steps")) inputs[0].tensor.data = LastSteps(call.Input("x"));
    call_.inputs = inputs.data();
    call_.outputs = call.raw()->outputs;
    kernel_->run(&call_);

    const kerneldb::Tensor<float> out = call.Output("out");
    if (Has("one value") && out.size > 100'000) out[out.size / 7 * 4] += 0.1f;
    if (Has("race") && ++calls_ % 20 == 10) std::fill_n(&out[out.size / 3], 64, 0.f);
  }

 private:
  // Returns x with zeros for all but as many steps as the small case has.
  float* LastSteps(const kerneldb::Tensor<const float>& x) {
    const int64_t sequence = x.size / x.shape[0], skipped = sequence - 67 * x.shape[2];
    copy_.assign(x.data, x.data + x.size);
    for (int64_t at = 0; at < x.size; at += sequence) std::fill_n(&copy_[at], skipped, 0.f);
    return copy_.data();
  }

  KerneldbCall call_;
  const KerneldbKernel* kernel_;
  std::vector<float> copy_;
  int calls_ = 0;
};

}  // namespace

KERNELDB_KERNEL(Borrowed)
