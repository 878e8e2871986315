// A seeded cluster of three workloads that roll out, run out of memory and get evicted.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "tests/model/fixture.h"
#include "tests/service/objects.h"

namespace vpa::recommender {

// Pods carry the label app=<name>.
inline constexpr std::array<std::string_view, 3> kApps = {"deployment", "statefulset", "cronjob"};
template <typename T>
using PerApp = std::array<T, kApps.size()>;

class World {
 public:
  static constexpr absl::Duration kInterval = absl::Minutes(5);
  // A kill stays in its pod's status for this long at least.
  static constexpr int kShownLoops = 8;

  struct Change {
    enum Kind : uint8_t { kPod, kDeletedPod, kEvent, kDeletedEvent } kind;
    std::string json;
  };
  struct Sample {
    std::string pod;
    absl::Time time;
    model::Usage usage;
  };
  struct Kill {
    std::string pod;
    absl::Time time;
  };

  explicit World(int seed) : random_(seed) {}

  absl::Time now() const { return model::kStart + loop_ * kInterval; }
  // Oldest first.
  const PerApp<std::vector<Kill>>& kills() const { return kills_; }
  const std::vector<Sample>& samples() const { return samples_; }

  // Moves on by one loop, and returns what a watch would show. Only if `watched` do pods come and
  // go without leaving a trace.
  std::vector<Change> Step(bool watched) {
    ++loop_;
    while (!events_.empty() && events_.begin()->first < loop_ - 3 * kShownLoops) {
      changes_.push_back({Change::kDeletedEvent, events_.extract(events_.begin()).mapped()});
    }
    for (size_t app = 0; app < kApps.size(); ++app) {
      if (OneIn(kApps[app] == "cronjob" ? 12 : 60)) ++revisions_[app];
      for (int slot = 0; slot < 4; ++slot) Advance(app, slot);
      if (!watched || !OneIn(150)) continue;
      Pod fleeting = NewPod(app, absl::StrCat("fleeting-", app, "-", loop_));
      changes_.push_back({Change::kPod, fleeting.Json()});
      fleeting.state = Killed(fleeting);
      changes_.push_back({Change::kDeletedPod, fleeting.Json()});
    }
    samples_.clear();
    for (const auto& [slot, pod] : pods_) {
      if (pod.state != kRunning) continue;
      const model::Amount bytes = pod.bytes + Below(20) * model::kMi;
      samples_.push_back({pod.name, now(), {100 + Below(900), bytes}});
    }
    return std::exchange(changes_, {});
  }

 private:
  static constexpr std::string_view kRunning = R"({"running":{}})";
  static constexpr std::string_view kWaiting = R"({"waiting":{"reason":"CrashLoopBackOff"}})";

  struct Pod {
    std::string Json() const {
      return absl::StrFormat(
          R"({"metadata":{"namespace":"shop","name":"%s","labels":{"app":"%s","revision":"%d"}},
          "spec":{"containers":[{"name":"app","resources":{"requests":{"memory":"%d"}}}]},
          "status":{"phase":"%s","containerStatuses":[{"name":"app","state":%s,"lastState":%s}]}})",
          name, kApps[app], revision, bytes, failed ? "Failed" : "Running", state, last_state);
    }

    std::string name;
    size_t app = 0;
    int64_t revision = 0;
    model::Amount bytes = 0;
    std::string state{kRunning};
    std::string last_state = "{}";
    bool failed = false;
    int shown_until = 0;
  };

  int64_t Below(int bound) { return static_cast<int64_t>(random_() % bound); }
  bool OneIn(int n) { return Below(n) == 0; }
  absl::Time KillTime() const { return now() - absl::Seconds(10); }

  Pod NewPod(size_t app, std::string name) {
    return {.name = std::move(name),
            .app = app,
            .revision = revisions_[app],
            .bytes = (1000 + Below(2000)) * model::kMi};
  }

  void CountKill(Pod& pod) {
    kills_[pod.app].push_back({pod.name, KillTime()});
    pod.shown_until = loop_ + kShownLoops;
  }

  std::string Killed(Pod& pod) {
    CountKill(pod);
    return absl::StrCat(R"({"terminated":{"reason":"OOMKilled","finishedAt":")",
                        Timestamp(KillTime()), "\"}}");
  }

  void Advance(size_t app, int slot) {
    const std::string stable_name = absl::StrCat(kApps[app], "-", slot);
    Pod& pod = pods_[stable_name];
    const bool may_change = loop_ >= pod.shown_until;
    if (pod.name.empty() || (may_change && (pod.failed || pod.revision != revisions_[app]))) {
      if (!pod.name.empty()) changes_.push_back({Change::kDeletedPod, pod.Json()});
      pod = NewPod(
          app, kApps[app] == "statefulset" ? stable_name : absl::StrCat(stable_name, "-", loop_));
      if (OneIn(30)) Fail(pod);  // first seen dead
    } else if (may_change && OneIn(100)) {
      Fail(pod);
    } else if (!pod.failed && pod.state != kRunning) {
      if (pod.state != kWaiting) pod.last_state = pod.state;
      pod.state = OneIn(2) ? kWaiting : kRunning;
    } else if (!OneIn(20)) {  // otherwise an update that changes nothing
      return;
    }
    changes_.push_back({Change::kPod, pod.Json()});
  }

  void Fail(Pod& pod) {
    const int64_t how = Below(5);
    pod.failed = how < 2;
    if (how == 0) return Evict(pod);
    pod.state = Killed(pod);
    if (how > 2) pod.last_state = std::exchange(pod.state, how == 3 ? kRunning : kWaiting);
  }

  void Evict(Pod& pod) {
    CountKill(pod);
    pod.state = R"({"terminated":{"reason":"Error"}})";
    const std::string event = absl::StrFormat(
        R"({"metadata":{"namespace":"shop","name":"%s.%d","creationTimestamp":"%s",
        "annotations":{"offending_containers":"app",
        "offending_containers_usage":"%d","starved_resource":"memory"}},"reason":"Evicted",
        "involvedObject":{"kind":"Pod","namespace":"shop","name":"%s"}})",
        pod.name, loop_, Timestamp(KillTime()), pod.bytes, pod.name);
    events_.emplace(loop_, event);
    changes_.push_back({Change::kEvent, event});
  }

  std::mt19937 random_;
  int loop_ = 0;
  PerApp<int64_t> revisions_ = {};
  PerApp<std::vector<Kill>> kills_;
  std::map<std::string, Pod> pods_;         // by slot
  std::multimap<int, std::string> events_;  // by loop
  std::vector<Change> changes_;
  std::vector<Sample> samples_;
};

}  // namespace vpa::recommender
