// What the runtime and NVML say about the machine: it has two GPUs, which no one could take for
// real ones. KERNELDB_EMULATED_STATE can put it in another state:
//
//   no-driver      the runtime finds no driver
//   no-nvml        NVML does not start
//   power-capped   the power limit holds the clock a tenth down
//   overheated     heat holds the clock at half
//   busy           another process is using the GPU
//   locked-low     the user has locked the clock at half
//   no-sharing     memory cannot be shared between processes
//   eager          work is done as it is queued, no kernel waits for the host, and the host can
//                  reach the GPU's memory: for the stand-in for torch.cuda, which computes there
//   exclusive      each GPU admits one process at a time, among those that work in one folder

#include <cuda_runtime_api.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "emulator.h"
#include "state.h"
#include "streams.h"

namespace kerneldb::emulator {
namespace {

struct Card {
  const char* name;
  const char* bus;
  unsigned power_limit_milliwatts;
};

constexpr std::array<Card, 2> kCards = {
    {{"Emulated Alpha", "0000:17:00.0", 700'000}, {"Emulated Beta", "0000:2A:00.0", 350'000}}};
constexpr int kCoreMegahertz = 1980;
constexpr int kMemoryMegahertz = 2619;
constexpr int kNvmlSuccess = 0;
constexpr int kNvmlNotFound = 6;
constexpr int kNvmlDriverNotLoaded = 9;

int current_device = 0;

// The runtime obeys CUDA_VISIBLE_DEVICES, up to its first invalid entry. NVML ignores it.
std::vector<const Card*> VisibleCards() {
  const char* setting = std::getenv("CUDA_VISIBLE_DEVICES");
  std::istringstream list(setting != nullptr ? setting : "0,1");
  std::vector<const Card*> cards;
  for (size_t index = 0; list >> index && index < kCards.size(); list.ignore()) {
    cards.push_back(&kCards[index]);
  }
  return cards;
}

const Card* FindCard(int number) {
  const std::vector<const Card*> cards = VisibleCards();
  return static_cast<size_t>(number) < cards.size() ? cards[number] : nullptr;
}

template <class T>
int Answer(T* result, T value) {
  *result = value;
  return kNvmlSuccess;
}

}  // namespace

bool StateIs(std::string_view state) {
  static const char* const kSetting = std::getenv("KERNELDB_EMULATED_STATE");
  return kSetting != nullptr && kSetting == state;
}

int CoreMegahertz() {
  if (StateIs("overheated") || StateIs("locked-low")) return kCoreMegahertz / 2;
  return StateIs("power-capped") ? kCoreMegahertz * 9 / 10 : kCoreMegahertz;
}

void Trace(const std::string& step) {
  static const char* const kFile = std::getenv("KERNELDB_EMULATOR_TRACE");
  if (kFile != nullptr) std::ofstream(kFile, std::ios::app) << getpid() << ' ' << step << '\n';
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

cudaError_t cudaGetDeviceCount(int* count) {
  if (StateIs("no-driver")) return cudaErrorInsufficientDriver;
  *count = static_cast<int>(VisibleCards().size());
  return *count == 0 ? cudaErrorNoDevice : Report();
}

cudaError_t cudaSetDevice(int number) {
  if (FindCard(number) == nullptr) return Report(cudaErrorInvalidDevice);
  if (StateIs("exclusive")) {
    static const int kLock = open("emulated-gpu.lock", O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    if (flock(kLock, LOCK_EX | LOCK_NB) != 0) return Report(cudaErrorDevicesUnavailable);
  }
  current_device = number;
  return Report();
}

cudaError_t cudaGetDevice(int* number) {
  *number = current_device;
  return Report();
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = StateIs("no-driver") ? 0 : CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int number) {
  const Card* card = FindCard(number);
  if (card == nullptr) return Report(cudaErrorInvalidDevice);
  *properties = {};
  std::snprintf(properties->name, sizeof properties->name, "%s", card->name);
  std::snprintf(properties->uuid.bytes, sizeof properties->uuid.bytes, "%s", card->bus);
  properties->major = CurrentSettings().major_capability;
  properties->multiProcessorCount = CurrentSettings().multiprocessors;
  size_t free = 0;
  return cudaMemGetInfo(&free, &properties->totalGlobalMem);
}

cudaError_t cudaDeviceGetPCIBusId(char* bus, int length, int number) {
  const Card* card = FindCard(number);
  if (card == nullptr) return Report(cudaErrorInvalidDevice);
  std::snprintf(bus, length, "%s", card->bus);
  return Report();
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*number*/) {
  const std::pair<cudaDeviceAttr, int> known[] = {
      {cudaDevAttrMultiProcessorCount, CurrentSettings().multiprocessors},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, CurrentSettings().shared_bytes_per_block},
      {cudaDevAttrL2CacheSize, 16 << 10},
      {cudaDevAttrMaxPersistingL2CacheSize, 8 << 10},
      {cudaDevAttrComputeCapabilityMajor, CurrentSettings().major_capability},
      {cudaDevAttrComputeCapabilityMinor, 0},
      {cudaDevAttrComputeMode,
       StateIs("exclusive") ? cudaComputeModeExclusiveProcess : cudaComputeModeDefault},
      {cudaDevAttrClockRate, kCoreMegahertz * 1000},
      {cudaDevAttrMemoryClockRate, kMemoryMegahertz * 1000}};
  for (const auto& [name, setting] : known) {
    if (name != attribute) continue;
    *value = setting;
    return Report();
  }
  return Report(cudaErrorInvalidValue);
}

const char* cudaGetErrorString(cudaError_t error) {
  const std::pair<cudaError_t, const char*> known[] = {
      {cudaErrorInvalidValue, "invalid argument"},
      {cudaErrorInvalidConfiguration, "invalid configuration argument"},
      {cudaErrorIllegalAddress, "an illegal memory access was encountered"},
      {cudaErrorMisalignedAddress, "misaligned address"},
      {cudaErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch"}};
  for (const auto& [code, text] : known) {
    if (code == error) return text;
  }
  return "unspecified launch failure";
}

int nvmlInit_v2() { return StateIs("no-nvml") ? kNvmlDriverNotLoaded : kNvmlSuccess; }

int nvmlSystemGetDriverVersion(char* version, unsigned length) {
  std::snprintf(version, length, "0.1.2");
  return kNvmlSuccess;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* bus, const Card** handle) {
  for (const Card& card : kCards) {
    if (std::string_view(card.bus) == bus) return Answer(handle, &card);
  }
  return kNvmlNotFound;
}

int nvmlDeviceGetEnforcedPowerLimit(const Card* card, unsigned* milliwatts) {
  return Answer(milliwatts, card->power_limit_milliwatts);
}

int nvmlDeviceGetUtilizationRates(const Card* /*card*/, std::array<unsigned, 2>* percent) {
  return Answer(percent, {StateIs("busy") ? 97U : 0U, 0});
}

int nvmlDeviceGetCurrentClocksThrottleReasons(const Card* /*card*/, unsigned long long* reasons) {
  return Answer<unsigned long long>(reasons, StateIs("overheated")     ? 0x20
                                             : StateIs("power-capped") ? 0x4
                                                                       : 0);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace kerneldb::emulator
