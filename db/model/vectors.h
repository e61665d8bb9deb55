// What std::vector lacks before C++23.
#pragma once

#include <vector>

namespace kerneldb {

template <class T>
void Append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace kerneldb
