// What each kind of record says, as plain structs.
//
// The runner and the importers fill one in and call MakeRecord; the store and `rerun` call SpecOf
// to read one back. Nobody else builds or takes apart a spec's JSON, so specs.cc alone decides what
// is hashed. The structs have the members that kerneldb writes or reads, and SpecOf passes over any
// others that a foreign record has.
//
// Digests last for ever, so a member may be added only if it is left out of every record that was
// made without it. Nor may anything that varies from run to run, such as a seed, a live clock speed
// or kerneldb's version, enter a workload, protocol or environment: each run would then have a
// comparison group of its own.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/time.h"
#include "db/model/record.h"

namespace kerneldb {

// What a record is called. It lies outside the digest.
struct Metadata {
  std::string name;  // A Slug.
  std::optional<std::string> title;
  std::map<std::string, std::string> labels;

  // Derives the name from the title.
  static Metadata Titled(std::string_view title);
};

struct ArtifactReference {
  std::string uri;
  Digest digest;

  // Refers to content that is kept in the database, and has no address elsewhere.
  static ArtifactReference To(const Digest& digest) { return {digest.Urn(), digest}; }
};

// Whose an implementation is.
struct ProjectSpec {
  static constexpr Kind kKind = Kind::kProject;

  std::string name;
  std::optional<std::string> repository;
};

// What is computed, at any sizes.
struct OperationSpec {
  static constexpr Kind kKind = Kind::kOperation;

  struct Axis {
    std::string role = "variable";
    std::string type = "integer";
    std::optional<int64_t> value;           // Of a constant.
    std::optional<std::string> expression;  // Of one that is derived from others.
  };
  struct Argument {
    std::string name;
    // Sizes, or the names of axes. A scalar has none.
    std::vector<std::variant<int64_t, std::string>> shape;
    std::string dtype;
  };

  std::string family;
  std::map<std::string, Axis> axes;
  std::vector<Argument> inputs;
  std::vector<Argument> outputs;
  // Tells apart operations that have no reference, of which only a name is known.
  std::optional<std::string> expression;
  std::string mutation = "none";
  std::string determinism = "unspecified";
  // The source that defines it.
  std::optional<std::string> reference_language;
  std::optional<ArtifactReference> reference;
};

// The rule by which outputs are judged. Runs under different rules are never compared.
struct CorrectnessPolicy {
  std::string comparator = "not_asserted";
  std::optional<double> maximum_absolute_error;
  std::optional<double> maximum_relative_error;
  std::optional<double> required_matched_ratio;
  std::optional<std::string> nan_policy;
  std::optional<std::string> infinity_policy;
  std::optional<std::string> description;
};

inline constexpr const char* kConstantGenerator = "constant_per_setup";
inline constexpr const char* kStoredGenerator = "safetensors";
// A workload's label of this name has its axes in the problem's order and spelling: "M N K".
inline constexpr const char* kAxisNamesLabel = "axis_names";
// And this one has the type of its largest input, where its problem chose the types.
inline constexpr const char* kLargestTypeLabel = "largest_input_dtype";

// And this one says in words what its scalars stand for: "act = silu · eps = 1e-06".
inline constexpr const char* kSettingsLabel = "settings";

// An operation at fixed sizes and types. A suite of workloads reads as one that has only `cases`.
struct WorkloadSpec {
  static constexpr Kind kKind = Kind::kWorkload;

  struct Tensor {
    std::vector<int64_t> shape;
    std::string dtype;
    std::vector<int64_t> strides;  // Unless it is dense and row-major.
    // Where its values come from, if they are not drawn for every call: kConstantGenerator, or
    // kStoredGenerator with a reference to their bytes.
    std::optional<std::string> generator;
    std::optional<ArtifactReference> artifact;
  };
  struct Scalar {
    std::string dtype;
    double value = 0;

    // Gives a whole number the type int32, and any other fp32, as KernelIndex does.
    static Scalar Of(double value);
  };
  struct SuiteCase {
    std::string external_id;
  };

  Digest operation;
  std::map<std::string, int64_t> axes;
  std::map<std::string, Tensor> tensors;  // The inputs, and outputs that they do not imply.
  std::map<std::string, Scalar> scalars;
  CorrectnessPolicy correctness;
  std::vector<SuiteCase> cases;
};

// One revision of an entrant.
struct ImplementationSpec {
  static constexpr Kind kKind = Kind::kImplementation;

  struct SourceReference {
    Digest digest;  // The SourceDigest of its files.
    std::optional<std::string> file_name;
    std::optional<int64_t> size_bytes;

    static SourceReference To(std::span<const SourceFile> files);
  };
  struct BuildVariant {
    std::optional<std::string> command;  // The compiler's flags.
    // The versions of its tools. The project and the entrant are here too, so that one source
    // under two names makes two implementations.
    std::map<std::string, std::string> requirements;
    std::string name = "default";
    std::string install_kind = "source";
  };

  Digest operation;
  std::string language;
  std::optional<std::string> interface;
  std::optional<std::string> symbol;
  std::optional<std::string> repository;
  std::optional<std::string> commit;
  std::optional<std::string> version;
  std::optional<Digest> tree;
  std::optional<SourceReference> source;
  std::vector<BuildVariant> build_variants;
  std::optional<std::string> declared_license;
  std::optional<std::string> concluded_license;
  std::vector<std::string> supported_architectures;
  std::vector<std::string> supported_dtypes;
  std::optional<std::vector<std::string>> products_tested;
  std::optional<std::string> path;  // Of the file that has the symbol.
};

// How a run was timed.
struct ProtocolSpec {
  static constexpr Kind kKind = Kind::kProtocol;

