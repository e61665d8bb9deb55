#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "engine/worker/cuda/device_block.h"
#include "engine/worker/cuda/device_memory.h"
#include "engine/worker/cuda/grid.cuh"
#include "engine/worker/cuda/launches.h"

namespace kerneldb::worker {
namespace {

using engine::ByteRange;
using engine::DType;
using engine::HostTensor;
using engine::Unevenness;
using Total = unsigned long long;

// The narrow types convert only to and from float.
template <class T>
using Wider = std::conditional_t<std::is_same_v<T, double>, double, float>;

template <class T>
__global__ void DrawReals(T* values, size_t count, Distribution from, uint64_t seed) {
  const float location = from.location, scale = from.scale;
  for (size_t i = FirstIndex(); i < count; i += IndexStep()) {
    float value = location + scale * engine::UnitDraw(from.kind, seed, i);
    if (const double shift = engine::ShiftAt(from, i); shift != 0) value += shift;
    if constexpr (std::is_same_v<T, double>) {
      values[i] = value + engine::FinerBits(from, seed, i);
    } else {
      values[i] = T(value);
    }
  }
}

template <class Integer>
__global__ void DrawIntegers(Integer* values, size_t count, engine::IntegerDraws<Integer> draws) {
  for (size_t i = FirstIndex(); i < count; i += IndexStep()) values[i] = draws(i);
}

template <class T>
__global__ void ScaleUnevenly(T* values, size_t count, Unevenness how) {
  for (auto i = static_cast<int64_t>(FirstIndex()); i < static_cast<int64_t>(count);
       i += IndexStep()) {
    double value =
        how.Scaled(Wider<T>(values[i]), how.rows[i / how.width], how.columns[i % how.width]);
    if (how.has_negative_lines &&
        (i >= how.last_slab || i % how.row_length == how.MiddleColumn())) {
      value = how.Negative(value);
    }
    values[i] = T(Wider<T>(value));
  }
}

template <class T>
__global__ void GatherValues(const T* from, const int64_t* indices, size_t count, double* values) {
  for (size_t i = FirstIndex(); i < count; i += IndexStep()) values[i] = Wider<T>(from[indices[i]]);
}

template <class T>
__global__ void ScatterValues(T* to, const int64_t* indices, size_t count, const double* values) {
  for (size_t i = FirstIndex(); i < count; i += IndexStep()) {
    to[indices[i]] = T(Wider<T>(values[i]));
  }
}

template <class T>
__global__ void AddUpNans(const T* values, size_t count, Total* total) {
  Total nans = 0;
  ForEachLoaded(values, count, [&](size_t, T value) { nans += std::isnan(Wider<T>(value)); });
  AddToTotal(nans, total);
}

__global__ void AddUpOthers(const std::byte* bytes, size_t count, std::byte usual, Total* total) {
  Total others = 0;
  ForEachLoaded(bytes, count, [&](size_t, std::byte byte) { others += byte != usual; });
  AddToTotal(others, total);
}

void Await() {
  gpu::Check(cudaGetLastError());
  gpu::Check(cudaStreamSynchronize(nullptr));
}

template <class T>
gpu::Buffer<T> OnDevice(std::span<const T> values) {
  gpu::Buffer<T> copy(values.size());
  gpu::Check(cudaMemcpy(copy.data(), values.data(), values.size_bytes(), cudaMemcpyHostToDevice));
  return copy;
}

// Its work goes to the default stream of the runner's own context.
class GpuMemory : public engine::DeviceMemory {
 public:
  GpuMemory(int device, int64_t bytes) : device_(device), memory_(bytes) {}
  ~GpuMemory() override {
    if (pinned_ != nullptr) cudaHostUnregister(pinned_);
  }

  std::string Handle() const override { return handle_; }

  void Upload(std::span<std::byte> host) override {
    Pin(host);
    gpu::Check(cudaMemcpy(At(0), host.data(), host.size(), cudaMemcpyHostToDevice));
    Await();
  }

  void Download(std::span<std::byte> host) override {
    Pin(host);
    gpu::Check(cudaMemcpy(host.data(), At(0), host.size(), cudaMemcpyDeviceToHost));
  }

  std::span<const std::byte> Read(ByteRange range) override {
    read_.resize(range.bytes);
    gpu::Check(cudaMemcpy(read_.data(), At(range.offset), range.bytes, cudaMemcpyDeviceToHost));
    return read_;
  }

