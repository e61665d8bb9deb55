#include "engine/runner.h"

#include "db/model/codec.h"
#include "engine/measure/records.h"
#include "engine/tensor/npy.h"

namespace kerneldb::store {

void Members(auto& json, Result& result) { ForEachColumn(result, std::ref(json)); }

}  // namespace kerneldb::store

namespace kerneldb::engine {

void Members(auto& json, JobResult& result) {
  json("operation", result.operation);
  json("sizes", result.sizes);
  json("swept", result.swept);
  json("entrant", result.entrant);
  json("unsupported", result.unsupported);
  json.Named("status", result.status, StatusNames());
  json("message", result.message);
  json("log", result.log);
  json("maximum_absolute_error", result.maximum_absolute_error);
  json("maximum_relative_error", result.maximum_relative_error);
  json("warning", result.warning);
  json("roofline_fraction", result.roofline_fraction);
  json("run", result.run);
  json("rerun_of", result.rerun_of);
  json("attestation", result.attestation);
}

void Members(auto& json, RerunOutlook& outlook) {
  json("original", outlook.original);
  json("obstacle", outlook.obstacle);
  json("on_same_hardware", outlook.on_same_hardware);
  json("trial", outlook.trial);
  json("host", outlook.host);
}

void Members(auto& json, Response& response) {
  json("results", response.results);
  json("resumed", response.resumed);
  json("warnings", response.warnings);
  json("side_file", response.side_file);
  json("interrupted_by", response.interrupted_by);
  json.UnlessEmpty("outlooks", response.outlooks);
}

std::string ToJson(const Response& response) { return Encode(response); }

namespace {

// Names what was run, for the list of imports.
std::string DescribeRequest(const Request& request) {
  std::vector<std::string> words = request.operations;
  if (request.problem) words.push_back(request.problem->filename());
  for (const Path& kernel : request.kernels) words.push_back(kernel.filename());
  for (const Path& module : request.modules) words.push_back(module.filename());
  if (request.problems) words.push_back(request.campaign_folder.value_or(*request.problems));
  return words.empty() ? "the built-in operations" : ValidUtf8(Join(words, " "));
}

void RememberSources(const Job& job) {
  const Identity& identity = job.implementation->identity();
  RememberSource(identity.files, identity.flags);
  if (const auto files = job.operation->Sources(); !files.empty()) RememberSource(files, "");
}

// All that one call of Execute or Rerun holds. It goes when that call returns.
class Execution {
 public:
  explicit Execution(Observer& observer) : observer_(observer) {}

  Response Check(const Request& request) {
    const std::vector<Job> jobs = planner_.Plan(request);
    std::optional<OutputFile> output;
    if (request.output && jobs.empty()) {
      Warn("--output was not written, because this shard has nothing to check");
    } else if (request.output) {
      if (jobs.front().workload != jobs.back().workload) {
        throw UsageError("--output holds one result; choose one operation and one size");
      }
      output.emplace(*request.output);
    }
    ForEach(jobs, [&](size_t i) {
      const JobResult& result =
          response_.results.emplace_back(ResultOf(jobs[i], evaluator_.Check(jobs[i])));
      if (output && i + 1 == jobs.size()) WriteOutput(result.status, *output);
    });
    return std::move(response_);
  }

  Response Measure(const Request& request, const Destination& destination) {
    const std::vector<Job> jobs = planner_.Plan(request);
    const Provenance provenance{
        .host = request.host, .campaign = request.CampaignName(), .labels = request.labels};
    Recorder recorder = RecorderFor(destination, {"run", DescribeRequest(request)});
    ForEach(jobs, [&](size_t i) {
      Batch batch = StartBatch(jobs[i], provenance);
      batch.runs.front().trial = request.trial;
      if (request.resume && store::HasEarlierRun(recorder.database(), batch)) {
        ++response_.resumed;
        return;
      }
      const bool is_recorded =
          MeasureAndRecord(jobs[i], recorder, [&](const Evaluation& evaluation) {
            CompleteBatch(jobs[i], evaluation, batch);
            return std::move(batch);
          });
      if (is_recorded) RememberSources(jobs[i]);
    });
    return WithRuns(recorder);
  }

  Response MeasureAgain(const RerunRequest& request, const Destination& destination) {
    const auto upgrade =
        request.dry_run ? store::Upgrade::kInTemporaryCopy : store::Upgrade::kInPlace;
    std::vector<PlannedRerun> reruns =
        PlanReruns(request, destination.Open(store::Access::kRead, upgrade), planner_);
    for (const PlannedRerun& rerun : reruns) response_.outlooks.push_back(rerun.outlook);
    if (request.dry_run) return std::move(response_);
    observer_.Considered(response_.outlooks);

    std::erase_if(reruns, [](const PlannedRerun& rerun) { return rerun.outlook.obstacle; });
    if (reruns.empty() && !request.stale) throw Error("nothing could be rerun");
    std::vector<Job> jobs;
    jobs.reserve(reruns.size());
    for (const PlannedRerun& rerun : reruns) jobs.push_back(rerun.job);

    Recorder recorder =
        RecorderFor(destination, {"rerun", request.stale ? "--stale" : Join(request.runs, " ")});
    ForEach(jobs, [&](size_t i) {
      MeasureAndRecord(jobs[i], recorder, std::bind_front(RerunBatch, std::cref(reruns[i])));
    });
    return WithRuns(recorder);
  }

