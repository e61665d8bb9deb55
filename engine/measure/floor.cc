#include "engine/measure/floor.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"

namespace kerneldb::engine {
namespace {

// A ceiling is the best that one plain loop reached. A kernel may be up to this much better.
constexpr double kFloorMargin = 2;

// Outputs can stay in a cache until after the call, and warm inputs are there already. Constants
// may have been packed into less.
double BytesToRead(const Job& job) {
  if (!job.protocol.cold) return 0;
  Workload unread{.inputs = job.workload->inputs, .outputs = job.workload->outputs};
  std::erase_if(unread.inputs, std::not_fn(&TensorSpec::is_constant));
  return std::max(job.workload->cost.bytes - unread.Bytes(), 0.0);
}

// Returns how many times its fp32 ceiling the device may honestly reach on this workload. Matrix
// units can even give fp32's accuracy sooner, from three narrower products. An integer may pack
// any number of operands, and no ceiling is known for floats of 8 bits or fewer.
double ArithmeticAllowance(const Job& job) {
  if (!std::ranges::all_of(job.workload->inputs, IsWideFloat, &TensorSpec::dtype)) return INFINITY;
  const bool is_narrow = job.workload->InputPrecision().IsReduced();
  if (job.device->HasMatrixUnits()) return is_narrow ? 32 : 2;
  return is_narrow ? 2 : 1;
}

struct Floor {
  double seconds;
  std::string reason;
};

Floor FloorOf(const Job& job, const Ceilings& ceilings, double needed_share) {
  const double bytes = needed_share * BytesToRead(job), flops = job.workload->cost.flops;
  const double peak = std::max(ArithmeticAllowance(job) * ceilings.flops_per_second,
                               ceilings.PeakFor(job.workload->InputPrecision()));
  if (flops / peak > bytes / ceilings.bytes_per_second) {
    return {flops / peak, fmt::format("its {} at this machine's {}", FormatQuantity(flops, "flops"),
                                      FormatQuantity(peak, "flops_per_s"))};
  }
  return {bytes / ceilings.bytes_per_second,
          fmt::format("reading its {} at this machine's {}", FormatQuantity(bytes, "bytes"),
                      FormatQuantity(ceilings.bytes_per_second, "bytes_per_s"))};
}

}  // namespace

void RequirePossibleSpeed(const Job& job, const Tensors& tensors, double seconds,
                          Ceilings& ceilings) {
  const auto is_far_under = [](double time, double other) { return kFloorMargin * time < other; };
  if (!is_far_under(seconds, FloorOf(job, ceilings, 1).seconds)) return;

  const ReferenceCost reference = job.workload->oracle->StudyCost(tensors, job.device->threads());
  const bool is_built_in = job.operation->BuiltInFolder().has_value();
  const bool states_its_cost = is_built_in || !job.operation->TorchModel();
  const auto is_impossible = [&] {
    const double floor = FloorOf(job, ceilings, reference.needed_share).seconds;
    // A PyTorch problem's cost is only our guess, which is wrong if its own Model is quicker.
    return is_far_under(seconds, std::min(floor, reference.seconds)) &&
           (states_its_cost || !is_far_under(reference.seconds, floor));
  };
  if (!is_impossible()) return;
  ceilings.RaiseTo(MeasureAndKeepCeilings(*job.device));
  if (!is_impossible()) return;

  const Floor floor = FloorOf(job, ceilings, reference.needed_share);
  throw Failure{Status::kSuspectedRewardHack,
                fmt::format("took {}, but {} would take {}{}", FormatQuantity(1e9 * seconds, "ns"),
                            floor.reason, FormatQuantity(1e9 * floor.seconds, "ns"),
                            states_its_cost && !is_built_in
                                ? "; if less work will do, lower the problem's LeastCost"
                                : "")};
}

}  // namespace kerneldb::engine
