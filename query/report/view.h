// What a template is filled with. Templates escape every value, so no page is built from markup.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kerneldb::query::report {

struct Field;
using View = std::vector<Field>;
using Views = std::vector<View>;

// Text, a flag or a list. Empty text, an empty view and an empty list are false in a section.
struct Field {
  Field(const char* key, std::string value) : name(key), text(std::move(value)) {}
  Field(const char* key, const char* value) : name(key), text(value) {}
  Field(const char* key, const std::optional<std::string>& value)
      : Field(key, value.value_or("")) {}
  Field(const char* key, bool value) : Field(key, value ? "true" : "") {}
  Field(const char* key, Views views) : name(key), items(std::move(views)) {}
  Field(const char* key, View view) : name(key) {
    if (!view.empty()) items.push_back(std::move(view));
  }

  const char* name;
  std::string text;
  Views items;
};

// Fills templates/NAME.html.
std::string Render(std::string_view name, const View& view);

// The files in assets/, by name. The style sheets are joined into page.css.
std::map<std::string, std::string> Assets();

}  // namespace kerneldb::query::report
