#include "db/model/specs.h"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "db/bundle/manifest.h"

namespace kerneldb {
namespace {

// A spec with every member given must fit KernelIndex's schema, be canonical, and read back.
template <class Spec>
void ExpectSoundSpec(const Spec& spec) {
  const Record record = MakeRecord({"name", "Title", {{"b", "1"}, {"a", "2"}}}, spec);
  Json manifest = Manifest(record);
  const Record canonical = bundle::ReadRecord(manifest, bundle::Place("it"));
  EXPECT_EQ(record.spec, canonical.spec);
  EXPECT_EQ(record.metadata, canonical.metadata);
  EXPECT_EQ(CanonicalSpec(SpecOf<Spec>(record)), record.spec);
}

TEST(Specs, EachIsCanonicalFitsItsSchemaAndReadsBack) {
  const Digest digest = Digest::Of("a");
  const std::string url = "https://example.invalid/a";
  ExpectSoundSpec(ProjectSpec{"ядро", url});
  ExpectSoundSpec(OperationSpec{.family = "gemm",
                                .axes = {{"m", {}}},
                                .inputs = {{"x", {"m", 3}, "fp32"}},
                                .outputs = {{"y", {5'000'000'000}, "bf16"}},
                                .expression = "y = \"x\"",
                                .reference_language = "cpp",
                                .reference = ArtifactReference::To(digest)});
  ExpectSoundSpec(WorkloadSpec{digest,
                               {{"m", 7}},
                               {{"x", {{7, 3}, "fp32"}}},
                               {{"epsilon", WorkloadSpec::Scalar::Of(1e-7)}},
                               {"close", 1e-4, 0.5, 1, "reject", "exact_match"}});
  ExpectSoundSpec(ImplementationSpec{digest,
                                     "cpp",
                                     "v1",
                                     "Kernel",
                                     url,
                                     std::string(40, 'a'),
                                     "1.0",
                                     digest,
                                     {{digest, "a.cc", 9}},
                                     {{"-O3", {{"compiler", "cc"}}}},
                                     "MIT",
                                     "MIT",
                                     {"sm_90"},
                                     {"fp32"}});
  ExpectSoundSpec(ProtocolSpec{"h", url, "clock", "mean", false, true, "never", 1, 2, 3, "f", "n"});
  ExpectSoundSpec(EnvironmentSpec{IdentifyGpu("NVIDIA H100 PCIe"),
                                  int64_t{80} << 30,
                                  "Debian",
                                  "Linux",
                                  "560",
                                  350.5,
                                  {{"\uFB33", "1"}, {"\U0001F600", "2"}, {"{", "{}"}}});
}

TEST(Specs, AnEmptyGroupIsLeftOutButAValueThatLooksEmptyIsNot) {
  EnvironmentSpec spec{{"v", "p", {}, "a"}};
  EXPECT_EQ(CanonicalSpec(spec),
            R"({"hardware":{"architecture":"a","product":"p","vendor":"v"},"software":{}})");
  spec.variables["A"] = "{}";
  EXPECT_EQ(ParseSpec<EnvironmentSpec>(CanonicalSpec(spec)).Variable("A"), "{}");
}

TEST(Specs, ForeignMembersArePassedOverAndWrongTypesRefused) {
  EXPECT_EQ(ParseSpec<ProjectSpec>(R"({"homepage":"h","name":"n"})").name, "n");
  for (const char* text : {R"({"name":1})", "[]", "{"}) {
    EXPECT_THROW(ParseSpec<ProjectSpec>(text), Error) << text;
  }
}

}  // namespace
}  // namespace kerneldb
