#include <gtest/gtest.h>

#include <filesystem>

#include "base/text_file.h"
#include "tests/fuzz/targets.h"

namespace kerneldb::fuzz {
namespace {

TEST(Seeds, AreAcceptedOrRefusedAsTheirNamesSay) {
  const std::filesystem::path seeds = KERNELDB_FUZZ_SEEDS;
  for (const Target& target : kTargets) {
    for (const auto& entry : std::filesystem::directory_iterator(seeds / target.name)) {
      const std::filesystem::path& seed = entry.path();
      const bool is_good = !seed.filename().string().starts_with("refused");
      EXPECT_NO_THROW(EXPECT_EQ(target.run(ReadFile(seed)), is_good) << seed) << seed;
    }
  }
}

}  // namespace
}  // namespace kerneldb::fuzz
