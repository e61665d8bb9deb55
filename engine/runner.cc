#include "engine/runner.h"

#include <map>
#include <set>

#include "base/text.h"
#include "db/model/roofline.h"
#include "engine/build/cache.h"
#include "engine/measure/plain_check.h"
#include "engine/measure/records.h"
#include "engine/measure/sitting.h"
#include "engine/plan/against.h"
#include "engine/profile/profile.h"
#include "engine/tensor/npy.h"

namespace kerneldb::engine {
namespace {

// Names what was run, for the list of imports.
std::string DescribeRequest(const Request& request) {
  std::vector<std::string> words = request.operations;
  if (request.problem) words.push_back(request.problem->filename());
  for (const std::vector<Path>& files : {request.kernels, request.modules}) {
    for (const Path& file : files) {
      const bool has_namesake = std::ranges::count(files, file.filename(), &Path::filename) > 1;
      words.push_back(has_namesake ? file.parent_path().filename() / file.filename()
                                   : file.filename());
    }
  }
  if (request.problems) words.push_back(request.campaign_folder.value_or(*request.problems));
  return words.empty() ? "the built-in operations" : ValidUtf8(Join(words, " "));
}

void RememberSources(const Job& job) {
  const Identity& identity = job.implementation->identity();
  RememberSource(identity.files, identity.flags);
  if (const auto files = job.operation->Sources(); !files.empty()) RememberSource(files, "");
}

using Sittings = std::vector<std::vector<const Job*>>;

Sittings SittingsOf(std::span<const Job> jobs) {
  Sittings sittings;
  std::multimap<const Workload*, size_t> by_workload;
  for (const Job& job : jobs) {
    auto [found, end] = by_workload.equal_range(job.workload.get());
    while (found != end && !job.CanShareSittingWith(*sittings[found->second].front())) ++found;
    if (found == end) {
      found = by_workload.emplace(job.workload.get(), sittings.size());
      sittings.emplace_back();
    }
    sittings[found->second].push_back(&job);
  }
  return sittings;
}

Claims ClaimsOf(std::span<const Job> jobs) {
  Claims claims;
  std::set<const Device*> devices;
  for (const Job& job : jobs) {
    if (!devices.insert(job.device.get()).second) continue;
    for (const auto& [part, use] : job.device->Parts()) claims[part] = std::max(claims[part], use);
  }
  return claims;
}

std::optional<Digest> ParentOf(const Request& request, const store::Database& database) try {
  if (!request.parent) return std::nullopt;
  // A whole digest may be of a run in another file, which is to be merged with this one.
  if (const auto digest = Digest::Parse(*request.parent)) return digest;
  return store::FindRun(database, *request.parent).digest();
} catch (const Error& error) {
  throw Error("--parent: {}", error.what());
}

// All that one call of Execute or Rerun holds. It goes when that call returns.
class Execution {
 public:
  Execution(Resources& resources, const Destination& destination, Observer& observer)
      : resources_(resources), destination_(destination), observer_(observer) {}

  Response CarryOut(const Request& request, bool has_dispensable_baselines) {
    Validate(request);
    takes_profiles_ = request.profile;
    return request.check ? Check(request) : Measure(request, has_dispensable_baselines);
  }

  Response MeasureAgain(const RerunRequest& request) {
    const auto upgrade =
        request.dry_run ? store::Upgrade::kInTemporaryCopy : store::Upgrade::kInPlace;
    const std::vector<PlannedRerun> reruns =
        PlanReruns(request, destination_.Open(store::Access::kRead, upgrade), planner_);
    for (const PlannedRerun& rerun : reruns) response_.outlooks.push_back(rerun.outlook);
    if (request.dry_run) return std::move(response_);
    observer_.Considered(response_.outlooks);

    for (const PlannedRerun& rerun : reruns) {
      const RerunOutlook& outlook = rerun.outlook;
      if (outlook.obstacle) continue;
      plan_.push_back(
          {rerun.job, {.host = outlook.host, .campaign = rerun.campaign}, outlook.trial, rerun});
    }
    if (plan_.empty() && !request.stale) throw Error("nothing could be rerun");
    Recorder recorder = RecorderFor({"rerun", request.stale ? "--stale" : Join(request.runs, " ")});
    return CarryOutPlan(recorder);
  }

