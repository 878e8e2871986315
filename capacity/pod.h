// A Pod, as the scheduler and autoscalers see it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "capacity/pod_rules.h"
#include "capacity/resources.h"
#include "capacity/rules.h"
#include "kube/labels.h"
#include "kube/object_meta.h"
#include "kube/pod.h"
#include "kube/selector.h"
#include "kube/value.h"

namespace vpa::capacity {

// One container's recommended requests.
struct Target {
  friend bool operator==(const Target&, const Target&) = default;

  std::optional<int64_t> cpu;
  std::optional<int64_t> memory;
};
using Targets = std::map<std::string, Target, std::less<>>;  // by container

struct Container {
  using Role = kube::PodView::Container::Role;
  friend bool operator==(const Container&, const Container&) = default;

  std::string name;
  Role role = Role::kMain;
  Resources requests;
};

// What a pod asks of a node.
struct Demand {
  static Demand Read(const kube::PodView& pod);

  // What the scheduler sets aside, once `targets` have replaced the requests that they cover.
  Resources Total(const Targets* targets = nullptr) const;

  friend bool operator==(const Demand&, const Demand&) = default;

  std::vector<Container> containers;  // init containers in their order
  std::optional<int64_t> pod_cpu;     // from spec.resources
  std::optional<int64_t> pod_memory;
  Resources overhead;
};

struct Pod {
  enum class Eviction : uint8_t { kUnstated, kSafe, kUnsafe };

  // Never refuses a pod for its rules, since it takes up room all the same.
  static Pod Read(kube::Value object);

  std::string FullName() const { return kube::FullName(ns, name); }
  bool terminating() const { return overdue != absl::InfiniteFuture(); }
  // Whether it needs another node when its own goes.
  bool Moves() const { return !daemon && !mirror; }
  friend bool operator==(const Pod&, const Pod&) = default;

  std::string ns;
  std::string name;
  std::string node;  // empty until it is scheduled
  std::string owner_kind;
  std::string owner_name;
  kube::Labels labels;
  absl::Time created;
  // When the autoscaler stops waiting for it to go.
  absl::Time overdue = absl::InfiniteFuture();
  // Karpenter leaves it alone until then.
  absl::Time undisturbed_until = absl::InfinitePast();
  std::optional<int64_t> priority;
  Demand demand;
  std::shared_ptr<const NodeRules> rules;  // never null; an Inventory shares equal ones
  std::vector<PodTerm> terms;
  std::vector<Spread> spreads;
  std::vector<HostPort> ports;
  std::vector<std::string> claims;   // of its volumes, by name
  std::vector<std::string> drivers;  // of its inline CSI volumes
  std::string local_volume;          // one that an eviction would lose
  std::string unmodelled;            // a constraint that re-placing does not check
  Eviction eviction = Eviction::kUnstated;
  bool pending = false;
  bool finished = false;
  bool daemon = false;
  bool mirror = false;
  bool unschedulable = false;
  bool prefers_spread = false;  // it has a preferred anti-affinity, or a soft spread
};

}  // namespace vpa::capacity
