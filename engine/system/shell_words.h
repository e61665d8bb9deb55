// Command lines as a shell quotes them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kerneldb::engine {

// Splits at white space, with quotes and backslashes as in a shell. Nothing is expanded.
std::vector<std::string> SplitWords(std::string_view text);
// The reverse: a line that a shell or SplitWords reads back as these words.
std::string JoinWords(const std::vector<std::string>& words);

}  // namespace kerneldb::engine
