#include "engine/worker/native/sampling.h"

#include <dlfcn.h>
#include <nlohmann/json.hpp>
#include <sys/time.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <map>
#include <vector>

#include "engine/worker/native/mapped_arena.h"

namespace kerneldb::worker {
namespace {

constexpr size_t kMostAddresses = 1500;  // The reply must fit in a pipe.

std::array<std::atomic<void*>, 1 << 16> sampled_addresses;
std::atomic<size_t> sample_count = 0;

void OnTick(int /*signal*/, siginfo_t* /*info*/, void* context) {
  sampled_addresses[sample_count++ % sampled_addresses.size()] = InterruptedAt(context);
}

void TickEvery(int microseconds) {
  const itimerval timer = {{0, microseconds}, {0, microseconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace

Json SampleInstructions(const std::function<void()>& work) {
  struct sigaction action = {};
  action.sa_sigaction = OnTick;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(SIGPROF, &action, nullptr);
  sample_count = 0;
  TickEvery(1000);
  work();
  TickEvery(0);

  std::map<void*, int> counts;
  for (size_t i = 0; i < std::min(sample_count.load(), sampled_addresses.size()); ++i) {
    ++counts[sampled_addresses[i]];
  }
  std::multimap<int, void*, std::greater<>> busiest;
  for (const auto& [address, samples] : counts) busiest.emplace(samples, address);
  Json list = Json::array();
  for (const auto& [samples, address] : busiest) {
    if (list.size() == kMostAddresses) break;
    Dl_info info = {};
    const bool is_known = dladdr(address, &info) != 0;
    list.push_back(
        {{"library", is_known ? info.dli_fname : "generated code"},
         {"offset",
          is_known ? static_cast<char*>(address) - static_cast<char*>(info.dli_fbase) : 0},
         {"symbol", std::string(info.dli_sname != nullptr ? info.dli_sname : "").substr(0, 300)},
         {"samples", samples}});
  }
  return list;
}

}  // namespace kerneldb::worker