 private:
  // What became of one job of the plan.
  struct Outcome {
    JobResult result;
    std::optional<Digest> run;  // There is none if the implementation declined the workload.
  };

  std::vector<Job> Plan(const Request& request) {
    std::vector<Job> jobs = planner_.Plan(request);
    for (const Job& job : jobs) workload_numbers_.try_emplace(job.workload.get(), job.position);
    return jobs;
  }

  // These give the same names in every process that plans the same request.
  std::string NameOfSitting(const Job& job) {
    return fmt::format("{} {}", workload_numbers_[job.workload.get()], job.device->kind());
  }

  std::string NameOfWork(const Job& job) {
    const Identity& identity = job.implementation->identity();
    return fmt::format("{} {} {} {}", NameOfSitting(job), identity.project, identity.entrant,
                       static_cast<int>(job.role));
  }

  Response Check(const Request& request) {
    jobs_ = Plan(request);
    std::optional<OutputFile> output;
    if (request.output && jobs_.empty()) {
      Warn("--output was not written, because this shard has nothing to check");
    } else if (request.output) {
      if (jobs_.front().workload != jobs_.back().workload) {
        throw UsageError("--output holds one result; choose one operation and one size");
      }
      output.emplace(*request.output);
    }
    UntilInterrupted([&] {
      for (const Job& job : jobs_) {
        ThrowIfInterrupted();
        if (!destination_.coordinator.Claim(NameOfWork(job))) continue;
        BuildAhead(job, job);
        const auto [evaluation, has_output] = CheckOne(job);
        response_.results.push_back(ResultOf(job, evaluation));
        if (output && &job == &jobs_.back()) WriteOutput(has_output, *output);
      }
    });
    return std::move(response_);
  }

  // Also returns whether the shared outputs are those of a call of the job's at the real size.
  std::pair<Evaluation, bool> CheckOne(const Job& job) {
    if (job.NeedsPlainProcess()) {
      const Evaluation evaluation = CheckUnderTool(job, tensors_);
      return {evaluation, !evaluation.unsupported};
    }
    Participant participant(job, tensors_, on_activity_);
    participant.CheckOnly();
    return {participant.Evaluate(), participant.has_output()};
  }

  Response Measure(const Request& request, bool has_dispensable_baselines) {
    const std::vector<Job> jobs = Plan(request);
    const Provenance provenance{
        .host = request.host, .campaign = request.CampaignName(), .labels = request.labels};
    Recorder recorder = RecorderFor({"run", DescribeRequest(request)});
    const std::optional<Digest> parent = ParentOf(request, recorder.database());
    for (const Job& job : jobs) {
      PlannedRun planned{job, provenance, request.trial};
      if (job.implementation->identity().main) {
        planned.sample = SampleOf(request, planned, recorder);
        planned.parent = parent;
      }
      const bool has_baseline = request.against && !IsOwnBaseline(request, job);
      if (request.resume && WasDone(planned, recorder, has_baseline)) {
        ++response_.resumed;
      } else {
        plan_.push_back(planned);
      }
    }
    if (request.against) {
      plan_ = AddBaselines(std::move(plan_), request, recorder.database(), planner_);
    }
    for (PlannedRun& planned : plan_) {
      planned.job.is_dispensable = has_dispensable_baselines && planned.job.role != Job::kAsked &&
                                   (!provenance.campaign || WasDone(planned, recorder, false));
    }
    return CarryOutPlan(recorder);
  }

  // A lone module of a campaign is one of its samples, so that the campaign can be scored.
  std::optional<int64_t> SampleOf(const Request& request, const PlannedRun& planned,
                                  const Recorder& recorder) const {
    const bool is_lone = request.campaign && request.modules.size() == 1 && request.kernels.empty();
    if (request.sample || !is_lone) return request.sample;
    const Batch batch = BatchFor(planned);
    const std::string& entrant = planned.job.implementation->identity().entrant;
    // Another process may have taken a number, and not yet recorded its run.
    for (int64_t sample = store::SampleNumberFor(recorder.database(), batch, entrant);; ++sample) {
      const std::string name =
          fmt::format("{} {} {}", batch.operations[0].digest.Hex(), sample, *request.campaign);
      if (request.trial || destination_.coordinator.Reserve(name, entrant)) return sample;
    }
  }

