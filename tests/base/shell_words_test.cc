#include <gtest/gtest.h>

#include "base/error.h"
#include "base/text.h"

namespace kerneldb {
namespace {

TEST(ShellWords, SplitAsAShellDoesButExpandNothing) {
  const std::vector<std::string> words = {"-O2", "-DA=x y", "", "it's", "$(date)", "a\\b"};
  EXPECT_EQ(SplitWords(R"( -O2  -DA="x y" '' it\'s $(date) 'a\b')"), words);
  EXPECT_EQ(SplitWords(JoinWords(words)), words);
  EXPECT_THROW(SplitWords("-DA='x"), UsageError);
}

}  // namespace
}  // namespace kerneldb
