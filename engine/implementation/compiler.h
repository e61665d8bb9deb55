// Compiles a user's kernel or problem into a shared library.
#pragma once

#include <string>
#include <vector>

#include "db/model/record.h"
#include "engine/system/files.h"

namespace kerneldb::engine {

class Compiler {
 public:
  // Chosen by the file's extension. `flags` follow the usual ones, and so override them.
  static Compiler For(const Path& source, const std::vector<std::string>& flags);

  const std::string& language() const { return language_; }  // "cpp"
  const std::string& device() const { return device_; }      // The kind that its output needs.
  const std::vector<std::string>& flags() const { return flags_; }
  // The line of `--version` that names the release.
  std::string Version() const;

  // The file, then the headers that it includes other than the system's and kerneldb's.
  std::vector<SourceFile> Sources(const Path& source) const;
  // Returns the warnings. Throws a Failure if the source is at fault.
  std::string Compile(const Path& source, const Path& library) const;

 private:
  static Compiler Nvcc(const std::vector<std::string>& flags);
  std::vector<std::string> CommandFor(const Path& source) const;

  std::string language_;
  std::string device_;
  std::vector<std::string> program_;
  std::vector<std::string> flags_;
  std::vector<std::string> link_flags_;
};

}  // namespace kerneldb::engine
