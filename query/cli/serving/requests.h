// One request to `kerneldb serve`, and its reply. docs/serving.md describes both.
//
// A request's members are turned into the words of a command line, and read as those of `run` or
// `check` are. So every flag means the same here as there, and is refused in the same words.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"
#include "engine/device/places.h"
#include "engine/runner.h"
#include "query/cli/command.h"

namespace kerneldb::query {

// Returns the flags of `serve`: those of `run` that make sense as the default of many requests.
Flags ServeFlags();

// `kind` is "request", "problem" or "machine".
std::string ErrorReply(const Json& id, std::string_view kind, std::string_view message);

// These two are for choosing where and when a request is carried out. They do not check it.
bool MayNeedCompiler(const Json& request);
bool BringsNativeProblem(const Json& request, const Invocation& server);

// Carries out the requests of one place.
class Responder {
 public:
  // `server` has the defaults.
  Responder(const Invocation& server, engine::TimingPlace place, engine::Destination destination)
      : server_(server), place_(std::move(place)), destination_(std::move(destination)) {}

  // Returns one line, whatever goes wrong. Throws only Interrupted.
  std::string Reply(const Json& request);
  // Compiles what a list of requests will need.
  void Build(const Json& requests);

 private:
  const Invocation& server_;
  const engine::TimingPlace place_;
  const engine::Destination destination_;
  engine::Evaluator evaluator_;
};

}  // namespace kerneldb::query
