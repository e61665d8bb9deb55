#include "query/report/view.h"

#include <kainjow/mustache.hpp>

#include <map>

#include "base/error.h"
#include "base/text.h"

namespace kerneldb::query::report {
namespace {

namespace mustache = kainjow::mustache;

// The library would parse a partial anew at each use, so they are spliced in once.
std::string TemplateText(std::string_view name) {
  static const std::map<std::string, std::string_view> kTemplates = {
#include "embedded/report_templates.inc"
  };
  std::string text(kTemplates.at(std::string(name) + ".html"));
  for (size_t start = 0; (start = text.find("{{>", start)) != std::string::npos;) {
    const size_t end = text.find("}}", start);
    const std::string partial =
        TemplateText(Trim(std::string_view(text).substr(start + 3, end - start - 3)));
    text.replace(start, end + 2 - start, Trim(partial));
  }
  return text;
}

// Lines and their indentation are for those who read the templates, and would be a tenth of the
// site. So no template may count on a line's end to part two words.
std::string OnOneLine(std::string_view text) {
  std::string flush;
  for (const std::string& line : Split(text, '\n')) flush += Trim(line);
  return flush + '\n';
}

std::string HtmlText(const std::string& text) {
  std::string valid = ValidUtf8(text);
  std::erase_if(valid, [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; });
  return valid.find_first_of("&<>\"'") == std::string::npos ? valid : mustache::html_escape(valid);
}

void Fill(mustache::data& object, const View& view) {
  for (const Field& field : view) {
    if (!field.text.empty()) {
      object[field.name] = mustache::data(field.text);
      continue;
    }
    // The library can only copy an item into a list, with all below it. So they are filled in
    // place.
    const mustache::data& list = object[field.name] =
        mustache::data(mustache::list(field.items.size()));
    for (size_t i = 0; i < field.items.size(); ++i) {
      Fill(const_cast<mustache::data&>(list.list_value()[i]), field.items[i]);
    }
  }
}

}  // namespace

std::string Render(std::string_view name, const View& view) {
  static std::map<std::string, mustache::mustache, std::less<>> parsed;
  auto found = parsed.find(name);
  if (found == parsed.end()) {
    found = parsed.emplace(name, OnOneLine(TemplateText(name))).first;
    found->second.set_custom_escape(HtmlText);
  }
  std::string page;
  mustache::data data;
  Fill(data, view);
  found->second.render(data, [&](const std::string& text) { page += text; });
  if (!found->second.is_valid()) {
    throw Error("the report's template '{}' is faulty: {}", name, found->second.error_message());
  }
  return page;
}

std::map<std::string, std::string> Assets() {
  std::map<std::string, std::string> assets = {
#include "embedded/report_assets.inc"
  };
  assets.at("page.css") += assets.extract("charts.css").mapped();
  return assets;
}

}  // namespace kerneldb::query::report
