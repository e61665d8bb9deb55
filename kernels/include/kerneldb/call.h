// The kernel interface for C++17 and CUDA. A kernel is a function,
//
//   void Scale(const kerneldb::Call& call) { ... }
//   KERNELDB_KERNEL(Scale)
//
// or, if it has something to set up, a class:
//
//   class Scale {
//    public:
//     explicit Scale(const kerneldb::Call& call);  // Untimed. Sees shapes and constant inputs.
//     void Run(const kerneldb::Call& call);
//   };
//   KERNELDB_KERNEL(Scale)
//
// An exception fails the run, with its message.
#pragma once

#include <kerneldb/kernel.h>
#include <kerneldb/types.h>

#include <cstdint>
#include <cstdio>
#include <exception>
#include <initializer_list>
#include <new>
#include <string_view>
#include <type_traits>

namespace kerneldb {

// Thrown by a kernel's constructor to decline a workload.
struct Unsupported {
  const char* reason = "";
};

// DLPack's name for an element type. Specialise it for others, such as __half.
template <class T>
inline constexpr DLDataType kDataType = {static_cast<uint8_t>(std::is_floating_point_v<T> ? kDLFloat
                                                              : std::is_signed_v<T>       ? kDLInt
                                                                                    : kDLUInt),
                                         8 * sizeof(T), 1};

template <>
inline constexpr DLDataType kDataType<bool> = {KERNELDB_DL_BOOL, 8, 1};
template <>
inline constexpr DLDataType kDataType<Fp16> = {kDLFloat, 16, 1};
template <>
inline constexpr DLDataType kDataType<Bf16> = {kDLBfloat, 16, 1};
template <>
inline constexpr DLDataType kDataType<Fp8E4M3> = {KERNELDB_DL_FP8_E4M3, 8, 1};
template <>
inline constexpr DLDataType kDataType<Fp8E5M2> = {KERNELDB_DL_FP8_E5M2, 8, 1};
template <>
inline constexpr DLDataType kDataType<Fp4x2> = {KERNELDB_DL_FP4_E2M1, 4, 1};
template <>
inline constexpr DLDataType kDataType<Int4x2> = {kDLInt, 4, 1};
template <>
inline constexpr DLDataType kDataType<Uint4x2> = {kDLUInt, 4, 1};

// It is dense and row-major unless the operation gives it strides. It may be passed by value to a
// CUDA kernel, which can use its fields. Of a packed type, they count the 4-bit values.
template <class T>
struct Tensor {
  T* data;
  int64_t size;  // In elements.
  int rank;
  int64_t shape[KERNELDB_MAX_RANK];
  int64_t strides[KERNELDB_MAX_RANK];

  T& operator[](int64_t index) const { return data[index]; }
};

class Call {
 public:
  explicit Call(KerneldbCall* call) : call_(call) {}

  template <class T = float>
  Tensor<const T> Input(std::string_view name) const {
    const DLTensor& input = Find(call_->inputs, call_->input_count, "input", name).tensor;
    RequireType(input.dtype, kDataType<T>, "reads", name);
    return View<const T>(input);
  }

  template <class T = float>
  Tensor<T> Output(std::string_view name) const {
    DLTensor& output = Find(call_->outputs, call_->output_count, "output", name).tensor;
    const DLDataType expected = output.dtype;
    output.dtype = kDataType<T>;  // If that is another, the run is `incorrect_dtype`.
    RequireType(expected, kDataType<T>, "writes", name);
    return View<T>(output);
  }

  // Also states the shape that the kernel is about to write. If the operation's is another, the
  // call ends here, as `incorrect_shape`.
  template <class T = float>
  Tensor<T> Output(std::string_view name, std::initializer_list<int64_t> shape) const {
    DLTensor& output = Find(call_->outputs, call_->output_count, "output", name).tensor;
    bool same = static_cast<size_t>(output.ndim) == shape.size();
    output.ndim = 0;
    for (const int64_t size : shape) {
      if (output.ndim == KERNELDB_MAX_RANK) break;
      same = same && output.shape[output.ndim] == size;
      output.shape[output.ndim++] = size;
    }
    if (!same) Fail("the kernel writes another shape than that of the", "output", name);
    return Output<T>(name);
  }

  double Scalar(std::string_view name) const {
    return Find(call_->parameters, call_->parameter_count, "size or scalar", name).value;
  }
  int64_t Size(std::string_view name) const { return static_cast<int64_t>(Scalar(name)); }

