// Compiles a user's kernel or problem into a shared library.
//
// The flags are part of an implementation's record, and `rerun` tells the user's own from the usual
// ones by comparing with these. So a change to the usual flags makes a new revision of every
// kernel.
#pragma once

#include <string>
#include <vector>

#include "base/process.h"
#include "db/model/record.h"

namespace kerneldb::engine {

// A flag of our own. It names a further source by its path from the main one's folder, so that a
// record's flags can build it again anywhere.
inline constexpr std::string_view kSourceFlag = "--source=";

// Whether a word names a file that a compiler takes.
bool IsSourceFile(const Path& word);

class Compiler {
 public:
  // Chooses by the file's extension, or throws a UsageError. `flags` follow the usual ones, and so
  // override them.
  static Compiler For(const Path& source, const std::vector<std::string>& flags);

  // Returns those of a record's flags that were its user's own.
  static std::vector<std::string> OwnFlags(const Path& source, const std::string& recorded);

  const std::string& language() const { return language_; }  // "cpp"
  const std::string& device() const { return device_; }      // The kind that its output needs.
  const std::vector<std::string>& flags() const { return flags_; }
  // Returns the line of `--version` that names the release. Throws an Error if it is not installed.
  std::string Version(Probes& probes) const;

  // Returns the flags that give a debugger its symbols, and those that add the sanitizers.
  std::vector<std::string> DebuggingFlags(const Path& source, bool sanitizes) const;
  // Returns what a worker's environment needs in order to load a library with the sanitizers.
  std::map<std::string, std::string> SanitizerVariables(Probes& probes) const;

  // Returns the file, any further ones, and the headers that they include other than the system's
  // and kerneldb's.
  std::vector<SourceFile> Sources(const Path& source) const;
  // Returns the warnings. Throws a Failure if the source or its flags are at fault, and an Error
  // if the machine is.
  std::string Compile(const Path& source, const Path& library) const;
  // After Compile, returns every source and header that it read, or nothing if it did not say.
  static std::vector<Path> FilesRead(const Path& library);
  // Returns how it is called, without the flags that make a library.
  std::vector<std::string> CommandFor(const Path& source) const;

 private:
  static Compiler Nvcc(const std::vector<std::string>& flags);
  // Returns each further source, with the compiler for its language.
  std::vector<std::pair<Path, Compiler>> FurtherSources(const Path& main) const;
  std::vector<Path> PrerequisitesOf(const Path& source) const;
  Completion Run(const Path& source, const Path& library) const;
  void RequireWorkingTools(const std::string& extension) const;

  std::string language_;
  std::string device_;
  std::vector<std::string> program_;
  std::vector<std::string> flags_;
  std::vector<std::string> own_flags_;
  std::vector<std::string> link_flags_;
};

}  // namespace kerneldb::engine
