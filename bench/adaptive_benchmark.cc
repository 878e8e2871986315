// What a policy costs for one container in one loop: a sample and a recommendation, and the heap.
#include <malloc.h>

#include <cmath>
#include <deque>
#include <random>
#include <vector>

#include "benchmark/benchmark.h"
#include "engine/workload.h"

namespace vpa {
namespace {

constexpr int kWorkloads = 1000;
constexpr int kMinutesPerDay = 24 * 60;

// Each iteration is one loop, `minutes` after the last. The adaptive policy plans once an hour, so
// with 60 every loop is its slowest.
void Loop(benchmark::State& state, policy::Kind policy, int minutes) {
  const engine::Options options = {.policy = {.kind = policy}};
  std::mt19937 random(1);
  std::lognormal_distribution<double> distribution(0, 0.2);
  std::vector<double> noise(10'007);
  for (double& value : noise) value = distribution(random);

  const int heap_before = mallinfo().uordblks;
  std::deque<engine::Workload> workloads;
  for (int i = 0; i < kWorkloads; ++i) workloads.emplace_back(options).Observe("pod", "app");

  int64_t minute = 0;
  size_t drawn = 0;
  const auto loop = [&](int step) {
    minute += step;
    const absl::Time now = absl::FromUnixSeconds(1'700'000'000 + 60 * minute);
    const double wave = 1.5 + std::sin(2 * M_PI * static_cast<double>(minute) / kMinutesPerDay);
    for (engine::Workload& workload : workloads) {
      const double load = wave * noise[drawn++ % noise.size()];
      workload.pods()[0]->AddSample(
          "app", now,
          model::Observation::Of({model::ToAmount(300 * load), model::ToAmount(1e8 * (5 + load))}),
          now, step);
      benchmark::DoNotOptimize(workload.UpdateAdvice());
    }
  };
  while (minute < 9 * kMinutesPerDay) loop(60);

  for ([[maybe_unused]] auto iteration : state) loop(minutes);
  state.counters["time_per_container"] = benchmark::Counter(
      kWorkloads, benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert);
  state.counters["bytes_per_container"] =
      static_cast<double>(mallinfo().uordblks - heap_before) / kWorkloads;
}

BENCHMARK_CAPTURE(Loop, classic, policy::Kind::kClassic, 1)->Iterations(720);
BENCHMARK_CAPTURE(Loop, adaptive, policy::Kind::kAdaptive, 1)->Iterations(720);
BENCHMARK_CAPTURE(Loop, adaptive_on_the_hour, policy::Kind::kAdaptive, 60)->Iterations(12);

}  // namespace
}  // namespace vpa
