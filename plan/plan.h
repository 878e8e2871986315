// What should change in a cluster's pod templates. Plain data; docs/plan.md has the rules.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "capacity/bill.h"
#include "kube/labels.h"
#include "model/resource.h"
#include "overview/scaling.h"
#include "plan/change.h"
#include "plan/prices.h"

namespace vpa::plan {

enum class Status : uint8_t { kSafe, kReview, kWait, kKeep };
// "safe", "review", "wait" or "keep".
std::string_view NameOf(Status status);

// The highest usage of any pod in each slice of time, in cores and bytes; NaN where there is none.
struct Timeline {
  int64_t start_ms = 0;
  int64_t step_ms = 0;  // 0 if there is no timeline
  model::PerResource<std::vector<float>> usage;
};

struct Container {
  bool changes() const { return before != after; }

  std::string name;
  // Its pods have it, but the template does not. The change then leaves it as it is.
  bool injected = false;
  // What its pods get, with the defaults filled in.
  Resources before = kNoResources;
  Resources after = kNoResources;
  // The requests that further steps lead to.
  model::Usage goal = model::kNoReading;
  // A few words each: the guards that decided.
  std::vector<std::string> notes;
  // For the pod template, to give a known mesh's proxy its `after`.
  std::map<std::string, std::string> annotations;
  Timeline timeline;
};

struct Workload {
  // What the change frees, in cores and bytes; negative if it takes more.
  model::PerResource<double> Saving() const {
    return {requested[0] - planned[0], requested[1] - planned[1]};
  }

  std::string ns;
  std::string kind;
  std::string name;
  kube::Labels labels;
  std::string vpa;  // that targets it, if any
  Status status = Status::kKeep;
  // Sentences: why it needs review, waits or is kept.
  std::vector<std::string> reasons;
  // A few words each: kills, throttling, missing requests.
  std::vector<std::string> risks;
  // It has no containers unless the status is kSafe or kReview.
  Change change;
  std::vector<Container> containers;
  absl::Duration history;

  // On average, for a workload whose pods come and go.
  double replicas = 0;
  double replicas_after = 0;
  // The most that ran together in its history; 0 if that is not known.
  int32_t most_replicas = 0;
  std::optional<overview::Scaling> scaling;
  // Of all its pods, in cores and bytes: today, and once the change is made and an HPA has reacted.
  model::PerResource<double> requested = {};
  model::PerResource<double> planned = {};
};

struct Total {
  void Add(const Workload& workload);

  std::array<int64_t, 4> workloads = {};  // by Status
  int64_t at_risk = 0;
  // In cores and bytes: today, and what the safe changes and those for review would free.
  model::PerResource<double> requested = {};
  model::PerResource<double> safe_saving = {};
  model::PerResource<double> review_saving = {};
};

struct Plan {
  Total Sum() const;
  // By namespace, or by the value of the label `group_by`, which is empty where there is none.
  std::map<std::string, Total> Groups() const;

  absl::Time time;
  // Where the usage came from, as in "Prometheus monitoring/prometheus" or "the VPAs' checkpoints".
  std::string source;
  Prices prices;
  std::string group_by;  // empty: the namespace
  // Risks first, and then by the money that they save.
  std::vector<Workload> workloads;
  // For the whole cluster, with the safe changes, if its nodes could be read.
  std::optional<capacity::Bill> bill;
  std::vector<std::string> bill_notes;
  // What could not be seen or is not covered, in sentences.
  std::vector<std::string> unseen;
};

// The document of `snug plan -o json`, which `snug verify` reads.
std::string PlanJson(const Plan& plan);
// Cores and bytes with their worth, as that document has them.
Json SavingJson(const model::PerResource<double>& units, const Prices& prices);

}  // namespace vpa::plan
