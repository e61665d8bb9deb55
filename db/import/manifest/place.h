// Where a value lies, as a chain to the document's root that is spelled out only for a message.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace kerneldb::manifest {

class Place {
 public:
  explicit Place(std::string_view document) : name_(document) {}
  Place(const Place& parent, std::string_view key) : parent_(&parent), name_(key) {}
  Place(const Place& parent, size_t index) : parent_(&parent), index_(index), is_index_(true) {}

  std::string Text() const;  // "bundle.json: runs[3].run.spec"
  [[noreturn]] void Refuse(std::string_view cause) const;

 private:
  const Place* parent_ = nullptr;
  std::string_view name_;
  size_t index_ = 0;
  bool is_index_ = false;
};

}  // namespace kerneldb::manifest
