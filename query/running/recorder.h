// Stores each run as it finishes. A measurement can take minutes, so one that the database cannot
// take goes to a side file, and so do all after it.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "db/store/database.h"
#include "db/store/result.h"
#include "db/store/writer.h"
#include "query/cli/command.h"

namespace kerneldb::query {

class Recorder {
 public:
  // Opens or creates the database at once, so that a bad path costs no measurement.
  Recorder(const Invocation& invocation, store::Import import);

  const store::Database& database() const { return main_.database; }
  bool diverted() const { return side_.has_value(); }

  // With --sign, its runs and statements are signed.
  void Add(Batch batch);
  // The runs added, in order, with their ranks as they are now.
  std::vector<store::Result> Results() const;

 private:
  struct Destination {
    void Write(const Batch& batch);

    store::Database database;
    store::Import import;
    std::vector<Digest> runs;
  };

  void Divert(const Batch& batch, const std::string& cause);

  std::optional<PrivateKey> key_;
  std::filesystem::path path_;
  Destination main_;
  std::optional<Destination> side_;
};

}  // namespace kerneldb::query
