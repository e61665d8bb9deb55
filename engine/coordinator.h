// Lets several processes, each with a device of its own, act as one command.
//
// They share a folder. Through it they take turns to write, so that all their runs belong to one
// import, which `gate` judges and `retract` withdraws as a whole. If they were all given the same
// request, they also divide its work through it, each taking the next piece when it is free.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/files.h"
#include "db/store/writer.h"

namespace kerneldb::engine {

// One that has no folder stands for a process that is on its own.
struct Coordinator {
  std::optional<Path> folder;
  bool divides_work = false;

  // Returns whether the piece of work with this name falls to the caller.
  bool Claim(const std::string& name) const;

  // Returns whether the name is `owner`'s, which it is if no other has asked for it before.
  bool Reserve(const std::string& name, const std::string& owner) const;

  // Returns the id of the import, once any of them has committed a run.
  std::optional<int64_t> ImportId() const;
  // Calls `write` in its turn, with that id in `import`.
  void Write(store::Import& import, const std::function<void()>& write) const;
};

}  // namespace kerneldb::engine
