// A file that appears whole or not at all.
#pragma once

#include <cstdio>
#include <filesystem>
#include <string_view>

namespace kerneldb::query {

class OutputFile {
 public:
  // Refuses to replace a SQLite file: `-o` and `--db` are easily mixed up.
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  ~OutputFile();

  void Write(std::string_view text);
  void Commit();

 private:
  [[noreturn]] void Fail() const;

  std::filesystem::path path_;
  std::filesystem::path draft_;  // Empty for a device or pipe, which is written in place.
  std::FILE* file_ = nullptr;
};

}  // namespace kerneldb::query
