// Keeps stored text from being taken for anything else, wherever it is printed.
#pragma once

#include <string>
#include <string_view>

namespace kerneldb::query {

// One line, with no control character that a terminal would obey.
std::string Printable(std::string_view text);

// In a terminal's columns. Both take Printable text.
size_t DisplayWidth(std::string_view text);
std::string CutToWidth(std::string_view text, size_t width);

// Quoted if need be, and with a ' before what a spreadsheet would evaluate.
std::string CsvField(std::string_view text);
std::string MarkdownText(std::string_view text);
// Escapes the control characters that JSON lets stand. The value is the same.
std::string PrintableJson(std::string_view json);

}  // namespace kerneldb::query
