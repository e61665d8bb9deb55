// The native workers' side of the protocol, which engine/worker/client.h describes.
#include <dlfcn.h>
#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <deque>
#include <optional>
#include <thread>
#include <vector>

#include "base/json.h"
#include "base/time.h"
#include "engine/worker/native/backend.h"
#include "engine/worker/native/mapped_arena.h"

namespace kerneldb::worker {
namespace {

constexpr std::pair<std::string_view, DLDataType> kDataTypes[] = {
    {"fp16", {kDLFloat, 16, 1}},  {"fp32", {kDLFloat, 32, 1}}, {"fp64", {kDLFloat, 64, 1}},
    {"bf16", {kDLBfloat, 16, 1}}, {"int32", {kDLInt, 32, 1}},  {"int64", {kDLInt, 64, 1}}};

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
      auto& [name, offset, shape, strides] = storage.emplace_back();
      offset = spec["offset"];
      name = spec["name"];
      const int rank = spec["shape"].size();
      int64_t stride = 1;
      for (int axis = rank; axis-- > 0; stride *= shape[axis]) {
        shape.at(axis) = spec["shape"][axis];
        strides[axis] = stride;
      }
      const DLDataType type = ParseDataType(spec["dtype"]);
      tensors.push_back({name.c_str(), {nullptr, {}, rank, type, shape.data(), strides.data(), 0}});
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

  std::vector<KerneldbTensor> WithoutData() const {
    std::vector<KerneldbTensor> copies = tensors;
    for (KerneldbTensor& copy : copies) copy.tensor.data = nullptr;
    return copies;
  }

  struct Storage {
    std::string name;
    int64_t offset;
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
    const Placement placement = backend_.Attach(inputs_->AsBlock(), outputs_->AsBlock());
    inputs_->Place(placement.inputs, placement.device);
    outputs_->Place(placement.outputs, placement.device);
    call_.stream = placement.stream;

    blank_inputs_ = inputs_->WithoutData();
    blank_outputs_ = outputs_->WithoutData();
    call_.inputs = blank_inputs_.data();
    call_.outputs = blank_outputs_.data();
    const int32_t status = kernel_->set_up != nullptr ? kernel_->set_up(&call_) : KERNELDB_OK;
    is_set_up_ = status == KERNELDB_OK;
    Json reply = Outcome(status);
    call_.inputs = inputs_->tensors.data();
    call_.outputs = outputs_->tensors.data();
    return reply;
  }

  Json Call(const Sampling& how) {
    const int64_t begin = Nanoseconds();
    inputs_->SetOpen(true);
    outputs_->SetOpen(true);
    const Timed timed = backend_.Time(*kernel_, call_, how);
    outputs_->SetOpen(false);
    inputs_->SetOpen(false);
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

}  // namespace

int Serve(const char* library, Backend& backend) {
  std::FILE* requests = fdopen(kRequestDescriptor, "r");
  if (requests == nullptr || fcntl(kReplyDescriptor, F_SETFD, FD_CLOEXEC) != 0) {
    std::fputs("This program is started by `kerneldb run`.\n", stderr);
    return 2;
  }
  ReportFatalSignals();
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // What a kernel prints before it crashes is kept.

  Server server(library, backend);
  char* line = nullptr;
  for (size_t capacity = 0; getline(&line, &capacity, requests) > 0;) {
    const Json request = Json::parse(line);
    Json reply = AnswerOrExplain(server, request);
    reply["id"] = request["id"];
    std::fflush(stdout);
    const std::string text = reply.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
    if (write(kReplyDescriptor, text.data(), text.size()) < 0) break;
    kill(0, SIGSTOP);
  }
  _exit(1);  // The kernel's threads may still be using what destructors would free.
}

}  // namespace kerneldb::worker
