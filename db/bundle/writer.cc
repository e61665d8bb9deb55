// Writes stored runs as manifests and bundles.

#include <fmt/core.h>

#include <map>

#include "base/containers.h"
#include "base/escape.h"
#include "base/text.h"
#include "db/bundle/bundle.h"
#include "db/model/canonical_json.h"
#include "db/model/facts.h"
#include "db/store/records.h"

namespace kerneldb::bundle {
namespace {

// What the entries of runs need of a shared record, so that it is parsed once and not for each.
struct LoadedRecord {
  RunNames names;        // Those that this record gives.
  std::string project;   // An implementation's.
  std::string manifest;  // A protocol's or an environment's.
};

std::string ContentMember(const std::string& content) {
  return IsUtf8(content) ? R"("text":)" + CanonicalString(content)
                         : R"("base64":")" + ToBase64(content) + '"';
}

std::string SourceEntry(const Source& source) {
  return fmt::format(R"({{"slug":{},"title":{}{}}})", CanonicalString(source.slug),
                     CanonicalString(source.title),
                     source.license ? R"(,"license":)" + CanonicalString(*source.license) : "");
}

std::string StatementEntry(const Statement& statement) {
  const Payload payload = StatementPayload(statement);
  return fmt::format(R"({{"statement":{}{}}})", payload.body,
                     statement.signature
                         ? R"(,"envelope":)" + CanonicalEnvelope(payload, *statement.signature)
                         : "");
}

class BundleWriter {
 public:
  BundleWriter(const store::Database& database, BundleForm form,
               const std::function<void(std::string_view)>& write)
      : database_(database), form_(form), write_(write) {}

  void Write(const store::Selection& selection, const std::function<void(double)>& progress) {
    const auto add_record = [&](const Record& record) { Add(CanonicalManifest(record)); };
    if (form_ == BundleForm::kLines) write_(fmt::format("{}\n", kFirstBundleLine));
    if (form_ == BundleForm::kDocument) write_(R"({"bundleVersion":1)");
    if (!IsPlain()) {
      Section("sources",
              [&] { selection.ForEachSource([&](const Source& s) { Add(SourceEntry(s)); }); });
    }
    Section("projects", [&] { selection.ForEachProject(add_record); });
    Section("operations", [&] { selection.ForEachOperation(add_record); });
    Section("workloads", [&] { selection.ForEachWorkload(add_record); });
    Section("implementations", [&] {
      selection.ForEachImplementation(std::bind_front(&BundleWriter::AddImplementation, this));
    });
    if (!IsPlain()) {
      Section("artifacts", [&] {
        selection.ForEachArtifact(std::bind_front(&BundleWriter::AddArtifact, this));
      });
    }
    Section("runs", [&] { AddRuns(selection, progress); });
    if (!IsPlain()) {
      Section("statements", [&] {
        selection.ForEachStatement([&](const Statement& s) { Add(StatementEntry(s)); });
      });
    }
    write_(form_ == BundleForm::kLines ? fmt::format("{}\n", kLastBundleLine) : "}\n");
  }

 private:
  bool IsPlain() const { return form_ == BundleForm::kPlain; }

  void Section(std::string_view name, const std::function<void()>& add_entries) {
    const bool opens_document = IsPlain() && section_.empty();
    section_ = name;
    entries_ = 0;
    if (form_ != BundleForm::kLines) {
      write_(fmt::format("{}\"{}\":[", opens_document ? "{" : ",\n", name));
    }
    add_entries();
    if (form_ != BundleForm::kLines) write_(entries_ > 0 ? "\n]" : "]");
  }

  // One entry a line, so that a bundle can be read, searched and compared with the usual tools.
  void Add(const std::string& entry) {
    const std::string printable = PrintableJson(entry);
    write_(form_ == BundleForm::kLines ? fmt::format("{{\"{}\":[{}]}}\n", section_, printable)
                                       : (entries_ > 0 ? ",\n" : "\n") + printable);
    ++entries_;
  }

