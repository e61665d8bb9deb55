#include "base/text.h"

#include <gtest/gtest.h>

#include "base/text_file.h"
#include "base/time.h"
#include "db/model/facts.h"
#include "db/model/specs.h"

namespace kerneldb {
namespace {

TEST(Time, ReadsTheUsualSpellings) {
  for (const char* text :
       {"2026-03-05T08:38:15Z", "2026-03-05 08:38:15", "2026-03-05T08:38:15.0004Z",
        "2026-03-05T00:38:15-08:00", "2026-03-05 14:08:15 +0530"}) {
    EXPECT_EQ(FormatTime(ParseTime(text).value_or(Time())), "2026-03-05T08:38:15.000Z") << text;
  }
  EXPECT_EQ(FormatTime(*ParseTime("2024-02-29T23:59:59.12")), "2024-02-29T23:59:59.120Z");
}

TEST(Time, RefusesBlanksInPlaceOfDigits) {
  for (const char* text : {"2026-03- 5", "2026- 3-05", "2026-03-05T 1:00", "2026-03-05  1:00",
                           "2026-03-05\t10:00", "2026-03-05T10: 1", "2026-03-05T10:00: 5",
                           "2026-03-05T10:00  +01", "2026-03-05T10:00:61Z"}) {
    EXPECT_FALSE(ParseTime(text)) << text;
  }
}

TEST(Time, RefusesWhatIsNoDate) {
  for (const char* text : {"", "2026-02-29", "2026-3-5", "05/03/2026", "2026-03-05T24:00",
                           "2026-03-05x", "1969-12-31", "9999-12-31T23:59-01:00"}) {
    EXPECT_FALSE(ParseTime(text)) << text;
  }
}

TEST(Text, MakesNamesThatTheSchemasAllow) {
  EXPECT_EQ(Identifier("Max-Autotune é"), "max_autotune__");
  EXPECT_EQ(Identifier("3d"), "x3d");
  EXPECT_EQ(Slug("_l1/2_Standard matrix_"), "l1-2-standard-matrix");
  EXPECT_EQ(Shorten("ééééé", 3), "éé…");
  EXPECT_EQ(Shorten("ééé", 3), "ééé");
  EXPECT_EQ(Count(1234567, "run"), "1,234,567 runs");
}

TEST(Text, KeepsProjectsWithForeignNamesApart) {
  EXPECT_NE(NameOf(MakeProject("ядро")), NameOf(MakeProject("核")));
  EXPECT_EQ(NameOf(MakeProject("PyTorch")), "pytorch");
}

TEST(Text, SuggestsOnlyNearNames) {
  const std::vector<std::string> names = {"leaderboard", "list", "Mamba2ReturnFinalState"};
  EXPECT_EQ(DidYouMean("leaderbord", names), "; did you mean 'leaderboard'?");
  EXPECT_EQ(DidYouMean("mamab2", names), "; did you mean 'Mamba2ReturnFinalState'?");
  EXPECT_EQ(DidYouMean("zzzz", names), "");
}

TEST(Text, KeepsWhatWasDecodedBeforeACharacterThatIsCut) {
  using namespace std::string_literals;
  std::string piece = "a\0b\0\x3D\xD8"s;  // UTF-16, up to the middle of U+1F600.
  EXPECT_EQ(TakeAsUtf8(piece, "UTF-16LE"), "ab");
  EXPECT_EQ(TakeAsUtf8(piece += "\0\xDE"s, "UTF-16LE"), "\U0001F600");
  EXPECT_EQ(piece, "");
}

TEST(Hardware, SplitsKnownGpusAndKeepsOthersWhole) {
  const auto parts = [](const char* name) {
    const auto [vendor, product, form_factor, architecture] = IdentifyGpu(name);
    return vendor + '|' + product + '|' + form_factor.value_or("") + '|' + architecture;
  };
  EXPECT_EQ(parts("NVIDIA H100 80GB HBM3"), "nvidia|NVIDIA H100|80GB HBM3|sm_90");
  EXPECT_EQ(parts("NVIDIA H200"), "nvidia|NVIDIA H200||sm_90");
  EXPECT_EQ(parts("NVIDIA A100-SXM4-80GB"), "nvidia|NVIDIA A100|SXM4-80GB|sm_80");
  EXPECT_EQ(parts("NVIDIA L40S"), "nvidia|NVIDIA L40S||sm_89");
  EXPECT_EQ(parts("NVIDIA GeForce RTX 4090"), "nvidia|NVIDIA GeForce RTX 4090||sm_89");
  EXPECT_EQ(parts("NVIDIA H1000"), "nvidia|NVIDIA H1000||unknown");
  EXPECT_EQ(parts("AMD Instinct MI300X"), "amd|AMD Instinct MI300X||unknown");
  EXPECT_EQ(parts("MTT S4000"), "unknown|MTT S4000||unknown");
}

}  // namespace
}  // namespace kerneldb
