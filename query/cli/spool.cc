#include "query/cli/spool.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/error.h"

namespace kerneldb::query {
namespace {

[[noreturn]] void FailToSpool() {
  throw Error("cannot hold the output in a temporary file: {}; set TMPDIR to a folder with room",
              std::strerror(errno));
}

Descriptor OpenNamelessFile() {
  std::error_code ignored;
  std::string name = std::filesystem::temp_directory_path(ignored) / "kerneldb-XXXXXX";
  Descriptor file(mkstemp(name.data()));
  if (file.get() < 0) FailToSpool();
  unlink(name.c_str());
  return file;
}

}  // namespace

void Spool::Add(std::string_view line) {
  constexpr size_t kMostInMemory = 4 << 20;
  const size_t size = line.size();
  back_.append(reinterpret_cast<const char*>(&size), sizeof size).append(line);
  bytes_added_ += size + 1;
  if (back_.size() > kMostInMemory) Spill();
}

std::optional<std::string_view> Spool::Take() {
  if (taken_ == front_.size()) Refill();
  if (front_.empty()) return std::nullopt;
  size_t size = 0;
  std::memcpy(&size, &front_[taken_], sizeof size);
  taken_ += sizeof size + size;
  return std::string_view(front_).substr(taken_ - size, size);
}

void Spool::Spill() {
  if (file_.get() < 0) file_ = OpenNamelessFile();
  for (std::string_view rest = back_; !rest.empty();) {
    const ssize_t written = write(file_.get(), rest.data(), rest.size());
    if (written < 0) FailToSpool();
    rest.remove_prefix(written);
  }
  spilled_.push_back(back_.size());
  back_.clear();
}

void Spool::Refill() {
  taken_ = 0;
  front_.clear();
  if (spilled_.empty()) return front_.swap(back_);
  front_.resize(spilled_.front());
  spilled_.pop_front();
  if (pread(file_.get(), front_.data(), front_.size(), read_) != std::ssize(front_)) FailToSpool();
  read_ += std::ssize(front_);
}

}  // namespace kerneldb::query