  std::string harness;
  std::optional<std::string> harness_repository;
  std::string timer;
  std::string primary_statistic;
  std::optional<bool> compile_included;
  std::optional<bool> setup_included;
  std::optional<std::string> input_regeneration;
  // These three are given only where the protocol fixes them.
  std::optional<int64_t> warmup_iterations;
  std::optional<int64_t> measured_iterations;
  std::optional<int64_t> samples;
  std::optional<std::string> family;
  std::optional<std::string> notes;
  // Where the harness checks outputs: against what, and how.
  std::optional<std::string> reference;
  std::optional<std::string> comparator;
};

struct Hardware {
  std::string vendor;
  std::string product;
  std::optional<std::string> form_factor;
  std::string architecture;

  // Returns the product and its form factor, which is how the `results` view names hardware.
  std::string Name() const { return form_factor ? product + ' ' + *form_factor : product; }
};

// Takes the name that a driver gives, such as "NVIDIA H100 PCIe". Imports and the runner both use
// it, so that a GPU has one name whoever measured on it.
Hardware IdentifyGpu(std::string_view name);

// The schema has no place for these, so they are among an environment's variables.
inline constexpr const char* kHostVariable = "KERNELDB_HOST";
inline constexpr const char* kThreadsVariable = "KERNELDB_THREADS";

// What all the entrants on one machine share.
struct EnvironmentSpec {
  static constexpr Kind kKind = Kind::kEnvironment;

  Hardware hardware;
  std::optional<int64_t> memory_bytes;
  std::optional<std::string> operating_system;
  std::optional<std::string> kernel;
  std::optional<std::string> driver;
  std::optional<double> power_limit_watts;
  std::map<std::string, std::string> variables;
  // Only imported traces have these. The runner counts them among an implementation's tools.
  std::optional<std::string> cuda_toolkit;
  std::optional<std::string> framework;
  std::optional<std::string> framework_version;
  std::map<std::string, std::string> libraries;

  std::optional<std::string> Variable(const std::string& name) const;
};

enum class Status {
  kPassed,
  kIncorrectShape,
  kIncorrectDtype,
  kIncorrectNumerical,
  kCompileError,
  kRuntimeError,
  kTimeout,
  kResourceExceeded,
  kInvalidReference,
  kPolicyViolation,
  kSuspectedRewardHack,
  kIncompleteEvidence,
  kRevoked,
};

// Returns the name of each Status, in order: "passed", "incorrect_shape" and so on.
std::span<const std::string_view> StatusNames();
std::string_view StatusName(Status status);
std::optional<Status> ParseStatus(std::string_view name);

// How far a run's outputs were from the reference's.
struct Correctness {
  std::string comparator;
  std::optional<double> maximum_absolute_error;
  std::optional<double> maximum_relative_error;
  std::optional<double> matched_ratio;
};

// The schema keeps times in whole nanoseconds. To rank by an unrounded time, give it as a
// Measurement too, with the metric "latency", the unit "ns" and the primary statistic.
struct Timing {
  std::string primary_statistic;
  std::optional<int64_t> samples;
  std::optional<int64_t> median, mean, p05, p95, minimum, maximum, mad;
  std::optional<std::array<int64_t, 2>> confidence95;
  std::optional<ArtifactReference> raw_samples;  // Ours are a JSON array of nanoseconds.
};

// Rounds halves up, as KernelIndex does.
int64_t RoundNanoseconds(double nanoseconds);

struct Measurement {
  std::string metric;
  std::string unit;
  std::string statistic;
  double value = 0;
  std::optional<int64_t> sample_count;
};

// Marks figures that another harness reported, and keeps them as it did.
struct SourceNative {
  std::string source;
  std::optional<std::string> benchmark;
  std::optional<std::string> external_id;
  std::optional<std::map<std::string, double>> metrics;
};

struct Evidence {
  std::optional<ArtifactReference> logs;
  std::optional<ArtifactReference> raw_samples;
  std::optional<std::string> harness_repository;
  std::optional<std::string> harness_commit;
};

// One observation of one implementation on one workload. Unlike the other specs it has every member
// of the schema, because the store keeps a run as columns and must give back its very digest. For
// the same reason an absent list and an empty one are kept apart.
struct RunSpec {
  Digest implementation;
  Digest workload;
  Digest protocol;
  Digest environment;
  Status status = Status::kPassed;
  std::optional<Correctness> correctness;
  std::optional<Timing> timing;
  std::optional<std::vector<Measurement>> measurements;
  std::optional<SourceNative> source_native;
  std::optional<Evidence> evidence;
  Time observed_at;
  // The time as it was written, where FormatTime would spell it otherwise.
  std::optional<std::string> observed_at_text;
};

// The encoder and the decoder of every spec above, of Metadata and of CorrectnessPolicy. Decoding
// throws an Error if a member has the wrong type; it is for db/bundle to check the rest.
template <class Spec>
std::string CanonicalSpec(const Spec& spec);
template <class Spec>
Spec DecodeSpec(const Json& json);
template <class Spec>
Spec ParseSpec(std::string_view text);

template <class Spec>
Record MakeRecord(const Metadata& metadata, const Spec& spec) {
  Record record{Spec::kKind, CanonicalSpec(metadata), CanonicalSpec(spec)};
  record.digest = RecordDigest(record.kind, record.spec);
  return record;
}

template <class Spec>
Spec SpecOf(const Record& record) {
  return ParseSpec<Spec>(record.spec);
}

inline Digest RunDigest(const RunSpec& spec) {
  return RecordDigest(Kind::kRun, CanonicalSpec(spec));
}

// Makes the record of a project that is known only by its name.
Record MakeProject(std::string_view name);

}  // namespace kerneldb
