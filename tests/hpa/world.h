// Pods that follow the advice, under an HPA that is written out here from its documentation.
#pragma once

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <memory>
#include <numbers>
#include <string>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "checkpoint/format.h"
#include "engine/workload.h"

namespace vpa::hpa {

using model::Amount;
using model::kCpu;
using model::kMemory;
using model::Usage;

inline constexpr Amount kMi = 1 << 20;
inline constexpr Amount kGi = 1 << 30;

// Millicores over all pods, by hours since the start.
using Curve = std::function<double(double)>;
inline Curve Daily(double least, double most) {
  return [=](double hours) {
    return std::lerp(least, most, (1 - std::cos(hours / 12 * std::numbers::pi)) / 2);
  };
}

class World {
 public:
  struct Part {
    std::string name;
    Usage request;
    Amount memory;     // that each pod uses
    double share = 1;  // of the demand
    bool obeys = true;
    Amount memory_limit_ratio = 0;
  };

  World(Hpa own, std::vector<Part> own_parts, Curve curve,
        policy::Kind policy = policy::Kind::kAdaptive)
      : hpa(std::move(own)),
        parts(std::move(own_parts)),
        demand(std::move(curve)),
        settings{.policy = {.kind = policy}},
        replicas(hpa.min) {
    for (const Part& part : parts) containers.names.push_back(part.name);
    workload->Configure(settings);
  }

  void Run(double hours, const std::function<void()>& after_step = {}) {
    for (const double end = hours_ + hours - 1e-6; hours_ < end; hours_ += 1.0 / 12) {
      workload->SetScaling(
          {has_hpa && !unreadable ? std::make_shared<Hpa>(hpa) : nullptr, unreadable});
      if (settings.update_mode != engine::UpdateMode::kOff) Follow();
      if (has_hpa) Scale();
      Sample();
      workload->Tick(now());
      if (auto latest = workload->UpdateAdvice()) advice = *std::move(latest);
      if (after_step) after_step();
    }
  }

  // Through checkpoints.
  void Restart() {
    auto next = std::make_unique<engine::Workload>(options);
    next->Configure(settings);
    for (const auto& history : workload->histories()) {
      const checkpoint::Encoded stored = checkpoint::Encode(*history, now());
      kube::Document document;
      auto decoded = checkpoint::Decode(
          document.Parse(kube::Encoding::kJson, stored.status).value(), stored.state);
      CHECK_OK(next->Restore(history->name(), std::move(decoded->snapshot), now()));
    }
    workload = std::move(next);
    for (engine::Pod& pod : pods_) workload->AddPod(pod);
  }

  Amount Total(model::Resource resource) const {
    Amount total = 0;
    for (const Part& part : parts) total += part.request[resource];
    return total;
  }
  Amount Target(std::string_view container, model::Resource resource) const {
    return AmountOf(resource, advice.Find(container)->resources[resource]->target);
  }
  double PerPod(const Part& part) const {
    return std::min(demand(hours_) * part.share / replicas, most_per_pod);
  }
  absl::Time now() const {
    return absl::FromUnixSeconds(1'704'067'200 + std::llround(hours_ * 3600));
  }
  double hours() const { return hours_; }

  Hpa hpa;
  bool has_hpa = true;
  bool unreadable = false;
  // What some other metric asks for.
  int other_replicas = 0;
  double most_per_pod = 1e9;
  std::vector<Part> parts;
  engine::Containers containers;
  Curve demand;
  const engine::Options options;
  engine::Settings settings;
  std::unique_ptr<engine::Workload> workload = std::make_unique<engine::Workload>(options);
  engine::Advice advice;
  int replicas;

 private:
  void Follow() {
    bool due = false;
    std::vector<Part> next = parts;
    for (Part& part : next) {
      const engine::ContainerAdvice* own = advice.Find(part.name);
      for (const model::Resource r : model::kResources) {
        if (own == nullptr || !own->resources[r] || !part.obeys) continue;
        due |= part.request[r] < AmountOf(r, own->resources[r]->lower) ||
               part.request[r] > AmountOf(r, own->resources[r]->upper);
        part.request[r] = Target(part.name, r);
      }
    }
    if (!due) return;
    parts = next;
    pods_.clear();
  }

  void Scale() {
    for (int round = 0; round < 4; ++round) {
      double wanted = other_replicas;
      for (const Metric& metric : hpa.metrics) {
        double used = 0;
        double requested = 0;
        for (const Part& part : parts) {
          if (!metric.container.empty() && metric.container != part.name) continue;
          used += metric.resource == kCpu ? PerPod(part) : static_cast<double>(part.memory);
          requested += static_cast<double>(part.request[metric.resource]);
        }
        const double ratio = used / requested / metric.target;
        wanted =
            std::max(wanted, std::abs(ratio - 1) > 0.1 ? std::ceil(replicas * ratio) : replicas);
      }
      replicas = static_cast<int>(std::clamp<double>(wanted, hpa.min, hpa.max));
    }
  }

  void Sample() {
    while (std::ssize(pods_) > replicas) pods_.pop_back();
    while (std::ssize(pods_) < replicas) {
      engine::Pod& pod = pods_.emplace_back(absl::StrCat("pod-", serial_++));
      pod.containers = &containers;
      for (const Part& part : parts)
        pod.SetSize(part.name,
                    {part.request, {0, part.request[kMemory] * part.memory_limit_ratio}});
      workload->AddPod(pod);
    }
    for (engine::Pod& pod : pods_) {
      for (const Part& part : parts) {
        pod.AddSample(part.name, now(),
                      model::Observation::Of({std::llround(PerPod(part)), part.memory}), now(), 5);
      }
    }
  }

  std::deque<engine::Pod> pods_;
  double hours_ = 0;
  int serial_ = 0;
};

}  // namespace vpa::hpa
