// The family of a KernelBench problem, which is part of its operation's digest.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace kerneldb::kernelbench {

// `words` are those of the file's name, after its number.
std::string_view FamilyOf(std::string_view level, std::span<const std::string> words);

}  // namespace kerneldb::kernelbench
