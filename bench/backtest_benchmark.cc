// Rows a second through the trace reader and the backtest, on one thread.
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <random>
#include <string>

#include "absl/log/check.h"
#include "absl/strings/str_format.h"
#include "backtest/backtest.h"
#include "base/output_file.h"
#include "benchmark/benchmark.h"
#include "usage/trace_file.h"

namespace vpa {
namespace {

constexpr int kWorkloads = 100;
constexpr int kMinutes = 7 * 24 * 60;

// A week of single pods with a daily cycle and noise, in a gzipped file.
struct TraceFile {
  TraceFile() {
    auto file = OutputFile::Create(path);
    CHECK_OK(file);
    (*file)->Write(usage::TraceHeader());
    std::mt19937 random(1);
    std::lognormal_distribution<double> noise(0, 0.3);
    for (int w = 0; w < kWorkloads; ++w) {
      for (int minute = 0; minute < kMinutes; ++minute) {
        const double load = (1 + w % 10) * (1.5 + std::sin(minute * 2 * M_PI / 1440));
        (*file)->Write(absl::StrFormat(
            "%d,team-%d,service-%d,service-%d-6dc6b6bb67-tvc2j,server,%.6f,%.0f,2,4294967296\n",
            1'700'000'000 + minute * 60, w / 10, w, w, 0.05 * load * noise(random),
            1e8 * (load + noise(random))));
      }
    }
    CHECK_OK((*file)->Commit());
  }
  ~TraceFile() { unlink(path.c_str()); }

  const std::string path =
      std::filesystem::temp_directory_path() / absl::StrFormat("snug-trace-%d.csv.gz", getpid());
};

usage::Trace Read() {
  static const TraceFile kFile;
  return usage::ReadTrace(kFile.path, {}).value();
}

void Backtest(benchmark::State& state, policy::Kind policy, bool read) {
  const usage::Trace trace = Read();
  const backtest::Options options = {.policies = {policy}};
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(read ? backtest::Run(Read(), options) : backtest::Run(trace, options));
  }
  state.SetItemsProcessed(state.iterations() * trace.rows);
}

BENCHMARK_CAPTURE(Backtest, read_and_replay_classic, policy::Kind::kClassic, true);
BENCHMARK_CAPTURE(Backtest, replay_classic, policy::Kind::kClassic, false);
BENCHMARK_CAPTURE(Backtest, replay_adaptive, policy::Kind::kAdaptive, false);

}  // namespace
}  // namespace vpa
