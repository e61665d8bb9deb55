#include "db/import/manifest/place.h"

#include "db/model/error.h"
#include "db/model/text.h"

namespace kerneldb::manifest {

std::string Place::Text() const {
  if (parent_ == nullptr) return std::string(name_);
  const bool is_first = parent_->parent_ == nullptr;
  if (is_index_) return fmt::format("{}{}[{}]", parent_->Text(), is_first ? ": " : "", index_);
  return parent_->Text() + (is_first ? ": " : ".") + Shorten(name_, 80);
}

void Place::Refuse(std::string_view cause) const { throw Error("{}: {}", Text(), cause); }

}  // namespace kerneldb::manifest
