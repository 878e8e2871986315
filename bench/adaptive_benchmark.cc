// What a policy costs for one container in one loop: a sample and a recommendation, and the heap.
#include <malloc.h>

#include <cmath>
#include <deque>
#include <random>
#include <string>
#include <vector>

#include "benchmark/benchmark.h"
#include "model/pod.h"
#include "model/workload.h"
#include "policy/recommend.h"

namespace vpa {
namespace {

constexpr int kWorkloads = 1000;
constexpr int kMinutesPerDay = 24 * 60;

struct Container {
  explicit Container(const model::Options& options) : workload(options) {}
  model::Workload workload;
  model::Pod pod{"pod"};
};

// Each iteration is one loop, `minutes` after the last. The adaptive policy plans once an hour, so
// with 60 every loop is its slowest.
void Loop(benchmark::State& state, policy::Policy policy, int minutes) {
  const model::Options model;
  const policy::Settings settings;
  const policy::Options options = {.policy = policy};
  std::mt19937 random(1);
  std::lognormal_distribution<double> distribution(0, 0.2);
  std::vector<double> noise(10'007);
  for (double& value : noise) value = distribution(random);

  const int heap_before = mallinfo().uordblks;
  std::deque<Container> containers;
  for (int i = 0; i < kWorkloads; ++i) {
    Container& container = containers.emplace_back(model);
    policy::Prepare(container.workload, settings, options);
    container.pod.Join(container.workload, std::vector<std::string>{"app"});
  }
  int64_t minute = 0;
  size_t drawn = 0;
  const auto loop = [&](int step) {
    minute += step;
    const absl::Time now = absl::FromUnixSeconds(1'700'000'000 + 60 * minute);
    const double wave = 1.5 + std::sin(2 * M_PI * static_cast<double>(minute) / kMinutesPerDay);
    for (auto& [workload, pod] : containers) {
      const double load = wave * noise[drawn++ % noise.size()];
      pod.AddSample("app", now, {model::ToAmount(300 * load), model::ToAmount(1e8 * (5 + load))},
                    now, step);
      benchmark::DoNotOptimize(policy::Recommend(workload, settings, options));
    }
  };
  while (minute < 9 * kMinutesPerDay) loop(60);

  for ([[maybe_unused]] auto iteration : state) loop(minutes);
  state.counters["time_per_container"] = benchmark::Counter(
      kWorkloads, benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert);
  state.counters["bytes_per_container"] =
      static_cast<double>(mallinfo().uordblks - heap_before) / kWorkloads;
}

BENCHMARK_CAPTURE(Loop, classic, policy::Policy::kClassic, 1)->Iterations(720);
BENCHMARK_CAPTURE(Loop, adaptive, policy::Policy::kAdaptive, 1)->Iterations(720);
BENCHMARK_CAPTURE(Loop, adaptive_on_the_hour, policy::Policy::kAdaptive, 60)->Iterations(12);

}  // namespace
}  // namespace vpa