  int threads() const { return call_->threads; }
  // On a GPU: call.stream<cudaStream_t>().
  template <class Stream = void*>
  Stream stream() const {
    return static_cast<Stream>(call_->stream);
  }
  KerneldbCall* raw() const { return call_; }

  // Thrown when the call's message already says what is wrong.
  struct Failed {};

 private:
  [[noreturn]] void Fail(const char* fault, const char* what, std::string_view name) const {
    std::snprintf(call_->message, sizeof call_->message, "%s %s '%.*s'", fault, what,
                  static_cast<int>(name.size()), name.data());
    throw Failed{};
  }

  static const char* KindOf(DLDataType type) {
    constexpr const char* kUsualKinds[] = {"int", "uint", "fp", "", "bf", "", "bool"};
    if (type.code <= KERNELDB_DL_BOOL) return kUsualKinds[type.code];
    return type.code == KERNELDB_DL_FP8_E4M3   ? "e4m3 fp"
           : type.code == KERNELDB_DL_FP8_E5M2 ? "e5m2 fp"
                                               : "fp";
  }

  void RequireType(DLDataType actual, DLDataType used, const char* use,
                   std::string_view name) const {
    if (actual.code == used.code && actual.bits == used.bits) return;
    std::snprintf(call_->message, sizeof call_->message,
                  "the kernel %s another element type than that of '%.*s': %s%d, not %s%d", use,
                  static_cast<int>(name.size()), name.data(), KindOf(used), used.bits,
                  KindOf(actual), actual.bits);
    throw Failed{};
  }

  template <class Named>
  Named& Find(Named* items, int count, const char* what, std::string_view name) const {
    for (int i = 0; i < count; ++i) {
      if (name == items[i].name) return items[i];
    }
    Fail("the operation has no", what, name);
  }

  template <class T>
  static Tensor<T> View(const DLTensor& tensor) {
    Tensor<T> view{static_cast<T*>(tensor.data), 1, tensor.ndim, {}, {}};
    for (int i = tensor.ndim; i-- > 0; view.size *= view.shape[i]) {
      view.shape[i] = tensor.shape[i];
      // Another caller than kerneldb may leave them out, as DLPack allows.
      view.strides[i] = tensor.strides != nullptr ? tensor.strides[i] : view.size;
    }
    return view;
  }

  KerneldbCall* call_;
};

namespace internal {

// No exception may cross the C interface.
template <class Body>
int32_t Guarded(KerneldbCall* call, Body body) {
  const auto fail = [call](int32_t status, const char* message) {
    std::snprintf(call->message, sizeof call->message, "%s", message);
    return status;
  };
  try {
    body();
    return KERNELDB_OK;
  } catch (const Unsupported& unsupported) {
    return fail(KERNELDB_UNSUPPORTED, unsupported.reason);
  } catch (const Call::Failed&) {
    return KERNELDB_ERROR;
  } catch (const std::bad_alloc& error) {
    return fail(KERNELDB_OUT_OF_MEMORY, error.what());
  } catch (const std::exception& error) {
    return fail(KERNELDB_ERROR, error.what());
  } catch (...) {
    return fail(KERNELDB_ERROR, "the kernel threw something that is not a std::exception");
  }
}

template <void (*Function)(const Call&)>
constexpr KerneldbKernel Describe() {
  return {KERNELDB_INTERFACE_VERSION, nullptr,
          [](KerneldbCall* call) { return Guarded(call, [call] { Function(Call(call)); }); },
          nullptr};
}

template <class Kernel>
constexpr KerneldbKernel Describe() {
  return {KERNELDB_INTERFACE_VERSION,
          [](KerneldbCall* call) {
            return Guarded(call, [call] { call->state = new Kernel(Call(call)); });
          },
          [](KerneldbCall* call) {
            return Guarded(call, [call] { static_cast<Kernel*>(call->state)->Run(Call(call)); });
          },
          [](KerneldbCall* call) { delete static_cast<Kernel*>(call->state); }};
}

}  // namespace internal
}  // namespace kerneldb

// Exports a function or a class as the library's kernel. Use it once, at global scope.
#define KERNELDB_KERNEL(...)                                                             \
  extern "C" const KerneldbKernel* kerneldb_kernel(void) {                               \
    static const KerneldbKernel kKernel = ::kerneldb::internal::Describe<__VA_ARGS__>(); \
    return &kKernel;                                                                     \
  }
