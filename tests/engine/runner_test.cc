// The runner, used as a library: no command line, and nothing printed.
#include "engine/runner.h"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "base/error.h"
#include "base/machine.h"
#include "base/process.h"
#include "db/store/verify.h"

namespace kerneldb::engine {
namespace {

// The mean over the middle axis, off by OFFSET.
constexpr const char* kMeanKernel = R"(
#include <kerneldb/kernel.h>
#include <stddef.h>

static int32_t run(KerneldbCall* call) {
  const int64_t* shape = call->inputs[0].tensor.shape;
  const float* x = call->inputs[0].tensor.data;
  float* out = call->outputs[0].tensor.data;
  for (int64_t i = 0; i < shape[0] * shape[2]; ++i) {
    const float* column = x + i / shape[2] * shape[1] * shape[2] + i % shape[2];
    double sum = 0;
    for (int64_t row = 0; row < shape[1]; ++row) sum += column[row * shape[2]];
    out[i] = sum / shape[1] + OFFSET;
  }
  return KERNELDB_OK;
}

const KerneldbKernel* kerneldb_kernel(void) {
  static const KerneldbKernel kernel = {KERNELDB_INTERFACE_VERSION, NULL, run, NULL};
  return &kernel;
}
)";

class Library : public testing::Test {
 protected:
  Library() {
    setenv("XDG_CACHE_HOME", (LibraryFolder() / "../../test-cache").c_str(), 1);
    setenv("XDG_STATE_HOME", folder_.path().c_str(), 1);
    setenv("KERNELDB_LOCK_DIR", folder_.path().c_str(), 1);
    request_.operations = {"mean-reduction"};
    request_.sweeps = {{"batch_size", {2}}, {"dim1", {64}}, {"dim2", {40}}};
    request_.kernels = {folder_.path() / "mine.c"};
    request_.defines = {{"OFFSET", {"0"}}};
    request_.protocol.kind = Protocol::kKernelBench;
    ReplaceFile(request_.kernels[0], kMeanKernel);
  }

  const TemporaryFolder folder_;
  const Destination destination_{folder_.path() / "runs.sqlite"};
  Request request_;
};

TEST_F(Library, RunsKernelsAndRecordsThemWithoutPrinting) {
  request_.defines = {{"OFFSET", {"0", "1"}}};
  request_.host = "node7";
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  const Response response = Execute(ParseRequest(ToJson(request_)), destination_);
  EXPECT_EQ(testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr(), "");

  ASSERT_EQ(response.results.size(), 2);
  const JobResult &right = response.results[0], &wrong = response.results[1];
  EXPECT_EQ(right.entrant, "mine[OFFSET=0]");
  EXPECT_EQ(right.status, Status::kPassed);
  EXPECT_EQ(right.run->rank, 1);
  EXPECT_EQ(right.run->samples, kKernelBenchSamples);
  EXPECT_EQ(wrong.status, Status::kIncorrectNumerical);
  EXPECT_EQ(wrong.run->message, wrong.message);

  const store::Database database = destination_.Open(store::Access::kRead);
  const store::Result stored = store::FindRun(database, right.run->run_id);
  EXPECT_EQ(stored.host, "node7");
  const Json json = Json::parse(ToJson(response));
  EXPECT_EQ(json["results"][0]["run"]["value"], stored.value.value());
  EXPECT_EQ(json["results"][1]["status"], "incorrect_numerical");
}

TEST_F(Library, ACheckOpensNoDatabase) {
  request_.check = true;
  const Response response = Execute(request_, destination_);
  ASSERT_EQ(response.results.size(), 1);
  EXPECT_EQ(response.results[0].status, Status::kPassed);
  EXPECT_FALSE(response.results[0].run);
  EXPECT_FALSE(exists(destination_.database));
}

TEST_F(Library, ResumesAndReruns) {
  const std::string run = Execute(request_, destination_).results.at(0).run->run_id;
  request_.resume = true;
  EXPECT_EQ(Execute(request_, destination_).resumed, 1);

  const Response again = Rerun({.runs = {run}}, destination_);
  EXPECT_TRUE(again.outlooks.at(0).on_same_hardware);
  EXPECT_EQ(again.results.at(0).rerun_of->Short(), run);
  EXPECT_EQ(again.results.at(0).run->status, "passed");
}

TEST_F(Library, AsksAboutTheMachineAfreshInEachCall) {
  const Path compiler = folder_.path() / "cc";
  const auto implementation_with = [&](const std::string& version) {
    ReplaceFile(compiler, "#!/bin/sh\necho " + version + "\ncase $* in *mine.c*) exit 1; esac\n");
    permissions(compiler, std::filesystem::perms::owner_all);
    setenv("CC", compiler.c_str(), 1);
    const Response response = Execute(request_, destination_);
    unsetenv("CC");
    return response.results.at(0).run->implementation_digest;
  };
  EXPECT_NE(implementation_with("1.0"), implementation_with("2.0"));
}

// What a call could leave behind in this process, in words.
std::string ProcessLeftovers() {
  struct sigaction on_crash = {};
  sigaction(SIGSEGV, nullptr, &on_crash);
  int is_reaper = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &is_reaper);
  return fmt::format(
      "{} descriptors, {} threads, children: {}, tensors: {}, crash handler {}, reaper {}",
      ListFolder("/proc/self/fd").size(), ListFolder("/proc/self/task").size(),
      waitpid(-1, nullptr, WNOHANG) >= 0,
      ReadSetting("/proc/self/maps").find(kLentMemoryName) != std::string::npos,
      reinterpret_cast<void*>(on_crash.sa_handler), is_reaper);
}

