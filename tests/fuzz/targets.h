// The fuzz targets. Each gives its bytes to a parser, which may refuse them with an Error, and
// checks what must hold of the result. Any exception that leaves a target is a finding.
//
// A target starts from the files in seeds/NAME/. The ordinary tests replay them, so a finding is
// kept by adding its input there: under a name that starts with "refused" if it must be refused.
#pragma once

#include <string_view>

namespace kerneldb::fuzz {

// Each returns whether the bytes were accepted.
bool FuzzBase64(std::string_view bytes);
bool FuzzCsv(std::string_view bytes);
bool FuzzDefinition(std::string_view bytes);  // Or a solution, or a line of workloads.
bool FuzzEnvelope(std::string_view bytes);
bool FuzzJson(std::string_view bytes);
bool FuzzModule(std::string_view bytes);
bool FuzzNpy(std::string_view bytes);
bool FuzzText(std::string_view bytes);
bool FuzzTime(std::string_view bytes);
bool FuzzYaml(std::string_view bytes);
// Recognises the format, as `kerneldb import` does, so the seeds decide which importer is fuzzed.
bool FuzzImport(std::string_view bytes);
// These do the same, with the flags that other formats need.
bool FuzzImportUnderOp(std::string_view bytes);
bool FuzzLongTable(std::string_view bytes);
bool FuzzPublishedTraces(std::string_view bytes);
bool FuzzWideTable(std::string_view bytes);

struct Target {
  std::string_view name;
  bool (*run)(std::string_view);
};

inline constexpr Target kTargets[] = {
    {"base64", FuzzBase64},
    {"csv", FuzzCsv},
    {"definition", FuzzDefinition},
    {"envelope", FuzzEnvelope},
    {"json", FuzzJson},
    {"module", FuzzModule},
    {"npy", FuzzNpy},
    {"text", FuzzText},
    {"time", FuzzTime},
    {"yaml", FuzzYaml},
    {"baseline", FuzzImport},
    {"bundle", FuzzImport},
    {"catalog", FuzzImport},
    {"evaluation", FuzzImport},
    {"google", FuzzImport},
    {"manifest", FuzzImport},
    {"nvbench", FuzzImport},
    {"liger", FuzzImport},
    {"trace", FuzzImport},
    {"published", FuzzPublishedTraces},
    {"gpumode", FuzzImportUnderOp},
    {"ncu", FuzzImportUnderOp},
    {"wide", FuzzWideTable},
    {"long", FuzzLongTable},
};

}  // namespace kerneldb::fuzz
