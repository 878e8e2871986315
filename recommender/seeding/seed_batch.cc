#include "recommender/seeding/seed_batch.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "engine/workload.h"

namespace vpa::recommender {

// One VPA's history.
class SeedBatch::Seed {
 public:
  Seed(Vpa& vpa, const engine::Options& options) : vpa_(vpa.weak_from_this()), workload_(options) {
    workload_.Configure(vpa.workload().settings());
    workload_.SetScaling(vpa.workload().scaling());
  }

  void NoteInitContainers(const usage::PodFacts& pod) {
    for (const std::string& name : pod.init_containers) {
      if (IsInit(name)) continue;
      engine::Settings settings = workload_.settings();
      settings.sidecars.push_back(name);
      workload_.Configure(std::move(settings));
    }
  }

  engine::Workload& workload() { return workload_; }

  // Merges what was gathered into the VPA, if that still exists, and returns whether there was any.
  bool MergeIntoVpa() {
    const std::shared_ptr<Vpa> vpa = vpa_.lock();
    if (!vpa) return false;
    bool any = false;
    for (const auto& loaded : workload_.histories()) {
      // Prometheus also has init containers, and containers that have since been removed.
      const bool unwanted =
          !vpa->workload().pods().empty() || loaded->retired() || IsInit(loaded->name());
      if (loaded->empty() || (unwanted && vpa->workload().Find(loaded->name()) == nullptr)) {
        continue;
      }
      any = true;
      vpa->workload().Backfill(*loaded);
    }
    return any;
  }

 private:
  // Prometheus does not tell a native sidecar from another init container.
  bool IsInit(std::string_view container) const {
    return std::ranges::count(workload_.settings().sidecars, container) > 0;
  }

  std::weak_ptr<Vpa> vpa_;
  engine::Workload workload_;
};

SeedBatch::SeedBatch(const usage::PodCatalog& catalog, const engine::Options& options)
    : catalog_(catalog), options_(options) {}

SeedBatch::~SeedBatch() = default;

void SeedBatch::Add(Vpa& vpa, std::span<const std::string_view> pods) {
  Seed& seed = *seeds_.emplace_back(std::make_unique<Seed>(vpa, options_));
  for (const std::string_view pod : pods) {
    seed.NoteInitContainers(catalog_.pods.find(pod)->second);
    seeds_of_pod_[pod].push_back(&seed);
  }
}

usage::UsageRequest SeedBatch::MakeRequest(absl::Time end, absl::Duration resolution) {
  const auto is_guarded = [](const auto& seed) { return seed->workload().guarded(); };
  usage::UsageRequest request = {.end = end,
                                 .with_signals = std::ranges::any_of(seeds_, is_guarded)};
  std::vector<const decltype(seeds_of_pod_)::value_type*> by_index;
  for (const auto& entry : seeds_of_pod_) {
    request.pods.push_back(entry.first);
    by_index.push_back(&entry);
  }
  request.step = [this, by_index = std::move(by_index), resolution](
                     int64_t time_ms, std::span<const usage::Point> points) {
    const absl::Time time = absl::FromUnixMillis(time_ms);
    for (const usage::Point& point : points) {
      const auto& [pod, seeds] = *by_index[point.pod];
      for (Seed* seed : seeds) {
        // Upstream's history has only usage.
        const model::Observation usage_alone = {point.observed.usage};
        seed->workload().ObservePast(pod, point.container, time,
                                     seed->workload().guarded() ? point.observed : usage_alone,
                                     usage::SizeOf(point.request, point.limit), resolution);
      }
    }
    for (const auto& seed : seeds_) seed->workload().TickPast();
    return absl::OkStatus();
  };
  return request;
}

size_t SeedBatch::MergeIntoVpas() {
  size_t found = 0;
  for (const auto& seed : seeds_) found += seed->MergeIntoVpa() ? 1 : 0;
  return found;
}

}  // namespace vpa::recommender
