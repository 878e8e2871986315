// Time is cut into chunks. For each, queries fill a grid of containers by steps, which is then
// handed on. Filling is idempotent, so a query may be repeated or split at any point.
#include "usage/usage_loader.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <limits>
#include <memory>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/duration.h"
#include "usage/counter_steps.h"
#include "usage/kill_counter.h"
#include "usage/promql.h"
#include "usage/series_scan.h"
#include "usage/signals.h"

namespace vpa::usage {
namespace {

constexpr int64_t kGridCells = 400'000;
constexpr int64_t kFewestStepsInChunk = 4;
constexpr int64_t kMostStepsInChunk = 10'000;  // Prometheus refuses over 11,000
// `rate` takes a gap at either end of its range for idle time, and cAdvisor's uneven timestamps
// leave many. In a step shorter than this they are much of the range, so raw samples are read. In a
// longer one, those would be many times the data.
constexpr absl::Duration kShortestRateStep = absl::Minutes(5);
constexpr absl::Duration kLongestRawChunk = absl::Hours(24);  // bounds a series in a reply
constexpr size_t kPointsInOneTurn = 5000;
constexpr size_t kParallelQueries = 3;

enum Measure : uint8_t {
  kMeanCpu,
  kRawCpu,
  kLatestCpu,
  kPeakMemory,
  // The signals, without which the load goes on.
  kThrottled,
  kCache,
  kRss,
  // Those from kube-state-metrics.
  kCpuRequest,
  kMemoryRequest,
  kCpuLimit,
  kMemoryLimit,
  kRestarts,
  kOomKilled,
  kMeasures
};
static_assert(kMeasures <= RefusedSignals().size());

struct Task {
  Measure measure;
  std::vector<size_t> pods;
  int64_t first;  // steps, both included
  int64_t last;

  int64_t steps() const { return last - first + 1; }
  int64_t size() const { return steps() * std::ssize(pods); }
};

// The three ways to measure CPU fill one grid.
constexpr Measure GridOf(Measure measure) { return measure <= kLatestCpu ? kMeanCpu : measure; }

// Such a measure is held in billionths.
constexpr bool IsFractional(Measure measure) {
  return measure <= kLatestCpu || measure == kThrottled || measure == kCpuRequest ||
         measure == kCpuLimit;
}

class Loader : public net::Operation {
 public:
  Loader(PrometheusClient& client, const PrometheusOptions& options, const Survey& survey,
         UsageRequest request, absl::AnyInvocable<void(absl::Status)> done)
      : client_(client),
        options_(options),
        survey_(survey),
        request_(std::move(request)),
        done_(std::move(done)),
        step_ms_(absl::ToInt64Milliseconds(options.resolution)),
        steps_(std::max<int64_t>(1, options.length / options.resolution)),
        first_ms_(absl::ToUnixSeconds(request_.end) * 1000 - (steps_ - 1) * step_ms_),
        raw_cpu_(options.resolution < kShortestRateStep) {
    for (size_t pod = 0; pod < request_.pods.size(); ++pod) {
      const std::string_view name = request_.pods[pod];
      for (const std::string& container : survey.catalog.pods.find(name)->second.containers) {
        rows_[{name, container}] = containers_.size();
        containers_.push_back({pod, container});
      }
    }
    kills_.resize(containers_.size());
    timer_ = client_.loop().After(absl::ZeroDuration(), [this] { StartChunk(); });
  }

 private:
  void OnCancel() override {
    timer_ = {};
    queries_ = {};
  }

  void End(const absl::Status& status) {
    OnCancel();
    Finish(done_, status);
  }

  size_t IndexOf(size_t row, int64_t step) const { return row * width_ + (step - origin_); }
  int64_t At(Measure measure, size_t row, int64_t step) const {
    const std::vector<int64_t>& grid = grids_[GridOf(measure)];
    return grid.empty() ? kMissing : grid[IndexOf(row, step)];
  }

  void StartChunk() {
    if (next_ == steps_ || containers_.empty()) return End(absl::OkStatus());
    const int64_t most = std::clamp<int64_t>(
        (raw_cpu_ ? kLongestRawChunk : kLongestRange) / options_.resolution, 1, kMostStepsInChunk);
    const int64_t length =
        std::min(most, std::max(kGridCells / std::ssize(containers_), kFewestStepsInChunk));
    chunk_end_ = std::min(steps_, next_ + length);
    // One more step on each side shows where a series starts or stops.
    origin_ = next_ - 1;
    width_ = chunk_end_ + 1 - origin_;
    for (std::vector<int64_t>& grid : grids_) grid.clear();
    refined_ = raw_cpu_;

    Task all = {raw_cpu_ ? kRawCpu : kMeanCpu, {}, origin_, std::min(chunk_end_, steps_ - 1)};
    for (size_t pod = 0; pod < request_.pods.size(); ++pod) all.pods.push_back(pod);
    Plan(all);
    all.measure = kPeakMemory;
    Plan(all);
    if (request_.with_signals) PlanSignals(std::move(all));
    Dispatch();
  }

