#include "query/cli/serving/server.h"

#include <nlohmann/json.hpp>
#include <poll.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <cstring>
#include <deque>
#include <list>

#include "base/json.h"
#include "base/text.h"
#include "engine/build/cache.h"
#include "query/cli/running.h"
#include "query/cli/serving/lane.h"
#include "query/cli/serving/requests.h"

namespace kerneldb::query {
namespace {

class Dispatcher {
 public:
  explicit Dispatcher(const Invocation& invocation)
      : invocation_(invocation), destination_(ReadDestination(invocation)) {
    ReadRequest(invocation, /*is_check=*/false);  // A bad default is refused now, and once.
    engine::BuildCacheLimit();                    // So is a bad limit, for which this throws.
    engine::DivisionRequest wanted = ReadDivision(invocation);
    wanted.wants_spare_cpus = true;
    const engine::Division division = engine::DivideMachine(wanted);
    for (const engine::TimingPlace& place : division.places) stations_.push_back({place});
    if (!division.spare_cpus.empty()) {
      stations_.push_back({{division.places.front().device, division.spare_cpus}, true});
    }
    destination_.coordinator = {folder_.path()};
  }

  ~Dispatcher() {
    for (const Station& station : stations_) {
      if (station.lane && !station.given.empty()) station.lane->Signal(SIGTERM);
    }
  }

  void Run() {
    while (!input_.has_ended() || !queue_.empty() || !unsent_.empty()) {
      AwaitNews();
      ThrowIfInterrupted();
      for (Station& station : stations_) {
        if (station.given.empty()) GiveWork(station);
      }
    }
  }

 private:
  struct Queued {
    enum State { kToBuild, kReady, kGiven };

    Json request;
    State state;
    std::optional<std::string> device;  // If it asks for that of one station.
  };
  using Queue = std::list<Queued>;

  struct Station {
    engine::TimingPlace place;
    bool only_builds = false;
    std::unique_ptr<Lane> lane;
    std::vector<Queue::iterator> given;
    bool is_building = false;
  };

  // Requests are read while replies wait, so a client may write all before it reads any.
  void AwaitNews() {
    constexpr int kTick = 1000;  // Milliseconds. A signal may come just before the wait.
    std::vector<pollfd> events = {
        {input_.has_ended() ? -1 : STDIN_FILENO, POLLIN},
        {STDOUT_FILENO, static_cast<short>(unsent_.empty() ? 0 : POLLOUT)}};
    for (const Station& station : stations_) {
      events.push_back({station.lane ? station.lane->answers().descriptor() : -1, POLLIN});
    }
    if (poll(events.data(), events.size(), kTick) <= 0) return;
    if ((events[1].revents & ~POLLOUT) != 0) throw ClosedPipe();
    if (events[1].revents != 0) WriteSome();
    if (events[0].revents != 0) {
      input_.Fill();
      while (const std::optional<std::string> line = input_.Take()) Enqueue(*line);
    }
    for (size_t i = 0; i < stations_.size(); ++i) {
      if (events[2 + i].revents != 0) Hear(stations_[i]);
    }
  }

  // No more than this is sure not to block.
  void WriteSome() {
    std::string& reply = unsent_.front();
    const ssize_t count =
        write(STDOUT_FILENO, reply.data(), std::min<size_t>(reply.size(), PIPE_BUF));
    if (count < 0 && errno != EINTR && errno != EAGAIN) {
      throw Error("cannot write to standard output: {}", std::strerror(errno));
    }
    if (reply.erase(0, std::max<ssize_t>(count, 0)).empty()) unsent_.pop_front();
  }

