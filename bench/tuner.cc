// Scores policy::Tuning against classic, on traces and on made-up shapes.
//
//   tuner TRACE... [NAME=VALUE...]            the figures, with those constants changed
//   tuner TRACE... try:NAME=VALUE...          the same again with each of those changes in turn
//   tuner TRACE... rules                      the same without each rule in turn
//   tuner TRACE... search=ROUNDS [NAME...]    looks for better values of those constants, or of all
//
// A hash of their names splits the workloads in two. A search scores only the first half, and the
// shapes. It starts from the shipped constants, which were searched on both halves of the traces in
// docs/adaptive.md, so the second half of those is no held-out test.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "backtest/backtest.h"
#include "bench/shapes.h"
#include "model/snapshot.h"
#include "usage/trace_file.h"

namespace vpa::bench {
namespace {

using policy::Tuning;
using Constant = float Tuning::*;

constexpr struct Named {
  std::string_view name;
  Constant constant;
} kConstants[] = {
    {"cpu_short_price", &Tuning::cpu_short_price},
    {"cpu_most_short", &Tuning::cpu_most_short},
    {"burst_share", &Tuning::burst_share},
    {"cpu_half_life", &Tuning::cpu_half_life},
    {"cpu_softness", &Tuning::cpu_softness},
    {"surge_minutes", &Tuning::surge_minutes},
    {"surge_height", &Tuning::surge_height},
    {"cpu_peak_margin", &Tuning::cpu_peak_margin},
    {"cpu_urgent_gap", &Tuning::cpu_urgent_gap},
    {"cpu_weekly_height", &Tuning::cpu_weekly_height},
    {"quiet_depth", &Tuning::quiet_depth},
    {"flat_margin", &Tuning::flat_margin},
    {"uneven_margin", &Tuning::uneven_margin},
    {"uneven_scale", &Tuning::uneven_scale},
    {"young_factor", &Tuning::young_factor},
    {"peak_share", &Tuning::peak_share},
    {"urgent_share", &Tuning::urgent_share},
    {"old_peak_reach", &Tuning::old_peak_reach},
    {"peak_height", &Tuning::peak_height},
    {"most_climb", &Tuning::most_climb},
    {"drop_height", &Tuning::drop_height},
    {"restart_price", &Tuning::restart_price},
    {"in_place_price", &Tuning::in_place_price},
    {"cpu_short_weight", &Tuning::cpu_short_weight},
    {"least_move", &Tuning::least_move},
    {"regret_half_life_days", &Tuning::regret_half_life_days},
};

struct Trial {
  std::string_view title;
  Constant constant;
  float value;
};

// The value that switches each rule off.
constexpr Trial kRules[] = {
    {"CPU: a bound on the time short", &Tuning::cpu_most_short, 0.99F},
    {"CPU: frequent bursts are covered", &Tuning::burst_share, 0.99F},
    {"CPU: newer hours weigh more", &Tuning::cpu_half_life, 1e6F},
    {"CPU: following usage above the forecast", &Tuning::surge_minutes, 1e6F},
    {"CPU: following a new height at once", &Tuning::surge_height, 99},
    {"CPU: weekly peaks", &Tuning::cpu_weekly_height, 99},
    {"CPU: a daily batch and its quiet hours", &Tuning::quiet_depth, 99},
    {"Memory: more margin for uneven usage", &Tuning::uneven_margin, 0},
    {"Memory: more margin in the first days", &Tuning::young_factor, 1},
    {"Memory: less margin over a peak", &Tuning::peak_share, 1},
    {"Memory: older peaks count in part", &Tuning::old_peak_reach, 0},
    {"Memory: a climb goes on", &Tuning::most_climb, 0},
    {"Memory: recurring peaks (a guard)", &Tuning::peak_height, 99},
    {"Lasting drops", &Tuning::drop_height, 99},
    {"Resizing: regret for low CPU", &Tuning::cpu_short_weight, 0},
    {"Resizing: none for small distances", &Tuning::least_move, 0},
    {"Resizing: regret fades", &Tuning::regret_half_life_days, 1e6F},
};

// CPU reserved, memory reserved, CPU short, overrun days and resizes.
using Figures = std::array<double, 5>;
// Against classic's: what a search must reach, and what a gain is worth beyond that.
constexpr Figures kGoals = {0.875, 0.945, 0.93, 0.72, 1.65};
constexpr Figures kWorth = {1, 1, 0.15, 0.25, 0.1};

enum class Half : uint8_t { kBoth, kFirst, kSecond };

Figures FiguresOf(const backtest::Result& result, Half half) {
  std::vector<backtest::Score> scores;
  for (const backtest::WorkloadResult& workload : result.workloads) {
    const bool first =
        (model::StableHash(workload.name, model::StableHash(workload.ns)) >> 32) % 2 == 0;
    if (half != Half::kBoth && first != (half == Half::kFirst)) continue;
    for (const auto& container : workload.containers) scores.push_back(container.scores.back());
  }
  const backtest::Score total = backtest::Combine(scores);
  const backtest::ResourceScore cpu =
      total.resources[model::kCpu].value_or(backtest::ResourceScore());
  const backtest::ResourceScore memory =
      total.resources[model::kMemory].value_or(backtest::ResourceScore());
  return {cpu.reserved, memory.reserved, cpu.overrun, memory.overrun, total.resizes_per_day};
}

class Tuner {
 public:
  explicit Tuner(std::vector<usage::Trace> traces) : traces_(std::move(traces)) {
    classic_ = Run(policy::Kind::kClassic, {});
  }