  void PlanSignals(Task task) {
    for (int measure = kThrottled; measure < kMeasures; ++measure) {
      task.measure = static_cast<Measure>(measure);
      if (measure == kRestarts) {
        std::erase_if(task.pods, [&](size_t pod) {
          return !survey_.catalog.pods.find(request_.pods[pod])->second.killed;
        });
      }
      if (!ShapeOf(task.measure).matchers.empty() && !request_.refused->test(measure)) Plan(task);
    }
  }

  void Plan(const Task& task) {
    for (auto from = task.pods.begin(); from != task.pods.end();) {
      const auto to = from + std::min<int64_t>(kMostPodsInQuery, task.pods.end() - from);
      tasks_.push_back({task.measure, {from, to}, task.first, task.last});
      from = to;
    }
  }

  // A rate needs two scrapes within its step, and is too low in a step that the container did not
  // run through, as a short job never does. There the last two scrapes are asked for as well.
  bool NeedsLatestCpu(size_t row, int64_t step) {
    const auto ran = [&](int64_t at) { return At(kPeakMemory, row, at) != kMissing; };
    return ran(step) && (At(kMeanCpu, row, step) == kMissing || !ran(step - 1) ||
                         (step + 1 < steps_ && !ran(step + 1)));
  }

  void PlanLatestCpu() {
    Task task = {kLatestCpu, {}, chunk_end_, next_};
    wants_latest_.assign(containers_.size() * width_, false);
    for (size_t row = 0; row < containers_.size(); ++row) {
      for (int64_t step = next_; step < chunk_end_; ++step) {
        if (!NeedsLatestCpu(row, step)) continue;
        wants_latest_[IndexOf(row, step)] = true;
        const size_t pod = containers_[row].pod;
        if (task.pods.empty() || task.pods.back() != pod) task.pods.push_back(pod);
        task.first = std::min(task.first, step);
        task.last = std::max(task.last, step);
      }
    }
    Plan(task);
  }

  // Servers limit points, series or both, so the cuts alternate.
  void Split(Task task) {
    Task rest = task;
    if (task.pods.size() == 1 || task.steps() > 4 * std::ssize(task.pods)) {
      rest.first = task.first + task.steps() / 2;
      task.last = rest.first - 1;
    } else {
      task.pods.resize(task.pods.size() / 2);
      rest.pods.erase(rest.pods.begin(), rest.pods.begin() + std::ssize(task.pods));
    }
    tasks_.push_front(std::move(rest));
    tasks_.push_front(std::move(task));
  }

