#include "backtest/backtest.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <condition_variable>
#include <limits>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "backtest/limits.h"
#include "backtest/replay.h"
#include "backtest/updater.h"
#include "usage/csv.h"

namespace vpa::backtest {
namespace {

using model::kResources;
using model::Resource;
using usage::ContainerTrace;
using usage::Reading;
using usage::Sample;
using usage::WorkloadTrace;

constexpr int64_t kDayMs = 86'400'000;
constexpr std::string_view kAdviceHeader =
    "timestamp,namespace,workload,container,cpu_target,cpu_lower,cpu_upper,"
    "memory_target,memory_lower,memory_upper\n";

Timeline EmptyTimeline(const ContainerTrace& container, int points, size_t contenders) {
  if (points <= 0) return {};
  const std::vector<Sample>& samples = container.samples;
  const int64_t span_ms = samples.back().time_ms - samples.front().time_ms;
  // No finer than the samples usually come, which would leave every other slice empty.
  std::vector<int64_t> gaps = {1};
  for (size_t i = 1; i < samples.size(); ++i) {
    if (const int64_t gap = samples[i].time_ms - samples[i - 1].time_ms; gap > 0) {
      gaps.push_back(gap);
    }
  }
  const auto median = gaps.begin() + std::ssize(gaps) / 2;
  std::ranges::nth_element(gaps, median);
  const int64_t step_ms = std::max(*median, span_ms / points + 1);
  const std::vector<float> none(span_ms / step_ms + 1, std::numeric_limits<float>::quiet_NaN());
  const Series series = {none, none};
  return {samples.front().time_ms, step_ms, series, std::vector<Series>(contenders, series)};
}

void Plot(const Timeline& timeline, int64_t time_ms, const Reading& reading, Series& series) {
  for (const Resource resource : kResources) {
    if (reading[resource] == usage::kMissing) continue;
    // A simulated sample may lie up to a step outside the recorded ones.
    const int64_t slice = (time_ms - timeline.start_ms) / timeline.step_ms;
    float& point =
        series[resource][std::clamp<int64_t>(slice, 0, std::ssize(series[resource]) - 1)];
    point = std::fmax(point, static_cast<float>(usage::InUnits(resource, reading[resource])));
  }
}

void AppendAdvice(int64_t time_ms, std::string_view names, const Values& advice, std::string& csv) {
  usage::AppendDecimal(time_ms, 1000, csv);
  csv += names;
  for (const Resource resource : kResources) {
    for (const model::Usage* value : {&advice.target, &advice.lower, &advice.upper}) {
      csv += ',';
      if ((*value)[resource] == usage::kMissing) continue;
      usage::AppendDecimal((*value)[resource], resource == model::kCpu ? 1000 : 1, csv);
    }
  }
  csv += '\n';
}

// The backtest of one workload.
class WorkloadBacktest {
 public:
  WorkloadBacktest(const WorkloadTrace& trace, const Options& options)
      : trace_(trace), options_(options) {
    const size_t contenders = 1 + options.policies.size();
    result_ = {.ns = trace.ns, .name = trace.name};
    for (const ContainerTrace& container : trace.containers) {
      result_.containers.push_back({container.name, std::vector<Score>(contenders),
                                    EmptyTimeline(container, options.timeline_points, contenders)});
      ContainerState& state = containers_.emplace_back();
      state.scored_from_ms =
          container.samples.front().time_ms + absl::ToInt64Milliseconds(options.warm_up);
      scored_from_ms_ = std::min(scored_from_ms_, state.scored_from_ms);
      if (!options.emit) continue;
      for (const std::string* name : {&trace.ns, &trace.name, &container.name}) {
        usage::AppendCell(*name, state.names += ',');
      }
    }
  }

  WorkloadResult Run(std::string& csv) && {
    if (trace_.hpa) {
      RunScaled(options_.emit ? &csv : nullptr);
      return std::move(result_);
    }
    for (size_t i = 0; i < options_.policies.size(); ++i) {
      RunPolicy(i, i == 0 && options_.emit ? &csv : nullptr);
    }
    for (size_t i = 0; i < containers_.size(); ++i) {
      result_.containers[i].scores[0] = containers_[i].today.Finish(ScoredHours());
    }
    return std::move(result_);
  }

 private:
  // One container, whatever the policy.
  struct ContainerState {
    int64_t scored_from_ms = 0;
    std::string names;  // as cells of CSV
    Scorer today;
    absl::flat_hash_map<uint32_t, Reading> request_of_pod;
    Reading newest_request = usage::kNoReading;
  };
  // The workload under one policy.
  struct PolicyRun {
    engine::Settings settings;
    // By container.
    std::vector<Values> advice;
    std::vector<Scorer> scorers;
    struct Pod {
      std::optional<SimulatedPod> pod;
      int64_t updated_ms = -1;
      int64_t resized_ms = -1;
    };
    std::vector<Pod> pods;
    // Of the sample that is being played.
    model::Usage request;
    Limited limited;
  };

  double ScoredHours() const {
    return std::max(static_cast<double>(scored_to_ms_ - scored_from_ms_) / 3.6e6, 1.0 / 60);
  }

