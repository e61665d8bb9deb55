#include "db/import/collisions.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/statistics.h"
#include "base/text.h"
#include "db/model/canonical_json.h"

namespace kerneldb {
namespace {

Digest SeriesOf(const Case& c) {
  const auto& [timer, family, statistic, iterations] = c.protocol;
  std::string key = CanonicalSpec(
      WorkloadSpec{.axes = c.subject.axes.values(), .scalars = c.subject.scalars.values()});
  for (const std::string& part : {c.subject.Title(), c.entrant->name, c.entrant->project,
                                  c.hardware->Name(), timer, family, statistic, c.unit}) {
    AppendString(key, part);
  }
  return Digest::Of(fmt::format("{} {} {}", key, iterations.value_or(0), c.threads.value_or(0)));
}

// A series knows its device only by name. The first of a model keeps that name.
void NameTwinDevices(std::vector<Case>& cases, ImportSink& sink) {
  std::map<std::string, std::set<int64_t>> devices;
  for (const Case& c : cases) devices[c.hardware->Name()].insert(c.device);
  for (Case& c : cases) {
    if (c.device == *devices[c.hardware->Name()].begin()) continue;
    std::optional<std::string>& form = c.hardware->form_factor;
    form = Trim(fmt::format("{} (device {})", Shorten(form.value_or(""), 70), c.device));
    sink.WarnOnce(fmt::format("ran on a second device of one model, which is called \"{}\"",
                              c.hardware->Name()),
                  c.name);
  }
}

// The interval spans those of the repetitions, which say nothing of how they differ.
void PoolMeans(std::span<const Case* const> repetitions, Case& pooled) {
  double sum = 0, weights = 0, low = INFINITY, high = 0;
  for (const Case* each : repetitions) {
    const double weight = each->timing.samples.value_or(1);
    sum += weight * *each->value;
    weights += weight;
    const auto own = each->timing.confidence95;
    low = std::min<double>(low, own ? own->front() : std::floor(*each->value));
    high = std::max<double>(high, own ? own->back() : std::ceil(*each->value));
  }
  pooled.value = sum / weights;
  pooled.timing = {.samples = WholeCount(weights),
                   .mean = WholeTime(pooled.value),
                   .confidence95 = IntervalAbout((low + high) / 2, (high - low) / 2)};
}

// One repetition that failed, or has no figure, stands for them all.
Case Pooled(std::span<const Case* const> repetitions) {
  for (const Case* each : repetitions) {
    if (each->status != Status::kPassed) return *each;
  }
  std::vector<double> values;
  std::map<std::array<std::string, 3>, std::vector<double>> measured;
  for (const Case* each : repetitions) {
    if (!each->value || (each->unit == "ns" && !IsTime(*each->value))) return *each;
    values.push_back(*each->value);
    for (const Measurement& m : each->measurements) {
      measured[{m.metric, m.unit, m.statistic}].push_back(m.value);
    }
  }
  Case pooled = *repetitions.front();
  pooled.protocol.statistic == "mean" ? PoolMeans(repetitions, pooled) : pooled.SetSamples(values);
  pooled.measurements.clear();
  for (const auto& [key, figures] : measured) {
    const bool is_finite = std::ranges::all_of(figures, [](double x) { return std::isfinite(x); });
    pooled.measurements.push_back({key[0], key[1], key[2], is_finite ? Median(figures) : NAN});
  }
  return pooled;
}

// Returns the series of each case that is left.
std::vector<Digest> PoolRepetitions(std::vector<Case>& cases, ImportSink& sink) {
  std::vector<Digest> series;
  std::map<std::tuple<Digest, Time, std::string>, std::vector<const Case*>> groups;
  std::vector<const std::vector<const Case*>*> in_order;
  for (const Case& c : cases) {
    const Digest own = SeriesOf(c);
    std::vector<const Case*>& group = groups[{own, *c.date, c.entry}];
    group.push_back(&c);
    if (group.size() > 1) continue;
    in_order.push_back(&group);
    series.push_back(own);
  }
  // No group has a case that comes before its own place, so none is overwritten too soon.
  for (size_t i = 0; i < in_order.size() && in_order.size() < cases.size(); ++i) {
    const std::vector<const Case*>& group = *in_order[i];
    cases[i] = group.size() == 1 ? *group.front() : Pooled(group);
    if (group.size() == 1) continue;
    sink.WarnOnce("is in the file several times; those are taken as repetitions of one run",
                  cases[i].name);
  }
  cases.resize(in_order.size());
  return series;
}

}  // namespace

void ResolveCollisions(std::vector<Case>& cases, ImportSink& sink) {
  NameTwinDevices(cases, sink);
  const std::vector<Digest> series = PoolRepetitions(cases, sink);
  std::vector<size_t> order(cases.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) {
    return std::pair(cases[i].name.size(), std::string_view(cases[i].name));
  });

  std::map<Digest, const Case*> holders;
  std::vector<std::pair<Case*, const Case*>> displaced;
  for (const size_t i : order) {
    const auto [holder, is_first] = holders.try_emplace(series[i], &cases[i]);
    if (is_first) continue;
    if (holder->second->entry != cases[i].entry) {
      displaced.emplace_back(&cases[i], holder->second);
    } else {
      sink.WarnOnce("is in the file under several dates, of which the newest stands",
                    cases[i].name);
    }
  }
  std::map<Digest, int> numbers_tried;
  for (const auto& [c, holder] : displaced) {
    NamedWorkload& subject = c->subject;
    if (c->name != holder->name) {
      std::tie(subject.operation, subject.variant) = std::pair(c->name, "");
    }
    const std::string variant = subject.variant;
    for (int& tried = numbers_tried[SeriesOf(*c)]; !holders.emplace(SeriesOf(*c), c).second;) {
      subject.variant = fmt::format("{} #{}", variant, 2 + tried++);
    }
    sink.WarnOnce(
        "would share a series with another benchmark, so it is kept as an operation of its own; "
        "give each a name and arguments of its own",
        fmt::format("{} (as '{}')", c->name, subject.Title()));
  }
}

}  // namespace kerneldb
