// Where a kernel's time goes, as `kerneldb profile` found it in calls that were not timed.
//
// It is among a run's notes, and so outside its digest.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace kerneldb {

// A line of the user's source, or else a function of a library or a kernel of a GPU.
struct HotSpot {
  std::string function;
  std::optional<std::string> file;  // As the implementation's record names it, or a library's name.
  std::optional<int64_t> line;
  double share = 0;  // Of the time.
};

struct ProfileCounter {
  std::string name;
  double value = 0;  // For one call.
  std::string unit;
};

struct Profile {
  std::string profiler;  // "sampling" or "nsight_compute"
  // Which ceiling the kernel is nearer to: "memory" or "arithmetic". There is none if the operation
  // does not count its arithmetic, and the kernel is far from the memory's.
  std::optional<std::string> bound;
  std::optional<double> memory_share;  // Of each ceiling, how much it reaches.
  std::optional<double> arithmetic_share;
  std::vector<HotSpot> hot_spots;  // The hottest first.
  std::vector<ProfileCounter> counters;
  std::vector<std::string> remarks;  // What could not be measured and why, and a profiler's advice.
};

// Takes spots whose shares are in any unit. It adds up those that are one place, and keeps the
// hottest, as shares of them all.
void KeepHottest(std::vector<HotSpot>& spots);

// Sets the profile's `bound` from its shares.
void ChooseBound(Profile& profile);

// These are for codec.h.

void Members(auto& json, HotSpot& spot) {
  json("file", spot.file);
  json("function", spot.function);
  json("line", spot.line);
  json("share", spot.share);
}

void Members(auto& json, ProfileCounter& counter) {
  json("name", counter.name);
  json("unit", counter.unit);
  json("value", counter.value);
}

void Members(auto& json, Profile& profile) {
  json("arithmeticShare", profile.arithmetic_share);
  json("bound", profile.bound);
  json.UnlessEmpty("counters", profile.counters);
  json.UnlessEmpty("hotSpots", profile.hot_spots);
  json("memoryShare", profile.memory_share);
  json("profiler", profile.profiler);
  json.UnlessEmpty("remarks", profile.remarks);
}

}  // namespace kerneldb