  void Warn(const std::string& warning) {
    observer_.Warn(response_.warnings.emplace_back(warning));
  }

  Recorder RecorderFor(store::Import import) {
    return {destination_, std::move(import), [this](const std::string& cause, const Path& file) {
              observer_.Diverted(cause, response_.side_file.emplace(file));
            }};
  }

  // An interrupt ends the work, and not the call, so that what was finished is still reported.
  void UntilInterrupted(const std::function<void()>& work) try {
    if (std::ranges::adjacent_find(jobs_, {}, &Job::workload) != jobs_.end()) {
      tensors_.ShareAnswers();
    }
    observer_.Starting(jobs_);
    work();
  } catch (const Interrupted& interrupt) {
    response_.interrupted_by = interrupt.signal;
  }

  // If any job up to `last` has yet to be compiled, compiles those from `first` on, and as many
  // later ones as keep the cores busy. Nothing is being timed here meanwhile.
  void BuildAhead(const Job& first, const Job& last) {
    std::vector<Prebuild> builds;
    const size_t width = CompilersAtOnce();
    for (const Job& job : std::span(jobs_).subspan(&first - jobs_.data())) {
      const bool is_needed = &job <= &last;
      if (!is_needed && builds.size() % width == 0) break;
      if (!NeedsCompiler(job.implementation->identity())) continue;
      if (built_.contains(job.implementation.get())) continue;
      if (!destination_.coordinator.Claim("building " + NameOfWork(job)) && !is_needed) continue;
      built_.insert(job.implementation.get());
      builds.push_back({job.implementation, job.device, job.timeout_seconds});
    }
    if (builds.size() < 2 || width < 2) return;
    on_activity_(first, "building");
    BuildAtOnce(builds);
  }

  JobResult ResultOf(const Job& job, const Evaluation& evaluation) {
    const Description& about = job.operation->description();
    const std::string& line = job.workload->line;
    const Correctness errors = evaluation.correctness.value_or(Correctness());
    JobResult result{
        .operation = about.name,
        .sizes = FormatSizes(about, job.workload->sizes) + (line.empty() ? "" : " (" + line + ")"),
        .swept = job.swept,
        .entrant = job.implementation->identity().entrant,
        .position = job.position,
        .unsupported = evaluation.unsupported,
        .status = evaluation.status,
        .message = evaluation.message,
        .log = ValidUtf8(evaluation.log),
        .findings = evaluation.findings,
        .maximum_absolute_error = errors.maximum_absolute_error,
        .maximum_relative_error = errors.maximum_relative_error};
    observer_.Evaluated(job, result);
    for (const std::string& remark : evaluation.remarks) {
      const std::string text = fmt::format("{} {}: {}", about.name, result.entrant, remark);
      if (std::ranges::count(response_.warnings, text) == 0) Warn(text);
    }
    if (const auto& warning = evaluation.warning) {
      result.warning = warning->Text();
      if (remedies_.insert(warning->source.remedy).second) {
        Warn(job.Title() + ": " + *result.warning);
      }
    }
    ++evaluated_;
    return result;
  }

  void WriteOutput(bool has_output, OutputFile& output) {
    const Status status = response_.results.back().status;
    const bool has_values = status == Status::kPassed || status == Status::kIncorrectNumerical;
    if (!has_values || !has_output) {
      return Warn("--output was not written, because the kernel gave no result at this size");
    }
    const TensorBlock& outputs = tensors_.Get().outputs();
    outputs.BringTo(Side::kHost);
    output.Write(EncodeNpy(outputs.tensors.front()));
    output.Commit();
  }

