// Outputs that can be trusted for the timed inputs of one seed.
//
// A float64 reference can take minutes over all the elements of a large workload. A kernel that is
// known to be right takes as long as any other, and shows which elements are worth asking about.
#pragma once

#include <memory>

#include "engine/measure/job.h"

namespace kerneldb::engine {

class KnownAnswer {
 public:
  // Both take `tensors` as a call on that seed's inputs has left them, and leave them so. They
  // return null if memory is short.
  //
  // This copies outputs of which every element has been compared with the reference's.
  static std::unique_ptr<KnownAnswer> Keep(const Job& job, const Tensors& tensors, uint64_t seed);
  // This runs a built-in CPU kernel other than the job's own, and returns null if there is none.
  static std::unique_ptr<KnownAnswer> FromBuiltIn(const Job& job, const Tensors& tensors,
                                                  uint64_t seed);

  uint64_t seed() const { return seed_; }
  std::span<const HostTensor> outputs() const { return block_.tensors; }

 private:
  KnownAnswer(const Workload& workload, uint64_t seed)
      : seed_(seed), block_(workload.outputs, Arena::kWritable) {}

  uint64_t seed_;
  TensorBlock block_;
};

}  // namespace kerneldb::engine
