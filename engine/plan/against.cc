#include "engine/plan/against.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/git.h"
#include "base/text.h"
#include "db/model/facts.h"
#include "engine/build/compiler.h"
#include "engine/measure/records.h"
#include "engine/plan/old_files.h"

namespace kerneldb::engine {
namespace {

bool IsOtherRevision(const Identity& a, const Identity& b) {
  return a.project == b.project && a.entrant == b.entrant &&
         (SourceDigest(a.files) != SourceDigest(b.files) || a.flags != b.flags);
}

// Ends the sentence that refuses WHAT.
std::string SuggestionFor(const std::string& what) {
  const bool is_revision =
      AskGit(".", {"rev-parse", "--verify", "--end-of-options", what + "^{commit}"}).has_value();
  if (is_revision) return fmt::format("; did you mean 'git:{}'?", what);
  const std::string suggestion = DidYouMean(what, std::vector<std::string>{"leader"});
  return suggestion.empty() ? "." : suggestion;
}

class BaselinePlanner {
 public:
  BaselinePlanner(const Request& request, const store::Database& database, Planner& planner)
      : request_(request), what_(*request.against), database_(database), planner_(planner) {
    if (what_.starts_with(kGitPrefix)) {
      old_files_ = std::make_shared<OldFiles>(what_.substr(kGitPrefix.size()));
    }
  }

  // `asked` are the runs of one workload.
  void AddWorkload(std::span<PlannedRun> asked) {
    if (!old_files_) {
      for (const PlannedRun& run : asked) {
        if (run.job.CanShareSittingWith(asked.front().job)) continue;
        throw UsageError("--against compares kernels on one device, but {} and {} need two",
                         asked.front().job.implementation->identity().entrant,
                         run.job.implementation->identity().entrant);
      }
      if (IsOwnBaseline(request_, asked.front().job)) {
        asked.front().job.role = Job::kBaselineOfAll;
      } else {
        Add(what_ == "leader" ? Leader(asked.front()) : BuiltInOrRun(asked.front()),
            Job::kBaselineOfAll, asked);
      }
    }
    for (PlannedRun& run : asked) {
      if (old_files_) Add(AtRevision(run.job), Job::kBaselineOfNext, {&run, 1});
      planned_.push_back(std::move(run));
    }
  }

  std::vector<PlannedRun> Finish() {
    const bool has_none = std::ranges::all_of(
        planned_, [](const PlannedRun& run) { return run.job.role == Job::kAsked; });
    // A new kernel is no mistake in a pull request, where git:REV is given by a script.
    if (has_none && !lacks_.empty() && !old_files_) {
      throw Error("--against {}: {}; name a built-in or a run instead", what_, lacks_.front());
    }
    for (const std::string& lack : lacks_) planner_.Warn(lack + ", so it is set against nothing");
    return std::move(planned_);
  }

 private:
  void Add(std::optional<PlannedRun> baseline, Job::Role role, std::span<const PlannedRun> asked) {
    if (!baseline) return;
    const Runnable& runnable = *baseline->job.implementation;
    if (const std::string kind = baseline->job.device->kind();
        runnable.device_kind() != kind && !runnable.identity().is_binary) {
      throw UsageError("--against {}: {} runs on {}, not on {}", what_, runnable.identity().entrant,
                       runnable.device_kind(), kind);
    }
    baseline->job.role = role;
    baseline->provenance.host = request_.host;
    baseline->trial |=
        request_.trial || std::ranges::any_of(asked, [&](const PlannedRun& run) {
          return IsOtherRevision(runnable.identity(), run.job.implementation->identity());
        });
    planned_.push_back(*std::move(baseline));
  }

  // Returns a request that says how implementations are run, but names none.
  Request SettingsOf(const Job& job) const {
    return {.precision = request_.precision,
            .python = request_.python,
            .device = request_.device.value_or(job.device->kind()),
            .threads = request_.threads,
            .protocol = job.protocol};
  }

  static PlannedRun InPlaceOf(Job job, std::shared_ptr<Runnable> implementation) {
    job.implementation = std::move(implementation);
    return {std::move(job)};
  }

  std::optional<PlannedRun> Leader(const PlannedRun& asked) {
    const auto leader = store::LeaderOf(database_, StartBatch(asked.job, asked.provenance));
    if (leader) return Stored(*leader, asked);
    lacks_.push_back(asked.job.WorkloadTitle() +
                     " has no leader at these sizes, under this protocol, on this machine");
    return std::nullopt;
  }

  PlannedRun BuiltInOrRun(const PlannedRun& asked) {
    Request request = SettingsOf(asked.job);
    request.implementations = {what_};
    std::string why_no_built_in;
    try {
      return InPlaceOf(asked.job, planner_.Implementations(*asked.job.operation, request).at(0));
    } catch (const UsageError& error) {
      why_no_built_in = error.what();
    }
    store::Result run;
    try {
      run = store::FindRun(database_, what_);
    } catch (const Error& error) {
      throw UsageError("--against takes leader, git:REV, a built-in or a run{}\n{}\n{}",
                       SuggestionFor(what_), why_no_built_in, error.what());
    }
    return Stored(run, asked);
  }

