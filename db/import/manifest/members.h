// The optional members of an object that Conform has passed. For .cc files alone.
#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>

#include "db/model/digest.h"
#include "db/model/json.h"

namespace kerneldb::manifest {

inline const Json* Find(const Json& object, const char* key) {
  const auto member = object.find(key);
  return member == object.end() ? nullptr : &*member;
}

template <class T>
std::optional<T> At(const Json& object, const char* key) {
  const Json* member = Find(object, key);
  return member != nullptr ? std::optional(member->get<T>()) : std::nullopt;
}

inline std::optional<Digest> DigestAt(const Json& object, const char* key) {
  return Digest::Parse(At<std::string>(object, key).value_or(""));
}

}  // namespace kerneldb::manifest