  void Enqueue(const std::string& line) try {
    ++lines_read_;
    if (Trim(line).empty()) return;
    Json request = ParseJsonLine(line, fmt::format("line {}", lines_read_));
    if (!request.is_object() || !request.contains("id")) {
      throw Error("line {}: a request is an object with an id", lines_read_);
    }
    std::optional<std::string> device = TextMember(request, "device");
    const auto has_it = [&](const Station& station) { return station.place.device == device; };
    if (std::ranges::none_of(stations_, has_it)) device.reset();
    const Queued::State state = MayNeedCompiler(request) ? Queued::kToBuild : Queued::kReady;
    queue_.push_back({std::move(request), state, device});
  } catch (const Error& error) {
    // Its id is unknown, so the reply says which line it answers.
    std::string reply = ErrorReply(nullptr, "request", error.what());
    unsent_.push_back(reply.insert(reply.size() - 1, fmt::format(R"(, "line": {})", lines_read_)) +
                      '\n');
  }

  // The oldest request that the station can take decides whether it builds or times.
  void GiveWork(Station& station) {
    const bool builds = station.only_builds || !stations_.back().only_builds;
    const auto first = std::ranges::find_if(queue_, [&](const Queued& queued) {
      if (queued.state == Queued::kToBuild) return builds;
      return queued.state == Queued::kReady && !station.only_builds &&
             (!queued.device || queued.device == station.place.device);
    });
    if (first == queue_.end()) return;
    station.is_building = first->state == Queued::kToBuild;
    station.given = {first};
    for (auto next = std::next(first); station.is_building && next != queue_.end() &&
                                       station.given.size() < station.place.cpus.size();
         ++next) {
      if (next->state == Queued::kToBuild) station.given.push_back(next);
    }
    // With nothing to build beside it, it may as well be built in its turn.
    station.is_building &= station.only_builds || station.given.size() > 1 || first->device;

    Json requests;
    for (const Queue::iterator queued : station.given) {
      queued->state = Queued::kGiven;
      requests.push_back(queued->request);
    }
    if (!station.lane) Start(station);
    station.lane->Send(CompactJson(station.is_building ? requests : requests[0]));
  }

  // A lane is sent a request, or a list of them to build, and answers each with one line.
  void Start(Station& station) {
    station.lane = std::make_unique<Lane>(station.place.cpus, [&](int socket) {
      Responder responder(invocation_, station.place, destination_);
      LineReader lines(socket);
      while (const std::optional<std::string> line = lines.Await()) {
        const Json work = ParseStrictJson(*line);
        if (work.is_array()) responder.Build(work);
        SendLine(socket, work.is_array() ? "built" : responder.Reply(work));
      }
    });
  }

  void Hear(Station& station) {
    LineReader& answers = station.lane->answers();
    answers.Fill();
    std::optional<std::string> line = answers.has_ended() ? std::nullopt : answers.Take();
    if (answers.has_ended()) {
      station.lane.reset();
    } else if (!line) {
      return;
    }
    for (const Queue::iterator queued : std::exchange(station.given, {})) {
      queued->state = Queued::kReady;
      if (station.is_building) continue;
      unsent_.push_back((line ? *line : ReplyForLostLane(queued->request)) + '\n');
      queue_.erase(queued);
    }
  }

  std::string ReplyForLostLane(const Json& request) const {
    if (BringsNativeProblem(request, invocation_)) {
      return ErrorReply(request["id"], "problem",
                        "the problem's own code crashed or exited; standard error may say more");
    }
    return ErrorReply(
        request["id"], "machine",
        "the process that was evaluating it was ended, by the candidate or by the system");
  }

  const Invocation& invocation_;
  const TemporaryFolder folder_;
  engine::Destination destination_;
  LineReader input_{STDIN_FILENO};
  int64_t lines_read_ = 0;
  Queue queue_;  // Those that have no reply yet, the oldest first.
  std::deque<std::string> unsent_;
  std::vector<Station> stations_;  // One that only builds comes last.
};

}  // namespace

void Serve(const Invocation& invocation) {
  CatchInterrupts();
  Dispatcher(invocation).Run();
}

}  // namespace kerneldb::query