  // It attests to the stored run only if it repeats it, which at other sizes it does not.
  PlannedRun Stored(const store::Result& original, const PlannedRun& asked) try {
    const Batch batch = StartBatch(asked.job, asked.provenance);
    if (original.operation_digest != batch.operations.front().digest.Text()) {
      throw Error("it is a run of another operation{}",
                  original.operation == TitleOf(batch.operations.front())
                      ? " of the same name, as after an edit to the problem's file"
                      : ", " + original.operation);
    }
    Request request = SettingsOf(asked.job);
    request.trust_source = request_.trust_source;
    const auto rerun = std::make_shared<PlannedRerun>(
        PlanRerunInPlaceOf(asked.job, original, request, database_, planner_));
    // One build serves all the workloads of a sweep.
    rerun->job.implementation =
        stored_.emplace(original.implementation_digest, rerun->job.implementation).first->second;
    PlannedRun planned{.job = rerun->job, .trial = rerun->outlook.trial, .files = rerun};
    const RunSpec& spec = batch.runs.front().spec;
    if (original.workload_digest == spec.workload.Text() &&
        original.protocol_digest == spec.protocol.Text() &&
        original.environment_digest == spec.environment.Text()) {
      planned.provenance.campaign = original.campaign;
      planned.rerun = *rerun;
    }
    return planned;
  } catch (const Error& error) {
    throw Error("--against {}: cannot run {} ({}): {}", what_, original.implementation,
                original.run_id, error.what());
  }

  std::optional<PlannedRun> AtRevision(const Job& job) {
    const Identity& identity = job.implementation->identity();
    if (!identity.main) return std::nullopt;  // It is built in.
    const auto [old, is_new] = old_revisions_.try_emplace(job.implementation.get());
    if (is_new) old->second = OldRevision(job);
    if (!old->second) return std::nullopt;
    PlannedRun planned = InPlaceOf(job, old->second);
    planned.files = old_files_;
    return planned;
  }

  std::shared_ptr<Runnable> OldRevision(const Job& job) {
    const Identity& identity = job.implementation->identity();
    const Path& main = *identity.main;
    const std::string commit = old_files_->CheckOut(main);
    const Path copy = old_files_->PlaceOf(absolute(main).parent_path()) / main.filename();
    if (!exists(copy)) return Lacks(fmt::format("{} is not in {}", main.string(), what_));

    Request request = SettingsOf(job);
    request.name = identity.entrant;
    request.project = identity.project;
    (identity.language == "python" ? request.modules : request.kernels) = {copy};
    const auto plan = [&] {
      if (!identity.flags.empty()) {
        request.compiler_flags = old_files_->Redirect(Compiler::OwnFlags(main, identity.flags));
      }
      return planner_.Implementations(*job.operation, request).at(0);
    };
    std::shared_ptr<Runnable> old = plan();
    if (old_files_->AddUntracked(identity, old->identity())) old = plan();
    if (const std::optional<Path> header = old_files_->NewerFileIn(old->identity())) {
      return Lacks(fmt::format(
          "{} at {} would include today's {} (if its folder has moved, give -I for both places)",
          main.string(), what_, proximate(*header).string()));
    }
    return WithOrigin(old, RecordableCommit(commit), identity.flags, old_files_->Variables());
  }

  std::nullptr_t Lacks(const std::string& reason) {
    if (std::ranges::count(lacks_, reason) == 0) lacks_.push_back(reason);
    return nullptr;
  }

  const Request& request_;
  const std::string& what_;
  const store::Database& database_;
  Planner& planner_;
  std::shared_ptr<OldFiles> old_files_;                                 // Only for git:REV.
  std::map<const Runnable*, std::shared_ptr<Runnable>> old_revisions_;  // Null for a new file.
  std::map<std::string, std::shared_ptr<Runnable>> stored_;             // By digest.
  std::vector<PlannedRun> planned_;
  std::vector<std::string> lacks_;  // Why some have no baseline.
};

}  // namespace

bool IsOwnBaseline(const Request& request, const Job& job) {
  return request.campaign_folder && request.implementations.empty() &&
         !job.implementation->identity().main &&
         TorchModeNamed(request.against.value_or("")) == kTorchModes[0];
}

std::vector<PlannedRun> AddBaselines(std::vector<PlannedRun> asked, const Request& request,
                                     const store::Database& database, Planner& planner) {
  BaselinePlanner baselines(request, database, planner);
  for (auto first = asked.begin(); first != asked.end();) {
    const auto end = std::find_if(first, asked.end(), [&](const PlannedRun& run) {
      return run.job.workload != first->job.workload;
    });
    baselines.AddWorkload({first, end});
    first = end;
  }
  return baselines.Finish();
}

}  // namespace kerneldb::engine
