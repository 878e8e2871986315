// What the recommender does for every container, every loop.
#include <random>
#include <vector>

#include "absl/log/check.h"
#include "benchmark/benchmark.h"
#include "checkpoint/format.h"
#include "engine/workload.h"
#include "kube/quantity.h"
#include "kube/value.h"
#include "model/history_set.h"
#include "model/pod.h"
#include "recommender/objects/vpa_status.h"
#include "recommender/telemetry/telemetry.h"

namespace vpa {
namespace {

// One container with a day of noisy usage.
struct Fixture {
  explicit Fixture(engine::Observer* observer = nullptr) : workload(options, observer) {
    std::mt19937 random(1);
    std::uniform_real_distribution noise(0.5, 1.5);
    for (model::Usage& usage : usages) {
      usage = {model::ToAmount(800 * noise(random)), model::ToAmount(1e9 * noise(random))};
    }
    for (size_t i = 0; i < usages.size(); ++i) AddSample();
    workload.UpdateAdvice();
  }

  // A second apart, so that no run is long enough to leave the model's range of times.
  void AddSample() {
    now += absl::Seconds(1);
    pod.AddSample("app", now, model::Observation::Of(usages[next++ % usages.size()]), now);
  }
  const model::History& history() const { return *workload.Find("app"); }

  engine::Options options;
  engine::Workload workload;
  engine::Pod& pod = workload.Observe("web-0", "app");
  std::vector<model::Usage> usages = std::vector<model::Usage>(1024);
  absl::Time now = absl::FromUnixSeconds(1'800'000'000);
  size_t next = 0;
};

void ParseQuantities(benchmark::State& state) {
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(kube::Quantity::Parse("812345678n")->Milli());
    benchmark::DoNotOptimize(kube::Quantity::Parse("1048576Ki")->Units());
  }
}
BENCHMARK(ParseQuantities);

void AddSample(benchmark::State& state) {
  Fixture fixture;
  while (state.KeepRunning()) fixture.AddSample();
}
BENCHMARK(AddSample);

void AddSampleWithQualityMetrics(benchmark::State& state) {
  recommender::Telemetry telemetry;
  Fixture fixture(&telemetry.quality());
  while (state.KeepRunning()) fixture.AddSample();
}
BENCHMARK(AddSampleWithQualityMetrics);

void RecommendAndCompare(benchmark::State& state) {
  const Fixture fixture;
  recommender::VpaStatus stored;
  while (state.KeepRunning()) {
    recommender::VpaStatus wanted = recommender::ComposeStatus(
        fixture.workload.Advise(), {.has_pods = true}, stored, fixture.now);
    if (Compare(stored, wanted, 0.01) != recommender::Change::kNone) stored = std::move(wanted);
  }
}
BENCHMARK(RecommendAndCompare);

void EncodeCheckpoint(benchmark::State& state) {
  const Fixture fixture;
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(checkpoint::Encode(fixture.history(), fixture.now));
  }
}
BENCHMARK(EncodeCheckpoint);

void DecodeCheckpoint(benchmark::State& state) {
  const Fixture fixture;
  const checkpoint::Encoded encoded = checkpoint::Encode(fixture.history(), fixture.now);
  kube::Document document;
  while (state.KeepRunning()) {
    const kube::Value status = *document.Parse(kube::Encoding::kJson, encoded.status);
    CHECK_OK(checkpoint::Decode(status, encoded.state));
  }
}
BENCHMARK(DecodeCheckpoint);

}  // namespace
}  // namespace vpa
