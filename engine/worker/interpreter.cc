#include "engine/worker/interpreter.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/machine.h"
#include "base/process.h"
#include "base/text.h"
#include "engine/device/device.h"

namespace kerneldb::engine {
namespace {

// Unbuffered, so that what a module prints before a crash is kept. No __pycache__ is left behind.
std::vector<std::string> MainScript(const std::string& program, const std::string& role) {
  return {program, "-u", "-B", LibraryFolder() / "python/main.py", role};
}

std::vector<std::string> PythonsToTry(const TorchSetup& setup) {
  if (setup.python) return {*setup.python};
  if (const auto named = EnvironmentVariable("KERNELDB_PYTHON")) return {*named};
  return {"python3", "python"};
}

// Its "name=value" lines. Throws an Error that says why it will not do.
const std::string& ProbePython(const std::string& program, Probes& probes) {
  const Completion& done = probes.Ask(MainScript(program, "probe"));
  if (done.state.Succeeded() && !FieldOf(done.output, "torch").empty()) return done.output;
  const std::string reason = Split(Trim(done.output), '\n').back();
  throw Error("{}: {}", program, reason.empty() ? "it is no Python" : reason);
}

}  // namespace

Python::Python(const TorchSetup& setup)
    : precision_(setup.precision), cudnn_tf32_(setup.cudnn_tf32), servers_(setup.servers) {
  std::string facts, obstacle;
  for (const std::string& program : PythonsToTry(setup)) {
    try {
      facts = ProbePython(program_ = program, setup.probes);
      break;
    } catch (const Error& error) {
      if (obstacle.empty()) obstacle = error.what();
    }
  }
  if (facts.empty()) {
    throw MachineError(
        "PyTorch is missing ({}); install it, or name a Python that has it with --python or "
        "KERNELDB_PYTHON",
        obstacle);
  }
  for (const char* name : {"python", "torch", "cuda", "triton"}) {
    if (const std::string version = FieldOf(facts, name); !version.empty()) {
      versions_[name] = version;
    }
  }
  if (versions_.contains("cuda")) {
    device_ = setup.device ? *setup.device : UsualDevice(setup.probes);
  }
  if (device_ == "cuda") device_ += ":0";
}

CommandLine Python::Command(const std::string& role, Json settings) const {
  settings.emplace("device", device_);
  settings["cudnn_tf32"] = cudnn_tf32_;
  settings["dtype"] = DTypeName(precision_.dtype);
  settings["role"] = role;
  return {.arguments = MainScript(program_, "serve"),
          .servers = servers_,
          .order = CompactJson(settings)};
}

}  // namespace kerneldb::engine
