#include "engine/profile/profile.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/containers.h"
#include "base/machine.h"
#include "base/text.h"
#include "db/nsight/page.h"
#include "engine/build/diagnostics.h"
#include "engine/profile/counters.h"
#include "engine/worker/script.h"
#include "engine/worker/symbols.h"

namespace kerneldb::engine {
namespace {

constexpr double kSampledSeconds = 1.5;
constexpr double kProfileTimeoutSeconds = 1800;

// Time in a header's inlined function, such as an intrinsic, belongs to the user's line that called
// it. A library without the user's lines is told by its functions.
HotSpot SpotOf(std::span<const SourcePlace> places, const Identity& identity) {
  for (const auto& [function, file, line] : places) {
    if (const auto own = line ? OwnFileAt(file, identity) : std::nullopt) {
      return {function, own, line};
    }
  }
  return {places.back().function, Path(places.back().file).filename()};
}

// A native worker gives addresses, and a Python one lines. Each spot's share is still its samples.
std::vector<HotSpot> SpotsIn(const Json& reply, const Identity& identity) try {
  std::vector<HotSpot> spots;
  for (const Json& each : reply.value("lines", Json::array())) {
    spots.push_back({each.at("function"), each.at("file").get<std::string>(),
                     each.at("line").get<int64_t>(), each.at("samples")});
    if (spots.back().line == 0) spots.back().line.reset();
  }
  std::vector<CodeAddress> addresses;
  const Json sampled = reply.value("addresses", Json::array());
  for (const Json& each : sampled) {
    addresses.push_back(
        {each.at("library").get<std::string>(), each.at("offset"), each.at("symbol")});
  }
  for (size_t i = 0; const std::vector<SourcePlace>& places : PlacesOf(addresses)) {
    spots.emplace_back(SpotOf(places, identity)).share = sampled[i++].at("samples");
  }
  return spots;
} catch (const Json::exception&) {
  throw Meddling();
}

void SampleOnCpu(const Job& job, const Runnable::Built& built, const Tensors& tensors,
                 Profile& profile) {
  const Workload& workload = *job.workload;
  Worker worker(built.worker, WorkerLimits::WithFreeMemory(kProfileTimeoutSeconds),
                built.keeps_outputs);
  worker.Load();
  worker.SetUp(workload.sizes, workload.arguments, tensors, job.device->threads());
  worker.Call({});  // It starts the threads that are to be counted, and any compiler.
  const HardwareCounters counters(worker.process_id());
  Json reply = worker.Exchange({{"do", "profile"}, {"seconds", kSampledSeconds}});
  if (!reply["calls"].is_number() || reply["calls"] < 1) throw Meddling();
  counters.AddTo(profile, reply["calls"]);
  profile.hot_spots = SpotsIn(reply, job.implementation->identity());
  if (profile.hot_spots.empty()) {
    profile.remarks.emplace_back("It used too little processor time to be sampled.");
  } else if (std::ranges::none_of(profile.hot_spots, [](auto& spot) { return spot.line > 0; })) {
    profile.remarks.emplace_back(
        "No line of its source was found at work. A library has lines if it is built with -g.");
  }
}

void RunNsightCompute(const Job& job, const Runnable::Built& built, const Tensors& tensors,
                      Profile& profile) {
  const TemporaryFolder folder;
  const Path page = folder.path() / "details.csv";
  std::vector<std::string> ncu = {"ncu", "--csv", "--log-file", page, "--print-units=base"};
  // The clocks stay as they were for the timing, and are not ours to set.
  Append(ncu, {"--profile-from-start=off", "--clock-control=none",
               job.protocol.cold ? "--cache-control=all" : "--cache-control=none"});
  for (const char* section :
       {"SpeedOfLight", "MemoryWorkloadAnalysis", "Occupancy", "LaunchStats"}) {
    Append(ncu, {"--section", section});
  }
  Script script;
  script.Add(job.workload->sizes, job.workload->arguments, tensors, job.device->threads(), 2);
  const Completion done = RunToEnd(script.Under(ncu, built.worker), kProfileTimeoutSeconds);
  const std::string text = TryReadFile(page).value_or("");
  const std::vector<nsight::Launch> launches =
      nsight::ReadLaunches(text, "Nsight Compute's output");
  if (launches.empty()) {
    throw Error("Nsight Compute measured no kernel: {}", Trim(text + done.output));
  }
  profile = nsight::ProfileOf(launches);
}

// Nsight Compute has measured both shares. Otherwise they follow from the operation's least cost.
void FindBound(const Job& job, const Evaluation& timed, Profile& profile) {
  const double seconds = job.protocol.Value(timed.samples->nanoseconds) * 1e-9;
  const auto [bytes, flops] = job.workload->cost;
  if (!profile.memory_share) {
    profile.memory_share = bytes / seconds / timed.ceilings.bytes_per_second;
    if (flops > 0) {
      profile.arithmetic_share =
          flops / seconds / timed.ceilings.PeakFor(job.workload->InputPrecision());
    }
  }
  ChooseBound(profile);
}

}  // namespace

Profile TakeProfile(const Job& job, SharedTensors& tensors, const Evaluation& timed) {
  const bool is_on_cpu = job.device->kind() == "cpu";
  Profile profile{.profiler = is_on_cpu ? "sampling" : "nsight_compute"};
  const auto give_up = [&](const std::string& cause) {
    profile.remarks.push_back(Shorten(ValidUtf8("Its calls could not be profiled: " + cause), 500));
  };
  try {
    DrawInputs(*job.workload, tensors.Get(),
               WithConstants(SeedFor(Pattern::kTimed, 0), tensors.constants_key()));
    tensors.Get().PoisonOutputs();
    (is_on_cpu ? SampleOnCpu : RunNsightCompute)(job, job.implementation->Build(*job.device),
                                                 tensors.Get(), profile);
  } catch (const Failure& failure) {
    give_up(failure.message);
  } catch (const Error& error) {
    give_up(error.what());
  }
  KeepHottest(profile.hot_spots);
  FindBound(job, timed, profile);
  return profile;
}

}  // namespace kerneldb::engine
