#include <map>

#include "base/error.h"
#include "base/units.h"
#include "engine/build/runnable.h"
#include "engine/operation/native.h"
#include "engine/operation/operation.h"
#include "query/cli/command.h"
#include "query/cli/running.h"
#include "query/cli/table.h"

namespace kerneldb::query {
namespace {

int64_t TensorBytes(const engine::Operation& operation, engine::Preset preset) {
  return operation.Instantiate(engine::PresetSizes(operation.description(), preset)).Bytes();
}

void AddOperationHeading(Table& table, const engine::Operation& operation) {
  const Description& about = operation.description();
  table.AddHeading("");
  table.AddHeading(about.kernelbench.empty() ? about.name
                                             : about.name + " (" + about.kernelbench + ")");
  for (const auto& [name, preset] :
       {std::pair("full:  ", &Parameter::full), std::pair("small: ", &Parameter::small)}) {
    table.AddHeading(name + engine::FormatSizes(about, engine::PresetSizes(about, preset)) + " (" +
                         FormatQuantity(TensorBytes(operation, preset), "bytes") + ")",
                     Style::kDim);
  }
}

struct Availability {
  std::string device;
  std::optional<std::string> obstacle;
};

Availability OfTorch(const Invocation& invocation, Probes& probes) {
  try {
    return {engine::DeviceKind(engine::Python({probes, invocation.Text("python")}).device())};
  } catch (const Error& error) {
    return {"cpu", error.what()};
  }
}

Exit ListKernels(const Invocation& invocation) {
  engine::Operations operations;
  for (const std::string& name : invocation.operands()) {
    operations.push_back(engine::FindOperation(name));
  }
  if (operations.empty()) operations = engine::BuiltInOperations();

  const bool for_people = invocation.format() == Format::kTable;
  Table table(invocation.format(),
              for_people ? std::vector<Column>{{"implementation"}, {"runs here", Fit::kShrink}}
                         : std::vector<Column>{{"operation"},
                                               {"problem"},
                                               {"implementation"},
                                               {"device"},
                                               {"available"},
                                               {"reason"},
                                               {"tensor_bytes"}});
  std::map<std::string, std::optional<std::string>> obstacles;
  Probes probes;
  for (const char* kind : {"cpu", "cuda"}) obstacles[kind] = engine::WhyUnavailable(kind, probes);
  const Availability torch = OfTorch(invocation, probes);
  for (const auto& operation : operations) {
    const Description& about = operation->description();
    AddOperationHeading(table, *operation);
    const Path folder = operation->BuiltInFolder().value();
    std::map<std::string, Availability> entrants;
    for (const auto& implementation : engine::BuiltInImplementations(folder)) {
      const std::string device = implementation->device_kind();
      entrants[implementation->identity().entrant] = {device, obstacles[device]};
    }
    // Those that this build has only the source of are listed too, with the reason.
    for (const std::string variant : {"baseline", "tuned"}) {
      if (!obstacles["cuda"] || !exists(folder / ("cuda_" + variant + ".cu"))) continue;
      entrants["cuda-" + variant] = {"cuda", obstacles["cuda"]};
    }
    for (const char* mode : engine::kTorchModes) {
      if (operation->TorchModel()) entrants[mode] = torch;
    }
    for (const auto& [entrant, availability] : entrants) {
      const auto& [device, obstacle] = availability;
      if (for_people) {
        table.Add({entrant,
                   obstacle ? Cell("no: " + *obstacle, Style::kDim) : Cell("yes", Style::kGood)});
      } else {
        table.Add({about.name, about.kernelbench.empty() ? Cell() : about.kernelbench, entrant,
                   device, !obstacle, obstacle, TensorBytes(*operation, &Parameter::full)});
      }
    }
  }
  table.Print();
  return Exit::kDone;
}

const Registration kKernels({
    .name = "kernels",
    .purpose = Purpose::kAsk,
    .summary = "List the built-in operations and implementations: what can run here, and why not",
    .example = "kerneldb kernels mean-reduction",
    .operands = {"[OP...]", 0, Operands::kAny},
    .flags = {PythonFlag()},
    .run = ListKernels,
});

}  // namespace
}  // namespace kerneldb::query
