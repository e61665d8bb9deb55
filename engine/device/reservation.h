// Makes commands that time kernels on the same cores, or the same GPU, wait for one another.
//
// Each core and each GPU has a lock file, which all users of the machine share. The system releases
// a lock when its holder ends, however that happens, so none is ever stale.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/files.h"

namespace kerneldb::engine {

enum class Use { kShared, kExclusive };

// Parts of the machine, by names such as "cpu-3".
using Claims = std::map<std::string, Use>;

class Reservation {
 public:
  using Tell = std::function<void(const std::string&)>;

  // Returns once it has all the parts, having told `on_wait` once if it must wait. If a lock file
  // cannot be opened, it tells `warn` and goes on without. Throws Interrupted.
  Reservation(const Claims& claims, const Tell& on_wait, const Tell& warn);

 private:
  std::vector<Descriptor> locks_;
};

}  // namespace kerneldb::engine
