#include "recommender/telemetry/shadow.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "engine/advice.h"
#include "recommender/cluster/namespace.h"
#include "recommender/telemetry/series.h"

namespace vpa::recommender {
namespace {

using model::Resource;
constexpr int64_t kAbsent = VpaStatus::kAbsent;

enum Band : uint8_t { kEqual, kOnlyPublished, kOnlyShadow, kLower, kHigher = kLower + 3 };
constexpr std::array<const char*, 9> kBandNames = {
    "equal",         "only_published", "only_shadow",  "lower_0_10",    "lower_10_25",
    "lower_over_25", "higher_0_10",    "higher_10_25", "higher_over_25"};

size_t BandOf(int64_t own, int64_t published) {
  if (own == published) return kEqual;
  if (own == kAbsent) return kOnlyPublished;
  if (published == kAbsent) return kOnlyShadow;
  const auto base = static_cast<double>(published);
  const double gap = std::abs(static_cast<double>(own) - base);
  return (own < published ? kLower : kHigher) + (gap * 10 > base ? 1 : 0) +
         (gap * 4 > base ? 1 : 0);
}

// For one resource. Targets are in thousandths of a core or byte, as VpaStatus has them.
struct Tally {
  void Add(int64_t own, int64_t published, double pods) {
    if (own == kAbsent && published == kAbsent) return;
    ++containers[BandOf(own, published)];
    if (own == kAbsent || published == kAbsent) return;
    own_total += static_cast<double>(own) * pods;
    published_total += static_cast<double>(published) * pods;
  }

  std::array<double, kBandNames.size()> containers = {};
  double own_total = 0;
  double published_total = 0;
};

void AddTargets(const Vpa& vpa, model::PerResource<Tally>& tallies) {
  const engine::Advice own = vpa.workload().Advise();
  const std::vector<VpaStatus::Container>& published = vpa.object().status.containers;
  const double pods = CountPods(vpa);
  for (const Resource resource : model::kResources) {
    for (const engine::ContainerAdvice& entry : own.containers) {
      const auto other =
          std::ranges::find(published, std::string_view(entry.name), &VpaStatus::Container::name);
      const auto& values = entry.resources[resource];
      tallies[resource].Add(
          values ? values->target.Milli() : kAbsent,
          other == published.end() ? kAbsent : other->values[VpaStatus::kTarget][resource], pods);
    }
    for (const VpaStatus::Container& other : published) {
      if (own.Find(other.name) != nullptr) continue;
      tallies[resource].Add(kAbsent, other.values[VpaStatus::kTarget][resource], pods);
    }
  }
}

// The registry returns the families and series that it has already.
void Publish(prometheus::Registry& registry, const model::PerResource<Tally>& tallies) {
  const SeriesMaker make(registry, "snug_shadow_");
  Gauges& containers =
      make.Gauge("containers", "Containers of VPAs, by how our target differs from the published.");
  constexpr model::PerResource<const char*> kTotals = {"target_cpu_cores", "target_memory_bytes"};
  for (const Resource resource : model::kResources) {
    const Tally& tally = tallies[resource];
    for (size_t band = 0; band < kBandNames.size(); ++band) {
      const prometheus::Labels labels = {{"resource", std::string(model::kResourceNames[resource])},
                                         {"difference", kBandNames[band]}};
      containers.Add(labels).Set(tally.containers[band]);
    }
    Gauges& totals = make.Gauge(kTotals[resource],
                                "Targets times pods, over the containers that have both targets.");
    totals.Add({{"source", "shadow"}}).Set(tally.own_total / 1000);
    totals.Add({{"source", "published"}}).Set(tally.published_total / 1000);
  }
}

}  // namespace

struct ShadowMetrics::Tallies : model::PerResource<Tally> {};

ShadowMetrics::ShadowMetrics(prometheus::Registry& registry)
    : registry_(registry), tallies_(std::make_unique<Tallies>()) {
  EndLoop();
}

ShadowMetrics::~ShadowMetrics() = default;

void ShadowMetrics::Compare(const Vpa& vpa) {
  if (vpa.Ready()) AddTargets(vpa, *tallies_);
}

void ShadowMetrics::EndLoop() { Publish(registry_, std::exchange(*tallies_, {})); }

}  // namespace vpa::recommender