  Response CarryOutPlan(Recorder& recorder) {
    for (const PlannedRun& planned : plan_) jobs_.push_back(planned.job);
    UntilInterrupted([&] {
      const Reservation reservation(
          ClaimsOf(jobs_), [&](const std::string& notice) { observer_.Waiting(notice); },
          [&](const std::string& warning) { Warn(warning); });
      WarnIfClockIsBehind(recorder);
      for (const std::vector<const Job*>& sitting : SittingsOf(jobs_)) {
        ThrowIfInterrupted();
        if (!destination_.coordinator.Claim(NameOfSitting(*sitting.back()))) continue;
        BuildAhead(*sitting.front(), *sitting.back());
        HoldSitting(sitting, tensors_, on_activity_, [&](const Job& job, Evaluation done) {
          if (takes_profiles_ && done.samples && job.role == Job::kAsked) {
            on_activity_(job, "profiling");
            done.findings.profile = TakeProfile(job, tensors_, done);
          }
          Record(&job - jobs_.data(), done, recorder);
        });
      }
    });
    // Each run may change the ranks of those before it, so they are read back only now.
    for (auto& [index, outcome] : outcomes_) {
      if (jobs_[index].role != Job::kAsked) continue;
      JobResult& result = response_.results.emplace_back(std::move(outcome.result));
      if (!outcome.run) continue;
      result.run = recorder.Find(*outcome.run);
      if (const auto& against = result.run->seat->against) {
        result.baseline = recorder.Find(*against);
      }
    }
    return std::move(response_);
  }

  void WarnIfClockIsBehind(const Recorder& recorder) {
    constexpr std::chrono::seconds kUsualSkew(2);  // Between machines that share a file.
    const std::optional<Time> newest = recorder.NewestDate();
    if (!newest || *newest <= Now() + kUsualSkew) return;
    Warn(fmt::format(
        "the clock says {}, which is behind the database's newest run, of {}; check it. New runs "
        "are dated after their entrants' earlier ones, so that they displace them",
        FormatTime(Now()), FormatTime(*newest)));
  }

  static Batch BatchFor(const PlannedRun& planned) {
    Batch batch = StartBatch(planned.job, planned.provenance);
    Run& run = batch.runs.front();
    run.trial = planned.trial;
    run.parent = planned.parent;
    if (planned.sample) run.sample = planned.sample;
    return batch;
  }

  // Whether a GPU's gate can hold an implementation back is known only once it has run.
  static bool WasDone(const PlannedRun& planned, const Recorder& recorder, bool with_baseline) {
    Batch batch = BatchFor(planned);
    if (store::HasEarlierRun(recorder.database(), batch, with_baseline)) return true;
    SetProtocol(planned.job, /*is_gated=*/false, batch);
    return store::HasEarlierRun(recorder.database(), batch, with_baseline);
  }

  // Moves a run to the protocol that counts launches, if it belongs there, and returns whether it
  // did. A failure goes wherever its entrant last ran, so that it displaces that run.
  static bool PlaceWithoutGate(const PlannedRun& planned, const Evaluation& evaluation,
                               const Recorder& recorder, Batch& batch) {
    Batch moved = batch;
    SetProtocol(planned.job, /*is_gated=*/false, moved);
    if (moved.protocols[0].digest == batch.protocols[0].digest) return false;
    const bool belongs = evaluation.status == Status::kPassed
                             ? !evaluation.is_gated
                             : recorder.LatestDateOf(moved) > recorder.LatestDateOf(batch);
    if (belongs) batch = std::move(moved);
    return belongs;
  }

  void Record(size_t index, const Evaluation& evaluation, Recorder& recorder) {
    const PlannedRun& planned = plan_[index];
    Outcome outcome{ResultOf(jobs_[index], evaluation)};
    if (!evaluation.unsupported) {
      Batch batch = BatchFor(planned);
      const bool has_moved = PlaceWithoutGate(planned, evaluation, recorder, batch);
      CompleteBatch(planned.job, evaluation, recorder.PastFor(batch), recorder.DateFor(batch),
                    batch);
      Run& run = batch.runs.front();
      run.seat->is_baseline = planned.job.role != Job::kAsked;
      // A baseline is compiled from a copy, which may lack something. That unranks nobody.
      run.trial |= run.seat->is_baseline && evaluation.status == Status::kCompileError;
      // Nor does a machine that was too hot or too busy to give a sample.
      run.trial |= evaluation.status == Status::kIncompleteEvidence;
      run.seat->against = BaselineRunOf(index);
      // A baseline that gave up the gate for another's sake says nothing of its earlier time.
      const bool attests = planned.rerun && !(has_moved && run.seat->is_baseline);
      if (attests) Attest(*planned.rerun, batch);
      outcome.result.roofline_fraction = RooflineFraction(run.spec);
      outcome.result.rerun_of = run.rerun_of;
      if (attests) outcome.result.attestation = batch.statements.front().type;
      outcome.run = recorder.Add(std::move(batch));
      // Source out of a database is trusted for one command, and not from then on.
      if (!planned.rerun && planned.job.role == Job::kAsked) RememberSources(planned.job);
    }
    // Only now, so that an interrupt cannot leave a result without its run.
    outcomes_[index] = std::move(outcome);
  }