 private:
  void Warn(const std::string& warning) {
    observer_.Warn(response_.warnings.emplace_back(warning));
  }

  Recorder RecorderFor(const Destination& destination, store::Import import) {
    return {destination, std::move(import), [this](const std::string& cause, const Path& file) {
              observer_.Diverted(cause, response_.side_file.emplace(file));
            }};
  }

  // An interrupt ends the loop, and not the call, so that what was finished is still reported.
  void ForEach(std::span<const Job> jobs, const std::function<void(size_t)>& step) try {
    observer_.Starting(jobs);
    for (size_t done = 0; done < jobs.size(); ++done) {
      ThrowIfInterrupted();
      fraction_ = static_cast<double>(done) / jobs.size();
      title_ = fmt::format("{}/{} {}", done + 1, jobs.size(), jobs[done].Title());
      step(done);
    }
  } catch (const Interrupted& interrupt) {
    response_.interrupted_by = interrupt.signal;
  }

  JobResult ResultOf(const Job& job, const Evaluation& evaluation) {
    const Description& about = job.operation->description();
    const Correctness errors = evaluation.correctness.value_or(Correctness());
    JobResult result{.operation = about.name,
                     .sizes = FormatSizes(about, job.workload->sizes),
                     .swept = job.swept,
                     .entrant = job.implementation->identity().entrant,
                     .unsupported = evaluation.unsupported,
                     .status = evaluation.status,
                     .message = evaluation.message,
                     .log = evaluation.log,
                     .maximum_absolute_error = errors.maximum_absolute_error,
                     .maximum_relative_error = errors.maximum_relative_error,
                     .warning = evaluation.warning};
    observer_.Evaluated(job, result);
    return result;
  }

  void WriteOutput(Status status, OutputFile& output) {
    const bool has_values = status == Status::kPassed || status == Status::kIncorrectNumerical;
    if (!has_values || evaluator_.LatestOutput() == nullptr) {
      return Warn("--output was not written, because the kernel gave no result at this size");
    }
    output.Write(EncodeNpy(*evaluator_.LatestOutput()));
    output.Commit();
  }

  // Returns false if the implementation declined the workload, which leaves nothing to record.
  bool MeasureAndRecord(const Job& job, Recorder& recorder,
                        const std::function<Batch(const Evaluation&)>& to_batch) {
    const Evaluation evaluation = evaluator_.Measure(job);
    JobResult result = ResultOf(job, evaluation);
    if (!evaluation.unsupported) {
      Batch batch = to_batch(evaluation);
      result.roofline_fraction = RooflineFraction(batch.runs.front().spec);
      result.rerun_of = batch.runs.front().rerun_of;
      if (!batch.statements.empty()) result.attestation = batch.statements.front().type;
      recorder.Add(std::move(batch));
    }
    // Only now, so that an interrupt cannot leave a result without its run.
    response_.results.push_back(std::move(result));
    return !evaluation.unsupported;
  }

  // Each run may change the ranks of those before it, so they are read back only at the end.
  Response WithRuns(const Recorder& recorder) {
    std::vector<store::Result> runs = recorder.Results();
    for (auto run = runs.begin(); JobResult & result : response_.results) {
      if (!result.unsupported) result.run = std::move(*run++);
    }
    return std::move(response_);
  }

  Observer& observer_;
  Response response_;
  double fraction_ = 0;
  std::string title_;
  Planner planner_{[this](const std::string& activity) { observer_.Planning(activity); },
                   [this](const std::string& warning) { Warn(warning); }};
  Evaluator evaluator_{[this](const std::string& activity) {
    observer_.Working(fraction_, title_ + ": " + activity);
  }};
};

}  // namespace

Response Execute(const Request& request, const Destination& destination, Observer&& observer) {
  Validate(request);
  Execution execution(observer);
  return request.check ? execution.Check(request) : execution.Measure(request, destination);
}

Response Rerun(const RerunRequest& request, const Destination& destination, Observer&& observer) {
  if (request.stale == !request.runs.empty()) {
    throw UsageError("name the runs to measure again, or give --stale");
  }
  Validate({.timeout_seconds = request.timeout_seconds, .host = request.host});
  return Execution(observer).MeasureAgain(request, destination);
}

}  // namespace kerneldb::engine