  void RunPolicy(size_t index, std::string* csv) {
    PolicyRun run = {options_.settings(trace_), std::vector<Values>(containers_.size()),
                     std::vector<Scorer>(containers_.size()),
                     std::vector<PolicyRun::Pod>(trace_.pods.size())};
    run.settings.policy.kind = options_.policies[index];
    engine::Workload workload(options_.engine);
    workload.Configure(WithSidecars(trace_, run.settings));
    Replay replay(trace_, workload);
    // Each sample meets the advice from before its own timestamp.
    const auto size = [&](Played& played) { Size(played, run); };
    const auto score = [&](const Played& played) {
      scored_to_ms_ = std::max<int64_t>(scored_to_ms_, played.sample.time_ms + played.covers_ms);
      if (index == 0) ScoreToday(played);
      ScorePolicy(played, 1 + index, run);
    };
    while (replay.Step(size, score)) {
      const std::optional<engine::Advice> latest = workload.UpdateAdvice();
      if (latest) TakeAdvice(replay.time_ms(), *latest, run.advice, csv);
    }
    for (size_t i = 0; i < containers_.size(); ++i) {
      result_.containers[i].scores[1 + index] = run.scorers[i].Finish(ScoredHours());
    }
  }

  void TakeAdvice(int64_t time_ms, const engine::Advice& latest, std::vector<Values>& values,
                  std::string* csv) const {
    size_t i = 0;
    for (const engine::ContainerAdvice& container : latest.containers) {
      while (trace_.containers[i].name != container.name) ++i;
      const Values advice = Values::Of(container);
      if (csv != nullptr && advice != values[i])
        AppendAdvice(time_ms, containers_[i].names, advice, *csv);
      values[i] = advice;
    }
  }

  // Every contender's pods are simulated, today's too, so that they meet the same HPA.
  void RunScaled(std::string* csv) {
    const ScaledTrace scaled(trace_);
    result_.hpa = trace_.hpa;
    for (size_t contender = 0; contender <= options_.policies.size(); ++contender) {
      engine::Workload workload(options_.engine);
      engine::Settings settings = WithSidecars(trace_, options_.settings(trace_));
      if (contender > 0) settings.policy.kind = options_.policies[contender - 1];
      workload.Configure(std::move(settings));
      if (options_.with_hpas) workload.SetScaling({trace_.hpa});
      std::vector<Scorer> scorers(containers_.size());
      std::vector<Values> advice(containers_.size());
      result_.replicas.push_back(
          scaled.Play(contender > 0 ? &workload : nullptr, scored_from_ms_,
                      {[&](const ScaledSample& sample) {
                         ScoreScaled(sample, contender, scorers[sample.container]);
                       },
                       [&](int64_t time_ms, const engine::Advice& latest) {
                         TakeAdvice(time_ms, latest, advice, contender == 1 ? csv : nullptr);
                       }}));
      for (size_t i = 0; i < containers_.size(); ++i)
        result_.containers[i].scores[contender] = scorers[i].Finish(ScoredHours());
    }
  }

  void ScoreScaled(const ScaledSample& sample, size_t contender, Scorer& scorer) {
    const int64_t scored_from_ms = containers_[sample.container].scored_from_ms;
    const Reading request = sample.size.request == model::Usage()
                                ? usage::kNoReading
                                : model::ToReading(sample.size.request);
    if (Timeline& timeline = result_.containers[sample.container].timeline; timeline.step_ms > 0) {
      if (contender == 0) Plot(timeline, sample.time_ms, sample.demand, timeline.usage);
      Plot(timeline, sample.time_ms, request, timeline.requests[contender]);
    }
    scored_to_ms_ = std::max(scored_to_ms_, sample.time_ms + sample.covers_ms);
    if (sample.time_ms < scored_from_ms) return;
    if (sample.resized) scorer.CountPodResize();
    scorer.Add((sample.time_ms - scored_from_ms) / kDayMs, sample.covers_ms, sample.demand,
               request);
    scorer.AddLimited(sample.limited, sample.size.limit[model::kMemory] > 0);
  }

  // Closes the loop, once the warm-up is over: the sample gets the size that the advice has led to.
  void Size(Played& played, PolicyRun& run) const {
    const int64_t time_ms = played.sample.time_ms;
    if (time_ms < scored_from_ms_) return;
    auto& [pod, updated_ms, resized_ms] = run.pods[played.origin.pod];
    if (!pod) pod.emplace(run.advice, time_ms);
    if (std::exchange(updated_ms, time_ms) != time_ms &&
        pod->Follow(run.advice, time_ms, run.settings.InPlace())) {
      resized_ms = time_ms;
    }
    run.request = pod->RequestOf(played.container, model::ToUsage(played.origin.request));
    const model::Size recorded = played.size;
    played.size = Admit(recorded, run.request,
                        run.settings.For(trace_.containers[played.container].name).limits_follow);
    for (const Resource resource : kResources) {
      run.request[resource] = std::min(run.request[resource], played.size.request[resource]);
    }
    run.limited = ApplyLimits(played.observed, recorded.limit, played.size.limit);
    played.observed = run.limited.observed;
    if (played.observed.oom_kills > 0) pod->NoteKill(time_ms);
  }

