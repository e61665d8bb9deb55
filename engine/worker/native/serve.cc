// The native workers' side of the protocol, which engine/worker/client.h describes.
#include <dlfcn.h>
#include <fcntl.h>
#include <kerneldb/call.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <deque>
#include <fstream>
#include <optional>
#include <thread>
#include <vector>

#include "base/json.h"
#include "base/time.h"
#include "engine/worker/native/backend.h"
#include "engine/worker/native/mapped_arena.h"
#include "engine/worker/native/sampling.h"

namespace kerneldb::worker {
namespace {

constexpr std::pair<std::string_view, DLDataType> kDataTypes[] = {
    {"fp16", kDataType<Fp16>},        {"bf16", kDataType<Bf16>},
    {"fp32", kDataType<float>},       {"fp64", kDataType<double>},
    {"fp8_e4m3", kDataType<Fp8E4M3>}, {"fp8_e5m2", kDataType<Fp8E5M2>},
    {"fp4_e2m1", kDataType<Fp4x2>},   {"bool", kDataType<bool>},
    {"int4", kDataType<Int4x2>},      {"int8", kDataType<int8_t>},
    {"int16", kDataType<int16_t>},    {"int32", kDataType<int32_t>},
    {"int64", kDataType<int64_t>},    {"uint4", kDataType<Uint4x2>},
    {"uint8", kDataType<uint8_t>},    {"uint16", kDataType<uint16_t>},
    {"uint32", kDataType<uint32_t>},  {"uint64", kDataType<uint64_t>}};

// Under AddressSanitizer, makes an access to these bytes an error or allows it again.
void MarkForSanitizer(const std::byte* start, int64_t bytes, bool is_accessible) {
  void* mark = dlsym(RTLD_DEFAULT, is_accessible ? "__asan_unpoison_memory_region"
                                                 : "__asan_poison_memory_region");
  if (mark != nullptr) reinterpret_cast<void (*)(const void*, size_t)>(mark)(start, bytes);
}

DLDataType ParseDataType(const std::string& wanted) {
  for (const auto& [name, type] : kDataTypes) {
    if (name == wanted) return type;
  }
  throw std::runtime_error("a native kernel cannot be given a tensor of " + wanted);
}

std::string_view DataTypeName(DLDataType wanted) {
  for (const auto& [name, type] : kDataTypes) {
    if (std::memcmp(&type, &wanted, sizeof type) == 0) return name;
  }
  return "another type";
}

// One side of a call, and the storage that its descriptors point into.
struct TensorList {
  TensorList(MappedArena::Role role, const Json& block)
      : twin(block.value("twin", "")), used_bytes(block["used_bytes"]) {
    if (twin.empty()) {
      arena.emplace(role, block["path"], block["bytes"],
                    block["fences"].get<std::vector<int64_t>>());
    }
    for (const Json& spec : block["tensors"]) {
      auto& [name, offset, is_constant, is_in_place, shape, strides] = storage.emplace_back(
          Storage{spec["name"], spec["offset"], spec["constant"], spec["in_place"]});
      const int rank = spec["shape"].size();
      if (rank > KERNELDB_MAX_RANK) throw std::runtime_error(name + " has too many axes for it");
      std::ranges::copy(spec["shape"], shape.begin());
      std::ranges::copy(spec["strides"], strides.begin());
      const DLDataType type = ParseDataType(spec["dtype"]);
      tensors.push_back({name.c_str(), {nullptr, {}, rank, type, shape.data(), strides.data(), 0}});
    }
    if (!arena || std::getenv(engine::kSanitizesVariable) == nullptr) return;
    MarkForSanitizer(arena->data(), used_bytes, false);
    for (const Json& spec : block["tensors"]) {
      MarkForSanitizer(arena->data() + spec["offset"].get<int64_t>(), spec["bytes"], true);
    }
  }
  TensorList(const TensorList&) = delete;
  ~TensorList() {
    if (arena && std::getenv(engine::kSanitizesVariable) != nullptr) {
      MarkForSanitizer(arena->data(), used_bytes, true);
    }
  }

  Block AsBlock() const { return {arena ? arena->data() : nullptr, twin.c_str(), used_bytes}; }

  void Place(std::byte* start, DLDevice device) {
    for (size_t i = 0; i < tensors.size(); ++i) {
      tensors[i].tensor.data = start + storage[i].offset;
      tensors[i].tensor.device = device;
    }
  }

  void SetOpen(bool is_open) const {
    if (arena) is_open ? arena->Open() : arena->Close();
  }

  // An input that is updated in place is the very memory of its output.
  void AliasTo(const TensorList& outputs) {
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (!storage[i].is_in_place) continue;
      const auto output = std::ranges::find(outputs.storage, storage[i].name, &Storage::name);
      tensors[i].tensor.data = outputs.tensors[output - outputs.storage.begin()].tensor.data;
    }
  }

