#include <map>

#include "db/model/error.h"
#include "db/model/quantity.h"
#include "engine/implementation/native.h"
#include "engine/operation/catalog.h"
#include "engine/operation/sizes.h"
#include "engine/torch/modules.h"
#include "query/cli/invocation.h"
#include "query/output/table.h"
#include "query/running/request.h"

namespace kerneldb::query {
namespace {

int64_t TensorBytes(const engine::Operation& operation, engine::Preset preset) {
  return operation.Instantiate(engine::PresetSizes(operation.description(), preset)).Bytes();
}

void AddOperationHeading(Table& table, const engine::Operation& operation) {
  const Description& about = operation.description();
  table.AddHeading("");
  table.AddHeading(about.name + " (" + about.kernelbench + ")");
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

Availability OfTorch(const Invocation& invocation) {
  try {
    return {engine::DeviceKind(engine::Python({invocation.Text("python")}).device())};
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
  for (const char* kind : {"cpu", "cuda"}) obstacles[kind] = engine::WhyUnavailable(kind);
  const Availability torch = OfTorch(invocation);
  for (const auto& operation : operations) {
    const Description& about = operation->description();
    AddOperationHeading(table, *operation);
    // Those that this build lacks are listed too, with the reason.
    std::map<std::string, std::string> device_of = {{"cuda-baseline", "cuda"},
                                                    {"cuda-tuned", "cuda"}};
    if (!obstacles["cuda"]) device_of.clear();
    for (const auto& implementation : engine::BuiltInImplementations(*operation)) {
      device_of[implementation->identity().entrant] = implementation->device_kind();
    }
    std::map<std::string, Availability> entrants;
    for (const auto& [entrant, device] : device_of) entrants[entrant] = {device, obstacles[device]};
    for (const char* mode : engine::kTorchModes) entrants[mode] = torch;
    for (const auto& [entrant, availability] : entrants) {
      const auto& [device, obstacle] = availability;
      if (for_people) {
        table.Add({entrant,
                   obstacle ? Cell("no: " + *obstacle, Style::kDim) : Cell("yes", Style::kGood)});
      } else {
        table.Add({about.name, about.kernelbench, entrant, device, !obstacle, obstacle,
                   TensorBytes(*operation, &Parameter::full)});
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
