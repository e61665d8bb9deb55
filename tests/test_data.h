// Outside data for tests, found through KERNELDB_TEST_DATA.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

namespace kerneldb {

// Its tests are skipped without the variable, and fail if it names no folder.
class TestWithData : public testing::Test {
 protected:
  void SetUp() override {
    const char* folder = std::getenv("KERNELDB_TEST_DATA");
    if (folder == nullptr || *folder == '\0') GTEST_SKIP() << "KERNELDB_TEST_DATA is not set";
    data_ = folder;
    ASSERT_TRUE(std::filesystem::is_directory(data_)) << "KERNELDB_TEST_DATA: no folder " << data_;
  }

  const std::filesystem::path& data() const { return data_; }

 private:
  std::filesystem::path data_;
};

}  // namespace kerneldb