  void AddImplementation(const Implementation& implementation) {
    std::vector<std::string> files;
    files.reserve(implementation.files.size());
    for (const auto& [path, content] : implementation.files) {
      files.push_back(
          fmt::format(R"({{"path":{},{}}})", CanonicalString(path), ContentMember(content)));
    }
    Add(fmt::format(R"({{"projectSlug":{},"manifest":{}{}}})",
                    CanonicalString(NameOf(implementation.project)),
                    CanonicalManifest(implementation.record),
                    IsPlain() || files.empty() ? "" : R"(,"files":[)" + Join(files, ",") + ']'));
  }

  void AddArtifact(const Digest& digest, const std::string& content) {
    Add(fmt::format(R"({{"digest":"{}",{}}})", digest.Text(), ContentMember(content)));
  }

  void AddRuns(const store::Selection& selection, const std::function<void(double)>& progress) {
    const auto total = static_cast<double>(selection.size());
    selection.ForEachRun([&](const Digest& digest, const Run& run) {
      progress(static_cast<double>(entries_) / total);
      Add(RunEntry(digest, run));
    });
  }

  std::string RunEntry(const Digest& digest, const Run& run) {
    const LoadedRecord& implementation = Known(Kind::kImplementation, run.spec.implementation);
    const LoadedRecord& environment = Known(Kind::kEnvironment, run.spec.environment);
    const RunNames names{Known(Kind::kWorkload, run.spec.workload).names.operation,
                         implementation.names.entrant, implementation.names.implementation,
                         environment.names.environment, environment.names.hardware};
    const Record record{Kind::kRun, RunMetadata(run, names), CanonicalSpec(run.spec)};
    std::string entry =
        fmt::format(R"({{"run":{},"protocol":{},"environment":{})", CanonicalManifest(record),
                    Known(Kind::kProtocol, run.spec.protocol).manifest, environment.manifest);
    if (IsPlain()) return entry + '}';

    entry += fmt::format(R"(,"digest":"{}","notes":{})", digest.Text(), CanonicalNotes(run));
    if (!run.metadata) entry += R"(,"derivedMetadata":true)";
    std::vector<std::string> envelopes;
    envelopes.reserve(run.signatures.size());
    for (const Signature& signature : run.signatures) {
      envelopes.push_back(
          CanonicalEnvelope(RunPayload(run, {names.entrant, implementation.project}), signature));
    }
    return entry + (envelopes.empty() ? "}" : R"(,"envelopes":[)" + Join(envelopes, ",") + "]}");
  }

  const LoadedRecord& Known(Kind kind, const Digest& digest) {
    return known_[kind].Get(digest, [&] { return Load(kind, digest); });
  }

  LoadedRecord Load(Kind kind, const Digest& digest) const {
    LoadedRecord known;
    const Record record = store::LoadRecord(database_, kind, digest);
    if (kind == Kind::kWorkload) {
      known.names.operation =
          TitleOf(LoadRecord(database_, Kind::kOperation, ReadWorkload(record).operation));
    } else if (kind == Kind::kImplementation) {
      known = {{.entrant = TitleOf(record), .implementation = NameOf(record)},
               store::LoadEntrant(database_, digest).project};
    } else {
      known.manifest = CanonicalManifest(record);
    }
    if (kind == Kind::kEnvironment) {
      known.names = {.environment = NameOf(record), .hardware = ReadEnvironment(record).hardware};
    }
    return known;
  }

  const store::Database& database_;
  BundleForm form_;
  const std::function<void(std::string_view)>& write_;
  std::string_view section_;
  int64_t entries_ = 0;  // In that section.
  std::map<Kind, Memo<Digest, LoadedRecord>> known_;
};

}  // namespace

void WriteBundle(const store::Database& database, const store::Selection& selection,
                 BundleForm form, const std::function<void(std::string_view)>& write,
                 const std::function<void(double)>& progress) {
  BundleWriter(database, form, write).Write(selection, progress);
}

}  // namespace kerneldb::bundle