  void Write(int64_t offset, std::span<const std::byte> bytes) override {
    gpu::Check(cudaMemcpy(At(offset), bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
    Await();
  }

  void Fill(ByteRange range, std::byte value) override {
    gpu::Check(cudaMemsetAsync(At(range.offset), static_cast<int>(value), range.bytes, nullptr));
    Await();
  }

  bool IsFilledWith(ByteRange range, std::byte value) override {
    const std::byte* bytes = At(range.offset);
    AddUpOthers<<<BlocksFor(range.bytes), kThreads>>>(bytes, range.bytes, value, ZeroedTotal());
    return ReadTotal() == 0;
  }

  uint64_t Hash(int64_t bytes) override {
    const DeviceBytes used(At(0), bytes);
    LaunchChecksum(nullptr, used, ZeroedTotal());
    return ReadTotal();
  }

  int64_t CountNans(const HostTensor& tensor) override {
    WithReals(tensor, [&]<class T>(T* values, size_t count) {
      AddUpNans<T><<<BlocksFor(count), kThreads>>>(values, count, ZeroedTotal());
    });
    return ReadTotal();
  }

  void Draw(const HostTensor& tensor, const Distribution& from, uint64_t seed) override {
    const auto draw_integers = [&]<class T>(T* values, size_t count) {
      DrawIntegers<T>
          <<<BlocksFor(count), kThreads>>>(values, count, engine::IntegerDraws<T>(from, seed));
    };
    if (tensor.dtype == DType::kInt32) return With<int32_t>(tensor, draw_integers);
    if (tensor.dtype == DType::kInt64) return With<int64_t>(tensor, draw_integers);
    WithReals(tensor, [&]<class T>(T* values, size_t count) {
      DrawReals<T><<<BlocksFor(count), kThreads>>>(values, count, from, seed);
    });
  }

  std::vector<double> Gather(const HostTensor& tensor, std::span<const int64_t> indices) override {
    std::vector<double> values(indices.size());
    WithReals(tensor, [&]<class T>(T* from, size_t /*count*/) {
      const gpu::Buffer<int64_t> places = OnDevice(indices);
      const gpu::Buffer<double> found(values.size());
      GatherValues<T><<<BlocksFor(values.size()), kThreads>>>(from, places.data(), values.size(),
                                                              found.data());
      gpu::Check(cudaMemcpy(values.data(), found.data(), values.size() * sizeof(double),
                            cudaMemcpyDeviceToHost));
    });
    return values;
  }

  void Scatter(const HostTensor& tensor, std::span<const int64_t> indices,
               std::span<const double> values) override {
    WithReals(tensor, [&]<class T>(T* to, size_t /*count*/) {
      const gpu::Buffer<int64_t> places = OnDevice(indices);
      const gpu::Buffer<double> given = OnDevice(values);
      ScatterValues<T>
          <<<BlocksFor(values.size()), kThreads>>>(to, places.data(), values.size(), given.data());
      Await();
    });
  }

  void MakeUneven(const HostTensor& tensor, const Unevenness& how) override {
    WithReals(tensor, [&]<class T>(T* values, size_t count) {
      ScaleUnevenly<T><<<BlocksFor(count), kThreads>>>(values, count, how);
    });
  }

 private:
  // Every method starts here, since another GPU may have been used in the meantime.
  std::byte* At(int64_t offset) const {
    gpu::Check(cudaSetDevice(device_));
    return memory_.data() + offset;
  }

  template <class T, class Launch>
  void With(const HostTensor& tensor, Launch launch) const {
    launch(reinterpret_cast<T*>(At(tensor.offset)), tensor.Elements());
    Await();
  }

  template <class Launch>
  void WithReals(const HostTensor& tensor, Launch launch) const {
    if (tensor.dtype == DType::kFp16) return With<__half>(tensor, launch);
    if (tensor.dtype == DType::kBf16) return With<__nv_bfloat16>(tensor, launch);
    if (tensor.dtype == DType::kFp32) return With<float>(tensor, launch);
    With<double>(tensor, launch);
  }

  Total* ZeroedTotal() const {
    gpu::Check(cudaMemsetAsync(total_.data(), 0, sizeof(Total), nullptr));
    return total_.data();
  }

  Total ReadTotal() const {
    Total total = 0;
    gpu::Check(cudaGetLastError());
    gpu::Check(cudaMemcpy(&total, total_.data(), sizeof total, cudaMemcpyDeviceToHost));
    return total;
  }

  // Pinned memory crosses the bus several times as quickly. If it cannot be pinned, it still
  // crosses.
  void Pin(std::span<std::byte> host) {
    if (std::exchange(has_tried_pinning_, true)) return;
    if (cudaHostRegister(host.data(), host.size(), 0) == cudaSuccess) pinned_ = host.data();
    cudaGetLastError();
  }

  const int device_;
  const gpu::Buffer<std::byte> memory_;
  const gpu::Buffer<Total> total_{1};
  const std::string handle_ = HandleOf(memory_.data());
  bool has_tried_pinning_ = false;
  void* pinned_ = nullptr;
  std::vector<std::byte> read_;
};

}  // namespace

std::unique_ptr<engine::DeviceMemory> AllocateDeviceMemory(int device, int64_t bytes) {
  gpu::Check(cudaSetDevice(device));
  auto memory = std::make_unique<GpuMemory>(device, bytes);
  if (memory->Handle().empty()) return nullptr;
  return memory;
}

}  // namespace kerneldb::worker