  void ScoreToday(const Played& played) {
    const Sample& sample = played.sample;
    const auto& [pod, request, limit] = played.origin;
    ContainerState& state = containers_[played.container];
    if (Timeline& timeline = result_.containers[played.container].timeline; timeline.step_ms > 0) {
      Plot(timeline, sample.time_ms, sample.observed.usage, timeline.usage);
      Plot(timeline, sample.time_ms, request, timeline.requests[0]);
    }
    if (request == usage::kNoReading) return;
    const bool scored = sample.time_ms >= state.scored_from_ms;
    // A rollout is one resize, however many pods it changes and however long old ones linger.
    Reading& known = state.request_of_pod.try_emplace(pod, usage::kNoReading).first->second;
    if (std::exchange(known, request) != request && request != state.newest_request) {
      if (scored && state.newest_request != usage::kNoReading) state.today.CountRollout();
      state.newest_request = request;
    }
    if (!scored) return;
    AddToScore(played, request, state.today);
    const model::Usage limits = usage::SizeOf(request, limit).limit;
    state.today.AddLimited(ApplyLimits(sample.observed, limits, limits),
                           limits[model::kMemory] > 0);
  }

  void ScorePolicy(const Played& played, size_t contender, PolicyRun& run) {
    const int64_t time_ms = played.sample.time_ms;
    const ContainerTrace& container = trace_.containers[played.container];
    if (time_ms < containers_[played.container].scored_from_ms ||
        time_ms == container.samples.front().time_ms)
      return;
    Scorer& scorer = run.scorers[played.container];
    if (run.pods[played.origin.pod].resized_ms == time_ms) scorer.CountPodResize();
    const Reading request = model::ToReading(run.request);
    AddToScore(played, request, scorer);
    scorer.AddLimited(run.limited, played.size.limit[model::kMemory] > 0);
    if (Timeline& timeline = result_.containers[played.container].timeline; timeline.step_ms > 0) {
      Plot(timeline, time_ms, request, timeline.requests[contender]);
    }
  }

  void AddToScore(const Played& played, const Reading& request, Scorer& scorer) const {
    scorer.Add((played.sample.time_ms - containers_[played.container].scored_from_ms) / kDayMs,
               played.covers_ms, played.sample.observed.usage, request);
  }

  const WorkloadTrace& trace_;
  const Options& options_;
  std::vector<ContainerState> containers_;
  int64_t scored_from_ms_ = std::numeric_limits<int64_t>::max();
  int64_t scored_to_ms_ = 0;
  WorkloadResult result_;
};

}  // namespace

Backtest::Backtest(Options options) : options_(std::move(options)) {
  result_.with_hpas = options_.with_hpas;
  result_.contenders = {"today"};
  for (const policy::Kind policy : options_.policies) result_.contenders.push_back(NameOf(policy));
}

void Backtest::Add(const usage::Trace& trace) {
  if (trace.rows == 0) return;
  if (result_.rows == 0 && options_.emit) options_.emit(kAdviceHeader);
  result_.rows += trace.rows;
  result_.first = std::min(result_.first, absl::FromUnixMillis(trace.first_ms));
  result_.last = std::max(result_.last, absl::FromUnixMillis(trace.last_ms));
  const size_t before = result_.workloads.size();
  result_.workloads.resize(before + trace.workloads.size());

  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::condition_variable turn;
  size_t finished = 0;
  int64_t rows = 0;
  const auto work = [&] {
    std::string csv;
    for (size_t i = next++; i < trace.workloads.size(); i = next++) {
      csv.clear();
      result_.workloads[before + i] = WorkloadBacktest(trace.workloads[i], options_).Run(csv);
      std::unique_lock lock(mutex);
      if (options_.emit) {
        turn.wait(lock, [&] { return finished == i; });
        options_.emit(csv);
      }
      ++finished;
      turn.notify_all();
      for (const ContainerTrace& container : trace.workloads[i].containers) {
        rows += std::ssize(container.samples);
      }
      options_.progress(static_cast<double>(rows) / static_cast<double>(trace.rows));
    }
  };
  std::vector<std::jthread> helpers;
  for (int i = 1; i < options_.threads; ++i) helpers.emplace_back(work);
  work();
}

Result Backtest::Finish() && {
  for (size_t contender = 0; contender < result_.contenders.size(); ++contender) {
    std::vector<Score> all;
    for (WorkloadResult& workload : result_.workloads) {
      for (const ContainerResult& container : workload.containers) {
        all.push_back(container.scores[contender]);
      }
      workload.scores.push_back(Combine(std::span(all).last(workload.containers.size())));
    }
    result_.totals.push_back(Combine(all));
    result_.containers = std::ssize(all);
  }
  return std::move(result_);
}

Result Run(const usage::Trace& trace, const Options& options) {
  Backtest backtest(options);
  backtest.Add(trace);
  return std::move(backtest).Finish();
}

}  // namespace vpa::backtest
