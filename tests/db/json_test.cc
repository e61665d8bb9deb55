#include "base/json.h"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <bit>
#include <cmath>
#include <random>

#include "base/error.h"
#include "base/text.h"
#include "db/model/canonical_json.h"

namespace kerneldb {
namespace {

TEST(CanonicalJson, PrintsNumbersAsEcmaScriptDoes) {
  const std::pair<double, const char*> cases[] = {{28.0, "28"},
                                                  {-0.0, "0"},
                                                  {0.00372, "0.00372"},
                                                  {1e-6, "0.000001"},
                                                  {1e-7, "1e-7"},
                                                  {-1.5e-7, "-1.5e-7"},
                                                  {0x1p53, "9007199254740992"},
                                                  {0x1p68, "295147905179352830000"},
                                                  {1e21, "1e+21"},
                                                  {1e23, "1e+23"},
                                                  {5e-324, "5e-324"},
                                                  {333333333.33333329, "333333333.3333333"}};
  for (const auto& [value, text] : cases) EXPECT_EQ(CanonicalNumber(value), text);
  EXPECT_THROW(CanonicalNumber(std::nan("")), Error);
}

TEST(CanonicalJson, NumbersReadBackExactly) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 20'000; ++i) {
    const auto any = std::bit_cast<double>(random());
    if (!std::isnormal(any)) continue;
    int exponent = 0;
    const double modest = std::ldexp(std::frexp(any, &exponent), i % 120 - 40);
    for (const double value : {any, modest}) ASSERT_EQ(ParseNumber(CanonicalNumber(value)), value);
  }
}

TEST(CanonicalJson, SortsKeysByUtf16CodeUnit) {
  const Json object = {{"\uFB33", 1}, {"\U0001F600", 2}, {"\u20AC", 3}, {"b", 4}, {"B", 5}};
  EXPECT_EQ(CanonicalJson(object), "{\"B\":5,\"b\":4,\"\u20AC\":3,\"\U0001F600\":2,\"\uFB33\":1}");
}

TEST(CanonicalJson, EscapesOnlyWhatItMust) {
  EXPECT_EQ(CanonicalString("\"\\/\n\x0f\x7fé"), "\"\\\"\\\\/\\n\\u000f\x7fé\"");
  EXPECT_EQ(CanonicalString("a\xFF\xED\xA0\x80"), "\"a\uFFFD\uFFFD\uFFFD\uFFFD\"");
  EXPECT_EQ(CanonicalJson(Json::parse("[null, true, [], {}, [1.0, 2]]")),
            "[null,true,[],{},[1,2]]");
}

TEST(ParseJson, ReadsPythonsNonFiniteNumbersButNotInsideStrings) {
  const Json json = ParseJson(R"([NaN, Infinity, -Infinity, "NaN \" Infinity", -1])", "f");
  EXPECT_TRUE(std::isnan(json[0].get<double>()));
  EXPECT_EQ(json[1], HUGE_VAL);
  EXPECT_EQ(json[2], -HUGE_VAL);
  EXPECT_EQ(json[3], "NaN \" Infinity");
  EXPECT_EQ(json[4], -1);
}

TEST(ParseJson, ConfusesNoNumberWithANonFiniteOne) {
  constexpr const char* kZeros = "[0E9,0E7, 0E08, -0E9, 0.0E9]";
  EXPECT_EQ(ParseJson(kZeros, "f"), Json::array({0, 0, 0, 0, 0}));
  EXPECT_EQ(ParseJsonLine(kZeros, "f"), Json::array({0, 0, 0, 0, 0}));
  for (const char* text : {"[1NaN]", "[1.5inf]", "[NaN0]", "[1-inf]"}) {
    EXPECT_THROW(ParseJson(text, "f"), Error) << text;
  }
}

TEST(ParseJson, LimitsNesting) {
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_NO_THROW(ParseJson(nested(kMostNesting), "f"));
  EXPECT_THROW(ParseJson(nested(kMostNesting + 1), "f"), Error);
}

}  // namespace
}  // namespace kerneldb