  std::vector<KerneldbTensor> ForSetUp() const {
    std::vector<KerneldbTensor> copies = tensors;
    for (size_t i = 0; i < copies.size(); ++i) {
      if (!storage[i].is_constant) copies[i].tensor.data = nullptr;
    }
    return copies;
  }

  struct Storage {
    std::string name;
    int64_t offset;
    bool is_constant, is_in_place;
    std::array<int64_t, KERNELDB_MAX_RANK> shape, strides;
  };
  std::string twin;
  int64_t used_bytes;
  std::optional<MappedArena> arena;
  std::deque<Storage> storage;
  std::vector<KerneldbTensor> tensors;
};

class Server {
 public:
  Server(const char* library, Backend& backend) : library_(library), backend_(backend) {}

  Json Answer(const Json& request) {
    const std::string verb = request["do"];
    if (verb == "call") return Call({request["count"], request["cold"], request["gated"]});
    if (verb == "plain_call") return CallPlainly(request["profiled"]);
    if (verb == "profile") return Sample(request["seconds"]);
    if (verb == "load") return Load();
    if (verb == "set_up") return SetUp(request);
    if (verb == "tear_down") return TearDown();
    if (verb == "advise") return {{"status", "ok"}};
    std::this_thread::sleep_for(std::chrono::milliseconds(request["ms"].get<int>()));
    return {{"status", "ok"}};
  }

 private:
  Json Load() {
    void* library = dlopen(library_, RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) throw std::runtime_error(dlerror());
    const auto entry =
        reinterpret_cast<decltype(&kerneldb_kernel)>(dlsym(library, "kerneldb_kernel"));
    kernel_ = entry != nullptr ? entry() : nullptr;
    if (kernel_ == nullptr) {
      throw std::runtime_error("it exports no kerneldb_kernel(); add KERNELDB_KERNEL(YourKernel)");
    }
    if (kernel_->version < 1 || kernel_->version > KERNELDB_INTERFACE_VERSION) {
      throw std::runtime_error("it was built for version " + std::to_string(kernel_->version) +
                               " of the kernel interface; rebuild it with this kerneldb's header");
    }
    if (kernel_->run == nullptr) throw std::runtime_error("its KerneldbKernel has no `run`");
    return {{"status", "ok"}};
  }

  Json SetUp(const Json& request) {
    inputs_.emplace(MappedArena::kInputs, request["inputs"]);
    outputs_.emplace(MappedArena::kOutputs, request["outputs"]);
    named_values_ = request["parameters"];
    parameters_.clear();
    for (auto entry = named_values_.begin(); entry != named_values_.end(); ++entry) {
      parameters_.push_back({entry.key().c_str(), entry.value()});
    }
    call_ = {.parameters = parameters_.data(),
             .input_count = static_cast<int32_t>(inputs_->tensors.size()),
             .output_count = static_cast<int32_t>(outputs_->tensors.size()),
             .parameter_count = static_cast<int32_t>(parameters_.size()),
             .threads = request["threads"]};
    inputs_->SetOpen(true);
    const Placement placement = backend_.Attach(inputs_->AsBlock(), outputs_->AsBlock());
    inputs_->SetOpen(std::ranges::any_of(inputs_->storage, &TensorList::Storage::is_constant));
    inputs_->Place(placement.inputs, placement.device);
    outputs_->Place(placement.outputs, placement.device);
    inputs_->AliasTo(*outputs_);
    call_.stream = placement.stream;

    blank_inputs_ = inputs_->ForSetUp();
    blank_outputs_ = outputs_->ForSetUp();
    call_.inputs = blank_inputs_.data();
    call_.outputs = blank_outputs_.data();
    const int64_t start = Nanoseconds();
    const int32_t status = kernel_->set_up != nullptr ? kernel_->set_up(&call_) : KERNELDB_OK;
    is_set_up_ = status == KERNELDB_OK;
    if (is_set_up_) backend_.Await();
    const int64_t stop = Nanoseconds();
    inputs_->SetOpen(false);
    Json reply = Outcome(status);
    reply["ns"] = stop - start;
    call_.inputs = inputs_->tensors.data();
    call_.outputs = outputs_->tensors.data();
    return reply;
  }

  void SetOpen(bool is_open) const {
    inputs_->SetOpen(is_open);
    outputs_->SetOpen(is_open);
  }

  Json CallPlainly(bool is_profiled) {
    if (!is_set_up_) return {{"status", "ok"}};  // A script cannot know that it was declined.
    SetOpen(true);
    backend_.BeginPlainCall(is_profiled);
    const int32_t status = kernel_->run(&call_);
    if (status == KERNELDB_OK) backend_.EndPlainCall();
    SetOpen(false);
    return Outcome(status);
  }

