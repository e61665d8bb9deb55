// Keeps stored text from being taken for anything else, wherever it is printed.
//
// Names, labels and logs come from other people's files and from kernels. A terminal, a spreadsheet
// or a pull request's page would obey parts of them, so each has its own function here.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace kerneldb {

// Returns one line, with no control character that a terminal would obey.
std::string Printable(std::string_view text);

// These count in a terminal's columns, and take Printable text.
size_t DisplayWidth(std::string_view text);
std::string CutToWidth(std::string_view text, size_t width);
// Breaks it into lines, between words where it can.
std::vector<std::string> WrapToWidth(std::string_view text, size_t width);

// Quotes the text if need be, and puts a ' before what a spreadsheet would evaluate.
std::string CsvField(std::string_view text);
std::string MarkdownText(std::string_view text);
std::string LatexText(std::string_view text);
// For a table. It also spells out the signs that kerneldb's figures have.
std::string LatexCell(std::string_view text);
// Escapes the control characters that JSON lets stand. The value is the same.
std::string PrintableJson(std::string_view json);

// Returns the whole text of a file or an output that is one JSON value. It ends in a newline.
std::string JsonDocument(const Json& value, bool on_one_line = false);

}  // namespace kerneldb
