// The members of an object that Conform has passed. For .cc files alone.
#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>

#include "db/import/manifest/place.h"
#include "db/model/base64.h"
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

// The bytes of a member that is there. `place` is the object's.
inline std::string Base64At(const Json& object, const char* key, const Place& place) {
  std::optional<std::string> bytes = FromBase64(object.at(key).get_ref<const std::string&>());
  if (!bytes) Place(place, key).Refuse("this is not base64");
  return *std::move(bytes);
}

}  // namespace kerneldb::manifest