  // The clock is read ever less often, so that it takes no share of a short kernel's samples.
  Json Sample(double seconds) {
    int32_t status = KERNELDB_OK;
    int64_t calls = 0;
    SetOpen(true);
    const Json addresses = SampleInstructions([&] {
      for (const int64_t end = Nanoseconds() + 1e9 * seconds;
           status == KERNELDB_OK && Nanoseconds() < end;) {
        for (int64_t more = 1 + calls / 16; more > 0 && status == KERNELDB_OK; --more, ++calls) {
          status = kernel_->run(&call_);
        }
      }
    });
    SetOpen(false);
    Json reply = Outcome(status);
    reply.update({{"calls", calls}, {"addresses", addresses}});
    return reply;
  }

  Json Call(const Sampling& how) {
    const int64_t begin = Nanoseconds();
    SetOpen(true);
    const Timed timed = backend_.Time(*kernel_, call_, how);
    SetOpen(false);
    const int64_t end = Nanoseconds();

    Json reply = Outcome(timed.status);
    reply.update({{"begin", begin},
                  {"end", end},
                  {"ns", timed.nanoseconds},
                  {"disturbance", timed.disturbance},
                  {"checksum", timed.checksum}});
    if (timed.violation != nullptr) {
      reply.update({{"status", "violation"}, {"message", timed.violation}});
    }
    return reply;
  }

  Json TearDown() {
    if (is_set_up_ && kernel_->tear_down != nullptr) kernel_->tear_down(&call_);
    backend_.Detach();
    inputs_.reset();
    outputs_.reset();
    return {{"status", "ok"}};
  }

  Json Outcome(int32_t status) const {
    Json reply;
    reply["status"] = status == KERNELDB_OK              ? "ok"
                      : status == KERNELDB_UNSUPPORTED   ? "unsupported"
                      : status == KERNELDB_OUT_OF_MEMORY ? "out_of_memory"
                                                         : "error";
    reply["message"] = std::string(call_.message, strnlen(call_.message, sizeof call_.message));
    for (size_t i = 0; i < outputs_->tensors.size(); ++i) {
      const DLTensor& output = call_.outputs[i].tensor;
      const int rank = std::clamp(output.ndim, 0, KERNELDB_MAX_RANK);
      reply["outputs"].push_back({{"shape", std::vector(output.shape, output.shape + rank)},
                                  {"dtype", DataTypeName(output.dtype)}});
    }
    return reply;
  }

  const char* library_;
  Backend& backend_;
  const KerneldbKernel* kernel_ = nullptr;
  std::optional<TensorList> inputs_, outputs_;
  std::vector<KerneldbTensor> blank_inputs_, blank_outputs_;
  Json named_values_;
  std::vector<KerneldbParameter> parameters_;
  KerneldbCall call_ = {};
  bool is_set_up_ = false;
};

Json AnswerOrExplain(Server& server, const Json& request) {
  try {
    return server.Answer(request);
  } catch (const std::bad_alloc& error) {
    return {{"status", "out_of_memory"}, {"message", error.what()}};
  } catch (const std::exception& error) {
    return {{"status", "error"}, {"message", error.what()}};
  }
}

std::string LineOf(const Json& reply) {
  return reply.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

// The runner reads the replies once the process has ended.
int FollowScript(const std::string& folder, Server& server) {
  std::ifstream requests(folder + "/requests");
  std::ofstream replies(folder + "/replies");
  for (std::string line; std::getline(requests, line);) {
    const Json request = Json::parse(line);
    Json reply = AnswerOrExplain(server, request);
    reply.update({{"id", request["id"]}, {"do", request["do"]}});
    replies << LineOf(reply) << std::flush;
    if (reply["status"] != "ok" && reply["status"] != "unsupported") return 1;
  }
  return 0;
}

}  // namespace

int Serve(const char* library, Backend& backend) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // What a kernel prints before it crashes is kept.
  Server server(library, backend);
  if (const char* folder = std::getenv(engine::kScriptVariable)) {
    return FollowScript(folder, server);
  }

  std::FILE* requests = fdopen(kRequestDescriptor, "r");
  if (requests == nullptr || fcntl(kReplyDescriptor, F_SETFD, FD_CLOEXEC) != 0) {
    std::fputs("This program is started by `kerneldb run`.\n", stderr);
    return 2;
  }
  ReportFatalSignals();
  char* line = nullptr;
  for (size_t capacity = 0; getline(&line, &capacity, requests) > 0;) {
    const Json request = Json::parse(line);
    Json reply = AnswerOrExplain(server, request);
    reply["id"] = request["id"];
    std::fflush(stdout);
    const std::string text = LineOf(reply);
    if (write(kReplyDescriptor, text.data(), text.size()) < 0) break;
    kill(0, SIGSTOP);
  }
  _exit(1);  // The kernel's threads may still be using what destructors would free.
}

}  // namespace kerneldb::worker
