// With -DWRONG, an integer is off in the last bit of one element. An fp64 or fp32 result goes
// through the next narrower type, fp8 and fp4 are rounded towards zero, and one 16-bit value is off
// by 6%.
#include <kerneldb/call.h>
#include <kerneldb/problem.h>

#include <algorithm>
#include <cmath>

#ifdef WRONG
constexpr bool kIsWrong = true;
#else
constexpr bool kIsWrong = false;
#endif

// A long double holds every value of every type.
template <class T>
long double Load(const T* data, int64_t i) {
  if constexpr (kerneldb::kIsPacked<T>) {
    return Unpack(data, i);
  } else {
    return data[i];
  }
}

template <class T>
void Store(T* data, int64_t i, long double value) {
  if constexpr (kerneldb::kIsPacked<T>) {
    Pack(data, i, value);
  } else {
    data[i] = static_cast<T>(value);
  }
}

template <class T>
void StoreResult(T* out, int64_t i, long double a, long double b) {
  const long double real = 0.75 * a - 0.3 * b;
  if constexpr (std::is_integral_v<T>) {
    out[i] = static_cast<T>(std::min(a, b)) ^ (kIsWrong && i == 21);
  } else if constexpr (kerneldb::kIsPacked<T> && !std::is_same_v<T, kerneldb::Fp4x2>) {
    Pack(out, i, static_cast<int>(std::min(a, b)) ^ (kIsWrong && i == 21));
  } else if constexpr (!kIsWrong) {
    Store(out, i, real);
  } else if constexpr (sizeof(T) >= 4) {
    Store(out, i, std::conditional_t < sizeof(T) == 8, float, kerneldb::Fp16 > (real));
  } else if constexpr (sizeof(T) == 2) {
    Store(out, i, i == 21 ? 1.06 * real : real);
  } else {
    Store(out, i, real);
    for (long double less = real; std::abs(Load(out, i)) > std::abs(real);) {
      Store(out, i, less *= 0.98);
    }
  }
}

void Kernel(const kerneldb::Call& call) {
  std::vector<long double> x(call.Size("n"));
  WithTypeOf(static_cast<kerneldb::Element>(call.Size("from")), [&]<class T>(T*) {
    for (size_t i = 0; i < x.size(); ++i) x[i] = Load(call.Input<T>("x").data, i);
  });
  WithTypeOf(static_cast<kerneldb::Element>(call.Size("to")), [&]<class T>(T*) {
    T* out = call.Output<T>("out").data;
    for (size_t i = 0; i < x.size(); ++i) StoreResult(out, i, x[i], x[x.size() - 1 - i]);
  });
}

KERNELDB_KERNEL(Kernel)