TEST_F(Library, LeavesNothingInTheProcess) {
  const std::string before = ProcessLeftovers();
  Execute(request_, destination_);
  // The reference then has fp32 tensors of its own. The kernel is wrong for them, which is no
  // matter.
  request_.precision.dtype = DType::kBf16;
  request_.sweeps["dim1"] = {32, 64};
  EXPECT_EQ(Execute(request_, destination_).results.size(), 2);
  EXPECT_EQ(ProcessLeftovers(), before);
}

TEST(Request, ReadsBackEveryMember) {
  const std::string text =
      R"({"against":"leader",)"
      R"("cache":"warm","campaign":"c","case":"d","cflags":["-O1","-DA=x y"],"check":true,)"
      R"("constant_weights":true,)"
      R"("define":[{"name":"T","values":["8","16"]},{"name":"U"}],"device":"cuda:1","dtype":"bf16",)"
      R"("host":"h","impl":["cpu-tuned"],"kernel":["a.cc"],"kernel_words":[["b.c","-O2"]],)"
      R"("label":{"pr":"7"},"level":2,"max_memory":0.5,"module":["m.py"],"modules":"samples",)"
      R"("more_threads":[4],"name":"n","op":["lstmcn"],"output":"o.npy","parent":"ab12",)"
      R"("problem":"p.cc","problems":"kb","profile":true,"project":"x",)"
      R"("protocol":"kernelbench","python":"py","resume":true,"rules":"kernelbench","sample":3,)"
      R"("sanitize":true,"set":{"rows":[1,2.5]},"shapes":"s.csv","shard":{"count":8,"number":2},)"
      R"("size":"small","tf32":true,"threads":3,"timeout":9,"trial":true,"trust_source":true,)"
      R"("under":["gdb"]})";
  const Request request = ParseRequest(text);
  EXPECT_EQ(ToJson(request), text);
  EXPECT_FALSE(request.protocol.cold);
  EXPECT_EQ(request.precision.dtype, DType::kBf16);
  EXPECT_EQ(request.size, Request::kSmall);
  EXPECT_EQ(ToJson(ParseRequest("{}")), ToJson(Request()));
}

TEST(Request, SaysWhatIsWrongWithOne) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"thread":2})", "did you mean 'threads'"},
      {R"({"threads":1.5})", "threads must be a whole number"},
      {R"({"threads":1e10})", "threads must be a whole number"},
      {R"({"threads":0})", "--threads is at least 1"},
      {R"({"op":"lstmcn"})", "op must be a list"},
      {R"({"cache":"hot"})", "cache must be one of warm, cold"},
      {R"({"dtype":"int8"})", "--dtype is one of"},
      {R"({"set":{"rows":[]}})", "--set rows has no values"},
      {R"({"shard":{"count":0}})", "--shard takes i/n"},
      {R"({"timeout":-1})", "--timeout takes a number above 0"},
      {R"({"level":1})", "both --problems DIR and --level N"},
      {R"({"output":"o.npy"})", "only for a check"},
      {R"([])", "a request must be an object"},
      {R"({"op":)", "ends too early"}};
  for (const auto& [text, cause] : cases) {
    try {
      Validate(ParseRequest(text));
      ADD_FAILURE() << text;
    } catch (const UsageError& error) {
      EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
    }
  }
}

}  // namespace
}  // namespace kerneldb::engine