  std::optional<Digest> BaselineRunOf(size_t index) const {
    if (jobs_[index].role != Job::kAsked) return std::nullopt;
    for (size_t i = index; i-- > 0 && jobs_[i].workload == jobs_[index].workload;) {
      const Job::Role role = jobs_[i].role;
      if (role == Job::kBaselineOfAll || (role == Job::kBaselineOfNext && i + 1 == index)) {
        return outcomes_.contains(i) ? outcomes_.at(i).run : std::nullopt;
      }
    }
    return std::nullopt;
  }

  Resources& resources_;
  const Destination& destination_;
  Observer& observer_;
  Response response_;
  Planner planner_{resources_,
                   [this](const std::string& activity) { observer_.Planning(activity); },
                   [this](const std::string& warning) { Warn(warning); }};
  std::vector<PlannedRun> plan_;  // A check has none.
  std::vector<Job> jobs_;
  std::map<size_t, Outcome> outcomes_;                   // By their place in those two.
  std::map<const Workload*, int64_t> workload_numbers_;  // The position of each one's first job.
  bool takes_profiles_ = false;
  size_t evaluated_ = 0;
  std::set<const Runnable*> built_;  // BuildAhead has seen to these.
  std::set<std::string> remedies_;   // Those for noise that the user has been given.
  SharedTensors tensors_;
  const OnActivity on_activity_ = [this](const Job& job, const std::string& activity) {
    observer_.Working(
        std::min(1.0, static_cast<double>(evaluated_) / jobs_.size()),
        fmt::format("{}/{} {}: {}", &job - jobs_.data() + 1, jobs_.size(), job.Title(), activity));
  };
};

}  // namespace

Response Execute(const Request& request, const Destination& destination, Observer&& observer) {
  const double cache_bytes = BuildCacheLimit();
  Resources resources;
  Response response = Execution(resources, destination, observer)
                          .CarryOut(request, /*has_dispensable_baselines=*/false);
  TrimBuildCache(cache_bytes);
  return response;
}

Evaluator::Evaluator() : cache_bytes_(BuildCacheLimit()) {}

Evaluator::~Evaluator() { TrimBuildCache(cache_bytes_); }

Response Evaluator::Execute(const Request& request, const Destination& destination,
                            Observer&& observer) {
  constexpr double kSecondsBetweenTrims = 30;
  if (Seconds() - trimmed_at_ > kSecondsBetweenTrims) {
    TrimBuildCache(cache_bytes_);
    trimmed_at_ = Seconds();
  }
  return Execution(resources_, destination, observer)
      .CarryOut(request, /*has_dispensable_baselines=*/true);
}

void Evaluator::Build(std::span<const Request> requests) {
  const auto ignore = [](const std::string&) {};
  Planner planner(resources_, ignore, ignore);
  std::vector<Prebuild> builds;
  for (const Request& request : requests) {
    try {
      Validate(request);
      Append(builds, planner.PlanBuilds(request));
    } catch (const Error&) {
      continue;
    }
  }
  BuildAtOnce(builds);
}

Response Rerun(const RerunRequest& request, const Destination& destination, Observer&& observer) {
  if (request.stale == !request.runs.empty()) {
    throw UsageError("name the runs to measure again, or give --stale");
  }
  Validate({.timeout_seconds = request.timeout_seconds, .host = request.host});
  Resources resources;
  return Execution(resources, destination, observer).MeasureAgain(request);
}

}  // namespace kerneldb::engine
