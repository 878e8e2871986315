// Takes each workload of some traces as the total demand under an HPA at 60% of CPU, with 2 to 20
// replicas, and compares no VPA, upstream's policy and --with-hpas. Prints docs/hpa.md's table.
//
//   hpa_comparison TRACE...
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/strings/str_format.h"
#include "backtest/backtest.h"
#include "usage/trace_file.h"

namespace vpa::bench {
namespace {

using model::kCpu;
using model::kMemory;

constexpr double kTarget = 0.6;
constexpr int64_t kDayMs = 86'400'000;
constexpr int64_t kLeastNanocores = 10'000'000;

// As an owner might: CPU such that the first day's peak takes so many replicas, and memory a
// quarter above that day's peak.
void GiveRequests(double replicas, usage::ContainerTrace& container) {
  std::map<int64_t, int64_t> cpu;  // by time
  int64_t peak = 0;
  int64_t memory = 0;
  for (const usage::Sample& sample : container.samples) {
    if (sample.time_ms - container.samples.front().time_ms >= kDayMs) break;
    peak = std::max(peak, cpu[sample.time_ms] += sample.observed.usage[kCpu]);
    memory = std::max(memory, sample.observed.usage[kMemory]);
  }
  const int64_t request = std::llround(static_cast<double>(peak) / (replicas * kTarget));
  for (usage::Origin& origin : container.origins) {
    origin.request = {std::max(request, kLeastNanocores), memory * 5 / 4 + 1};
    origin.limit = usage::kNoReading;
  }
}

// Means over workloads; geometric for the cost.
struct Figures {
  void Add(const backtest::Result& result, size_t contender) {
    for (const backtest::WorkloadResult& workload : result.workloads) {
      const backtest::Score& score = workload.scores[contender];
      if (score.containers == 0 || workload.scores[0].containers == 0) continue;
      ++count;
      cost += std::log(score.Cost() / workload.scores[0].Cost());
      at_max += workload.replicas[contender].at_max;
      cpu_short += score.resources[kCpu].value_or(backtest::ResourceScore()).overrun;
      resizes += score.resizes_per_day;
    }
  }
  void Print(double replicas, std::string_view name) const {
    absl::PrintF("| %g | %s | %.2f | %.1f%% | %.1f%% | %.2f |\n", replicas, name,
                 std::exp(cost / count), 100 * at_max / count, 100 * cpu_short / count,
                 resizes / count);
  }

  double count = 0;
  double cost = 0;
  double at_max = 0;
  double cpu_short = 0;
  double resizes = 0;
};

void Compare(std::vector<usage::Trace>& traces, double replicas) {
  const auto hpa = std::make_shared<const hpa::Hpa>(hpa::Hpa{"hpa", 2, 20, {{kCpu, "", kTarget}}});
  backtest::Options options = {
      .engine = {.pod_min_millicores = 10, .pod_min_memory_mib = 16},
      .threads = static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U))};
  std::array<Figures, 4> figures;
  for (usage::Trace& trace : traces) {
    for (usage::WorkloadTrace& workload : trace.workloads) {
      workload.hpa = hpa;
      for (usage::ContainerTrace& container : workload.containers)
        GiveRequests(replicas, container);
    }
    for (const bool with_hpas : {false, true}) {
      options.with_hpas = with_hpas;
      const backtest::Result result = backtest::Run(trace, options);
      // Its contenders are today, classic and adaptive.
      figures[with_hpas ? 2 : 0].Add(result, with_hpas ? 1 : 0);
      figures[with_hpas ? 3 : 1].Add(result, with_hpas ? 2 : 1);
    }
  }
  constexpr std::string_view kNames[] = {"no VPA", "upstream's policy", "classic, `--with-hpas`",
                                         "adaptive, `--with-hpas`"};
  for (size_t i = 0; i < figures.size(); ++i) figures[i].Print(replicas, kNames[i]);
}

int Main(std::span<char* const> paths) {
  std::vector<usage::Trace> traces;
  for (const char* path : paths) {
    absl::StatusOr<usage::Trace> trace = usage::ReadTrace(path, {});
    if (!trace.ok()) {
      absl::FPrintF(stderr, "hpa_comparison: %s\n", trace.status().message());
      return 2;
    }
    traces.push_back(*std::move(trace));
  }
  if (traces.empty()) {
    absl::FPrintF(stderr, "hpa_comparison: name at least one trace file, by its whole path\n");
    return 2;
  }
  absl::PrintF(
      "| Peak replicas at first | Requests by | Cost | At the maximum | CPU short | Resizes a day "
      "|\n");
  for (const double replicas : {1, 10, 30}) Compare(traces, replicas);
  return 0;
}

}  // namespace
}  // namespace vpa::bench

int main(int argc, char** argv) { return vpa::bench::Main(std::span(argv, argc).subspan(1)); }