  Task TakeTask() {
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  void Dispatch() {
    if (tasks_.empty() && running_ == 0 && !std::exchange(refined_, true)) PlanLatestCpu();
    if (tasks_.empty() && running_ == 0) return Deliver();
    for (net::Pending& query : queries_) {
      if (query.active() || tasks_.empty()) continue;
      while (tasks_.front().size() >= refused_size_) Split(TakeTask());
      const Task task = TakeTask();
      ++running_;
      query = client_.Run(
          QueryFor(task),
          [this, measure = task.measure, first = task.first](const Series& series) {
            Fill(measure, first, series);
          },
          [this, task](const absl::StatusOr<Reply>& reply) { EndTask(task, reply.status()); });
    }
  }

  void EndTask(const Task& task, const absl::Status& status) {
    --running_;
    if (absl::IsResourceExhausted(status) && task.size() > 1) {
      refused_size_ = std::min(refused_size_, task.size());
      Split(task);
    } else if (!status.ok() && task.measure == kRawCpu && !absl::IsUnavailable(status)) {
      return GiveUpRawCpu();
    } else if (!status.ok() && task.measure >= kThrottled && !IsRequest(task.measure) &&
               !absl::IsUnavailable(status)) {
      GiveUp(task.measure, status);
    } else if (!status.ok()) {
      return End(status);
    } else if (++successes_ % 32 == 0 && refused_size_ < kGridCells * 4) {
      refused_size_ *= 2;  // what was refused may have been one dense stretch
    }
    Dispatch();
  }

  void GiveUp(Measure signal, const absl::Status& status) {
    if (request_.refused->test(signal)) return;
    request_.refused->set(signal);
    std::erase_if(tasks_, [&](const Task& task) { return task.measure == signal; });
    client_.Warn(absl::StrCat(status.message(), "; going on without it"));
  }

  // A proxy may allow only range queries.
  void GiveUpRawCpu() {
    client_.Warn(
        "Prometheus refuses /api/v1/query for raw samples, so CPU may read low at a "
        "--history-resolution under 5m");
    OnCancel();
    tasks_.clear();
    running_ = 0;
    refused_size_ = std::numeric_limits<int64_t>::max();
    raw_cpu_ = false;
    StartChunk();
  }

  absl::Time EndOf(int64_t step) const { return absl::FromUnixMillis(first_ms_ + step * step_ms_); }

  static bool IsRequest(Measure measure) {
    return measure == kCpuRequest || measure == kMemoryRequest;
  }
  const SeriesShape& ShapeOf(Measure measure) const {
    return measure >= kCpuRequest ? survey_.objects : survey_.usage;
  }

  Query QueryFor(const Task& task) const {
    const SeriesShape& shape = ShapeOf(task.measure);
    std::string matchers = shape.matchers;
    if (task.pods.size() < survey_.catalog.pods.size()) {
      std::vector<std::string_view> names;
      names.reserve(task.pods.size());
      for (const size_t pod : task.pods) names.push_back(request_.pods[pod]);
      absl::StrAppend(&matchers, ",", promql::IsAnyOf(shape.pod_label, names));
    }
    const auto over = [&](std::string_view function, std::string_view metric, absl::Duration span) {
      return absl::StrCat(function, "(", metric, "{", matchers, "}[",
                          FormatPrometheusDuration(span), "])");
    };
    const PrometheusSchema& schema = options_.schema;
    const absl::Duration step = options_.resolution;
    std::string values;
    switch (task.measure) {
      case kMeanCpu:
        values = over("rate", schema.cpu_metric, step);
        break;
      case kRawCpu: {
        const absl::Duration span = task.steps() * step + absl::Milliseconds(kLongestScrapeGapMs);
        values = absl::StrCat(schema.cpu_metric, "{", matchers, "}[",
                              FormatPrometheusDuration(span), "]");
        return Query{"query", {{"query", values}}}.At(EndOf(task.last));
      }
      case kPeakMemory:
        values = over("max_over_time", schema.memory_metric, step);
        break;
      case kLatestCpu:
        values =
            absl::StrCat(over("irate", schema.cpu_metric, step + std::max(step, absl::Minutes(30))),
                         " and ", over("count_over_time", schema.cpu_metric, step));
        break;
      case kThrottled: {
        const absl::Duration span = std::max(step, kShortestRateStep);
        values = absl::StrCat(over("rate", kThrottledMetric, span), " / ",
                              over("rate", kPeriodsMetric, span), " >= 0");
        break;
      }
      case kCache:
        values = absl::StrCat(over("max_over_time", kActiveFileMetric, step), " or ",
                              over("max_over_time", kCacheMetric, step));
        break;
      case kRss:
        values = over("max_over_time", kRssMetric, step);
        break;
      case kRestarts:
        values = over("max_over_time", kRestartsMetric, step);
        break;
      case kOomKilled:
        absl::StrAppend(&matchers, ",", promql::Is("reason", "OOMKilled"));
        values = absl::StrCat(over("max_over_time", kReasonMetrics[0], step), " > 0 or ",
                              over("max_over_time", kReasonMetrics[1], step));
        break;
      default:
        absl::StrAppend(&matchers, ",",
                        promql::Is("resource", IsFractional(task.measure) ? "cpu" : "memory"));
        values =
            over("max_over_time", IsRequest(task.measure) ? kRequestsMetric : kLimitsMetric, step);
    }
    // The maximum, not the sum, since a container may be scraped more than once.
    Query query = {"query_range",
                   {{"query", absl::StrFormat("max by (%s, %s) (%s)", shape.pod_label,
                                              shape.container_label, values)},
                    {"step", absl::StrCat(step_ms_ / 1000)}}};
    return query.Between(EndOf(task.first), EndOf(task.last));
  }

  void Fill(Measure measure, int64_t first_step, const Series& series) {
    const SeriesShape& shape = ShapeOf(measure);
    const auto found =
        rows_.find({series.Label(shape.pod_label), series.Label(shape.container_label)});
    if (found == rows_.end()) return;
    std::vector<int64_t>& grid = grids_[GridOf(measure)];
    grid.resize(containers_.size() * width_, kMissing);
    const int64_t origin_ms = first_ms_ + origin_ * step_ms_;
    const auto put = [&](int64_t time_ms, double value) {
      // A caching front end may move the steps back to multiples of their length.
      const int64_t offset_ms = time_ms - origin_ms + step_ms_ - 1;
      // Microcores, so that the noise of a division never rounds up to another millicore.
      const double reading =
          IsFractional(measure) ? std::round(value * 1e6) * 1e3 : std::ceil(value);
      if (offset_ms < 0 || offset_ms / step_ms_ >= width_ || value < 0 ||
          reading > static_cast<double>(model::kMaxAmount)) {
        return;
      }
      const size_t index = found->second * width_ + offset_ms / step_ms_;
      if (measure == kLatestCpu && !wants_latest_[index]) return;
      grid[index] = std::max(grid[index], static_cast<int64_t>(reading));
    };
    if (measure != kRawCpu) return series.ForEachPoint(put);
    ForEachStepRate(series, origin_ms, step_ms_, [&](int64_t time_ms, double rate) {
      // Earlier steps are in the reply only in part.
      if (time_ms >= first_ms_ + first_step * step_ms_) put(time_ms, rate);
    });
  }

  // Call for each step in turn.
  Point TakePoint(size_t row, int64_t step) {
    const auto at = [&](Measure measure) { return At(measure, row, step); };
    Point point = containers_[row];
    model::Observation& observed = point.observed;
    observed.usage = {at(kMeanCpu), at(kPeakMemory)};
    point.request = {at(kCpuRequest), at(kMemoryRequest)};
    point.limit = {at(kCpuLimit), at(kMemoryLimit)};
    observed.SetThrottled(static_cast<double>(at(kThrottled)) / 1e9);
    if (at(kPeakMemory) >= 0 && at(kCache) >= 0) {
      observed.SetCache(at(kPeakMemory) - WithoutCache(at(kPeakMemory), at(kCache), at(kRss)));
    }
    const int64_t kills = kills_[row].Add(at(kRestarts), at(kOomKilled) > 0, delivered_any_);
    observed.oom_kills = static_cast<uint16_t>(std::min<int64_t>(kills, UINT16_MAX));
    return point;
  }

  void Deliver() {
    std::vector<Point> points;
    for (size_t count = 0; next_ < chunk_end_ && count < kPointsInOneTurn; ++next_) {
      points.clear();
      for (size_t row = 0; row < containers_.size(); ++row) {
        const Point point = TakePoint(row, next_);
        if (point.observed.usage != kNoReading || point.observed.oom_kills > 0)
          points.push_back(point);
      }
      if (points.empty()) continue;
      delivered_any_ = true;
      count += points.size();
      if (const absl::Status status = request_.step(first_ms_ + next_ * step_ms_, points);
          !status.ok()) {
        return End(status);
      }
    }
    request_.progress(static_cast<double>(next_) / static_cast<double>(steps_));
    timer_ = client_.loop().After(absl::ZeroDuration(),
                                  [this] { next_ < chunk_end_ ? Deliver() : StartChunk(); });
  }

  PrometheusClient& client_;
  const PrometheusOptions& options_;
  const Survey& survey_;
  const UsageRequest request_;
  absl::AnyInvocable<void(absl::Status)> done_;
  const int64_t step_ms_;
  const int64_t steps_;
  const int64_t first_ms_;  // the end of step 0
  bool raw_cpu_;

  std::vector<Point> containers_;  // the rows of the grid; only their names are set
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, size_t> rows_;

  int64_t next_ = 0;  // the first step not yet handed on
  int64_t chunk_end_ = 0;
  int64_t origin_ = 0;  // the step of the grid's first column
  int64_t width_ = 0;
  // A value for each container and step. Empty until a series has filled some.
  std::array<std::vector<int64_t>, kMeasures> grids_;
  std::vector<bool> wants_latest_;  // for each cell
  bool refined_ = false;
  std::vector<KillCounter> kills_;  // for each container
  bool delivered_any_ = false;

  std::deque<Task> tasks_;
  int running_ = 0;
  int64_t successes_ = 0;
  int64_t refused_size_ = std::numeric_limits<int64_t>::max();
  std::array<net::Pending, kParallelQueries> queries_;
  net::Pending timer_;
};

}  // namespace

net::Pending LoadUsage(PrometheusClient& client, const PrometheusOptions& options,
                       const Survey& survey, UsageRequest request,
                       absl::AnyInvocable<void(absl::Status)> done) {
  return net::Pending(
      std::make_shared<Loader>(client, options, survey, std::move(request), std::move(done)));
}

}  // namespace vpa::usage