  void Print(std::string_view title, const Tuning& tuning, bool in_full) const {
    const Results results = Run(policy::Kind::kAdaptive, tuning);
    const std::vector<std::string> losses = FindLosses(classic_.shapes, results.shapes);
    const auto row = [&](std::string_view name, Half half) {
      const auto [cpu, memory, cpu_short, overruns, resizes] = Ratios(results, half);
      absl::PrintF("| %s | %.3f | %.3f | %.2f | %.2f | %.2f | %d |\n", name, cpu, memory, cpu_short,
                   overruns, resizes, losses.size());
    };
    row(title, Half::kBoth);
    if (!in_full) return;
    row("One half", Half::kFirst);
    row("The other half", Half::kSecond);
    for (const std::string& loss : losses) absl::PrintF("%s\n", loss);
  }

  // Takes random steps, and keeps those that lower the loss.
  Tuning Search(Tuning best, std::span<const Constant> constants, int rounds) const {
    std::mt19937 random(1);
    std::lognormal_distribution<float> step(0, 0.15F);
    double least = Loss(best);
    for (int round = 0; round < rounds; ++round) {
      Tuning tried = best;
      for (int i = 0; i < 3; ++i) tried.*constants[random() % constants.size()] *= step(random);
      if (const double loss = Loss(tried); loss < least) {
        least = loss;
        best = tried;
      }
    }
    return best;
  }

 private:
  struct Results {
    std::vector<backtest::Result> traces;
    backtest::Result shapes;
  };

  Results Run(policy::Kind kind, const Tuning& tuning) const {
    // Low floors, so that the policy decides even for small containers.
    const backtest::Options options = {
        .engine = {.policy = {.adaptive = tuning},
                   .pod_min_millicores = 10,
                   .pod_min_memory_mib = 16},
        .policies = {kind},
        .threads = static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U))};
    Results results = {.shapes = backtest::Run(shapes_, ShapeOptions(options))};
    for (const usage::Trace& trace : traces_)
      results.traces.push_back(backtest::Run(trace, options));
    return results;
  }

  // Geometric means over the traces. A share under 0.1% counts as that.
  Figures Ratios(const Results& results, Half half) const {
    Figures ratios = {1, 1, 1, 1, 1};
    for (size_t trace = 0; trace < traces_.size(); ++trace) {
      const Figures ours = FiguresOf(results.traces[trace], half);
      const Figures theirs = FiguresOf(classic_.traces[trace], half);
      for (size_t i = 0; i < ratios.size(); ++i) {
        ratios[i] *= std::pow(std::max(ours[i], 1e-3) / std::max(theirs[i], 1e-3),
                              1 / static_cast<double>(traces_.size()));
      }
    }
    return ratios;
  }

  double Loss(const Tuning& tuning) const {
    const Results results = Run(policy::Kind::kAdaptive, tuning);
    const Figures ratios = Ratios(results, Half::kFirst);
    auto loss = static_cast<double>(FindLosses(classic_.shapes, results.shapes).size());
    for (size_t i = 0; i < ratios.size(); ++i) {
      loss += kWorth[i] * (ratios[i] + 20 * std::max(ratios[i] - kGoals[i], 0.0));
    }
    return loss;
  }

  const std::vector<usage::Trace> traces_;
  const usage::Trace shapes_ = MakeShapes(1);
  Results classic_;
};

int Fail(std::string_view message) {
  absl::FPrintF(stderr, "tuner: %s\n", message);
  return 2;
}

int Main(std::span<char* const> arguments) {
  std::vector<usage::Trace> traces;
  Tuning tuning;
  std::vector<Constant> searched;
  int rounds = 0;
  std::vector<Trial> trials;
  for (const std::string_view argument : arguments) {
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(absl::StripPrefix(argument, "try:"), '=');
    const auto* const named = std::ranges::find(kConstants, parts.first, &Named::name);
    if (argument == "rules") {
      trials.insert(trials.end(), std::begin(kRules), std::end(kRules));
    } else if (parts.first == "search") {
      if (!absl::SimpleAtoi(parts.second, &rounds)) return Fail("search needs a number of rounds");
    } else if (named == std::end(kConstants)) {
      absl::StatusOr<usage::Trace> trace = usage::ReadTrace(std::string(argument), {});
      if (!trace.ok()) return Fail(trace.status().message());
      traces.push_back(*std::move(trace));
    } else if (parts.second.empty()) {
      searched.push_back(named->constant);
    } else if (float value = 0; !absl::SimpleAtof(parts.second, &value)) {
      return Fail("a constant's value must be a number");
    } else if (argument.starts_with("try:")) {
      trials.push_back({argument, named->constant, value});
    } else {
      tuning.*named->constant = value;
    }
  }
  if (traces.empty()) return Fail("name at least one trace file, by its whole path");
  if (searched.empty()) {
    for (const Named& named : kConstants) searched.push_back(named.constant);
  }

  const Tuner tuner(std::move(traces));
  if (rounds > 0) {
    tuning = tuner.Search(tuning, searched, rounds);
    for (const auto& [name, constant] : kConstants)
      absl::PrintF("%s=%.3g\n", name, tuning.*constant);
  }
  absl::PrintF("| | CPU | Memory | Short | Overruns | Resizes | Shapes lost |\n");
  tuner.Print("All rules", tuning, /*in_full=*/true);
  for (const auto& [title, constant, value] : trials) {
    Tuning changed = tuning;
    changed.*constant = value;
    tuner.Print(title, changed, /*in_full=*/false);
  }
  return 0;
}

}  // namespace
}  // namespace vpa::bench

int main(int argc, char** argv) { return vpa::bench::Main(std::span(argv, argc).subspan(1)); }
